use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::{Finished, finish, starvelab};

/// An empty folder to run commands in.
pub struct Workspace(TempDir);

impl Workspace {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn starvelab<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = starvelab();
        command.args(arguments).current_dir(self.path());
        command
    }

    /// `starvelab run --json` on a scenario with this text.
    pub fn run_scenario(&self, scenario: &str, flags: &[&str]) -> Finished {
        self.write("mine.toml", scenario);
        finish(self.starvelab(["run", "mine.toml", "--json"]).args(flags))
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path().join(name);
        std::fs::write(&path, text).unwrap();
        path
    }

    pub fn read_json(&self, name: &str) -> Value {
        serde_json::from_slice(&std::fs::read(self.path().join(name)).unwrap()).unwrap()
    }
}
