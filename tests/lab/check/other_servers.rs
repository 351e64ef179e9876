//! `starvelab check` against ASP.NET Core, and over TLS.

use std::process::Command;

use super::fixture::{FIXTURES, Fixture, python};
use super::{check, verdict};
use crate::support::{Workspace, finish, machine};

#[tokio::test]
#[ignore = "needs the .NET SDK with ASP.NET Core"]
async fn aspnet_core_starves_on_result_and_holds_on_await() {
    let _machine = machine().await;
    let workspace = Workspace::new();
    let dotnet = || {
        let mut command = Command::new("dotnet");
        command.current_dir(workspace.path()).env("DOTNET_CLI_TELEMETRY_OPTOUT", "1");
        // Needs no ICU, and starts with the same pool on any machine.
        command
            .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
            .env("DOTNET_PROCESSOR_COUNT", "2");
        command
    };
    let build = "--artifacts-path artifacts --output app --disable-build-servers".split(' ');
    finish(dotnet().args(["build", &format!("{FIXTURES}/aspnet")]).args(build)).exited_with(0);
    let server = Fixture::start(dotnet().arg("app/fixture.dll"));
    let pid = format!("--pid {}", server.pid());

    let awaiting = verdict(&server.url("/async"), &pid, 0);
    assert_eq!(awaiting["verdict"], "held", "{}", awaiting["steps"]);
    assert!(awaiting["up_to_rate"].as_f64() >= Some(100.0), "{}", awaiting["steps"]);

    let blocking = verdict(&server.url("/blocking"), &pid, 1);
    assert_eq!(blocking["cause"], "starvation", "{}", blocking["steps"]);
    assert_eq!(blocking["runtime"], "dotnet");
}

#[tokio::test]
#[ignore = "needs Python and openssl"]
async fn a_private_certificate_needs_cacert_or_insecure() {
    let _machine = machine().await;
    let workspace = Workspace::new();
    let self_signed = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    finish(Command::new("openssl").args(self_signed.split(' ')).current_dir(workspace.path()))
        .exited_with(0);
    let server = Fixture::start(
        python("Awaits").args(["cert.pem", "key.pem"]).current_dir(workspace.path()),
    );
    let url = server.url("/work");

    assert!(check(&url, "").exited_with(2).stderr.contains("certificate"));
    for trust in ["-k".into(), format!("--cacert {}/cert.pem", workspace.path().display())] {
        assert_eq!(
            verdict(&url, &format!("{trust} --max-rate 5 --max-time 7s"), 0)["verdict"],
            "held"
        );
    }
}
