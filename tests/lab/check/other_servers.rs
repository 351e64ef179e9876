//! `starvelab check` against the servers in tests/fixtures.

use std::process::{Command, Stdio};

use super::{check, verdict};
use crate::support::{Process, Workspace, finish, machine};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// A server that prints its address once it listens.
struct Fixture {
    url: String,
    process: Process,
}

impl Fixture {
    fn start(command: &mut Command) -> Self {
        let mut process = Process::spawn(command.stdout(Stdio::piped()));
        Self { url: process.line(0), process }
    }

    /// Returns the pool size that the blocking route implies.
    fn judge_both_routes(&self) -> Option<u64> {
        let pid = format!("--pid {}", self.process.id());
        let awaiting = verdict(&format!("{}/async", self.url), &pid, 0);
        assert_eq!(awaiting["verdict"], "held", "{}", awaiting["steps"]);
        assert!(awaiting["up_to_rate"].as_f64() >= Some(100.0), "{}", awaiting["steps"]);

        let blocking = verdict(&format!("{}/blocking", self.url), &pid, 1);
        assert_eq!(blocking["cause"], "starvation", "{}", blocking["steps"]);
        blocking["pool_size"].as_u64()
    }
}

fn python() -> Command {
    let mut command = Command::new("python3");
    command.arg(format!("{FIXTURES}/server.py"));
    command
}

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
    Fixture::start(dotnet().arg("app/fixture.dll")).judge_both_routes();
}

#[tokio::test]
#[ignore = "needs Python"]
async fn asyncio_starves_on_time_sleep_and_holds_on_await() {
    let _machine = machine().await;
    assert_eq!(Fixture::start(&mut python()).judge_both_routes(), Some(1));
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
    let server =
        Fixture::start(python().args(["cert.pem", "key.pem"]).current_dir(workspace.path()));
    let url = format!("{}/async", server.url);

    assert!(check(&url, "").exited_with(2).stderr.contains("certificate"));
    for trust in ["-k".into(), format!("--cacert {}/cert.pem", workspace.path().display())] {
        assert_eq!(verdict(&url, &format!("{trust} --max-rate 5"), 0)["verdict"], "held");
    }
}
