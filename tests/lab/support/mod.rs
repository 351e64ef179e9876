mod inspection;
mod k6;
mod lab;
mod process;
#[cfg(feature = "temporal")]
mod temporal;
mod workspace;

use std::path::Path;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

pub use starvelab_common::Nats;
use tokio::sync::{Mutex, MutexGuard};

pub use self::inspection::allow_inspection;
pub use self::k6::K6;
pub use self::lab::Lab;
pub use self::process::Process;
#[cfg(feature = "temporal")]
pub use self::temporal::Temporal;
pub use self::workspace::Workspace;

const PATIENCE: Duration = Duration::from_secs(30);

pub fn starvelab() -> Command {
    // The tests share one process, and on macOS its limit starts at 256.
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    Command::new(env!("CARGO_BIN_EXE_starvelab"))
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The same, from a shell that has first run `setup`, such as a `ulimit`.
pub fn starvelab_after(setup: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!(r#"{setup} && exec "$0" "$@""#)]).arg(starvelab().get_program());
    shell
}

/// Held by each test that loads the machine, so that no two overlap.
pub async fn machine() -> MutexGuard<'static, ()> {
    static MACHINE: Mutex<()> = Mutex::const_new(());
    MACHINE.lock().await
}

pub fn client() -> reqwest::Client {
    starvelab_common::tls::install_provider();
    reqwest::Client::builder().no_proxy().timeout(PATIENCE).build().unwrap()
}

/// Asks again and again until there is an answer.
pub async fn eventually<T>(what: &str, mut answer: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(answer) = answer().await {
            return answer;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// What a finished command left behind.
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command to its end. A program that is not installed fails the test.
pub fn finish(command: &mut Command) -> Finished {
    let Output { status, stdout, stderr } =
        command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
}

impl Finished {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn exited_with(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }
}
