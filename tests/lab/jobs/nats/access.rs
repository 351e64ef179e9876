use std::fs::{self, File};
use std::process::Command;

use crate::jobs::{job_when, quick, submit};
use crate::support::{Lab, Nats, Workspace, finish, starvelab};

/// What `worker` says when it cannot start.
fn refusal(flags: &[&str]) -> String {
    finish(starvelab().arg("worker").args(flags)).exited_with(2).stderr
}

async fn assert_runs_a_job(lab: &Lab) {
    let id = submit(lab, "polling", &quick()).await;
    job_when(lab, &id, "/status", "completed").await;
}

#[test]
fn a_worker_needs_a_broker() {
    assert!(refusal(&[]).contains("--nats"));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_password_or_a_token_lets_in_and_is_never_shown() {
    for (authorization, login) in
        [("user: lab, password: \"s3cret/@\"", "lab:s3cret%2F%40"), ("token: s3cret", "s3cret")]
    {
        let mut nats = Nats::start(&format!("authorization {{ {authorization} }}"));
        let url = nats.url().replace("//", &format!("//{login}@"));
        let folder = Workspace::new();
        let log = folder.path().join("log");
        let mut serve = starvelab();
        serve
            .args(["serve", "--nats", &url])
            .env("RUST_LOG", "trace")
            .stderr(File::create(&log).unwrap());
        let mut lab = Lab::start_with(&mut serve);
        assert_runs_a_job(&lab).await;

        let wrong = refusal(&["--nats", &url.replace("s3cret", "s3cret-wrong")]);
        assert!(wrong.contains("check the user and password"), "{wrong}");
        nats.kill();
        let down = refusal(&["--nats", &url]);
        assert!(down.contains("nats-server -js"), "{down}");
        let help = finish(starvelab().args(["worker", "--help"]).env("STARVELAB_NATS", &url));
        lab.end_with("TERM").await;
        let log = fs::read_to_string(log).unwrap();
        assert!(log.contains("async_nats"), "{log}");
        for text in [wrong, down, help.stdout, log] {
            assert!(!text.contains("s3cret"), "{text}");
        }
    }
}

#[tokio::test]
#[ignore = "needs nats-server and openssl"]
async fn tls_checks_both_sides() {
    let folder = Workspace::new();
    let new_certificate = |name: &str, more: &str| {
        let command = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"
        );
        finish(Command::new("openssl").args(command.split_whitespace()).current_dir(folder.path()))
            .exited_with(0);
        ["pem", "key"].map(|kind| format!("{}/{name}.{kind}", folder.path().display()))
    };
    let [ca, _] = new_certificate("ca", "");
    let [cert, key] = new_certificate(
        "lab",
        "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false",
    );
    let nats = Nats::start(&format!(
        "tls {{ cert_file: {cert:?}, key_file: {key:?}, ca_file: {ca:?}, verify: true }}"
    ));
    let url = nats.url().replace("nats:", "tls:");

    assert_runs_a_job(&Lab::start(&[
        "--nats",
        &url,
        "--nats-ca",
        &ca,
        "--nats-cert",
        &cert,
        "--nats-key",
        &key,
    ]))
    .await;
    let unknown_server = refusal(&["--nats", &url, "--nats-cert", &cert, "--nats-key", &key]);
    assert!(unknown_server.contains("--nats-ca"), "{unknown_server}");
    refusal(&["--nats", &url, "--nats-ca", &ca]);
    let plain = Nats::start("");
    refusal(&["--nats", &plain.url(), "--nats-ca", &ca]);
}
