//! The servers in tests/fixtures.

use std::process::{Command, Stdio};

use crate::support::Process;

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// A server that prints its address once it listens.
pub struct Fixture {
    origin: String,
    process: Process,
}

impl Fixture {
    pub fn start(command: &mut Command) -> Self {
        let mut process = Process::spawn(command.stdout(Stdio::piped()));
        Self { origin: process.line(0), process }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }
}

pub fn python(behaviour: &str) -> Command {
    let mut command = Command::new("python3");
    command.arg(format!("{FIXTURES}/server.py")).arg(behaviour);
    command
}
