use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus};

use super::{eventually, finish};

/// A program that is killed when the test ends, whether it passes or not.
pub struct Process(Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")))
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    /// Waits for a line of its piped stdout, counted from 0, and closes the pipe.
    pub fn line(&mut self, number: usize) -> String {
        let mut lines = BufReader::new(self.0.stdout.take().unwrap()).lines();
        lines.nth(number).expect("the program ended before it had started up").unwrap()
    }

    pub fn wait(&mut self) {
        self.0.wait().ok();
    }

    pub async fn ended(&mut self) -> ExitStatus {
        eventually("the program has ended", async || self.0.try_wait().unwrap()).await
    }

    pub async fn end_with(&mut self, signal: &str) -> ExitStatus {
        let kill = format!("kill -s {signal} {}", self.id());
        finish(Command::new("sh").args(["-c", &kill])).exited_with(0);
        self.ended().await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.wait();
    }
}
