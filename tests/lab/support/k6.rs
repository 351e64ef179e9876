use std::process::Command;

use serde_json::Value;
use tempfile::NamedTempFile;

use super::{Finished, Lab, finish, repository};

/// `k6 run` on one of the scripts in `k6/`, aimed at a lab.
pub struct K6 {
    pub command: Command,
    summary: NamedTempFile,
}

impl K6 {
    pub const THRESHOLDS_CROSSED: i32 = 99;
    pub const ABORTED: i32 = 108;

    pub fn new(script: &str, lab: &Lab, settings: &[(&str, &str)]) -> Self {
        let summary = NamedTempFile::new().unwrap();
        let mut command = Command::new("k6");
        command
            // An empty address turns off k6's REST API, whose port is fixed.
            .args(["run", "--quiet", "--no-usage-report", "--address="])
            .arg("--summary-export")
            .arg(summary.path())
            .arg(repository().join("k6").join(script))
            .env("BASE_URL", lab.url(""))
            .env("CONTROL_URL", lab.control(""))
            .envs(settings.iter().copied());
        Self { command, summary }
    }

    /// Runs to the end, and leaves the test's runtime free meanwhile.
    pub async fn run(mut self) -> K6Run {
        let run = move || K6Run {
            finished: finish(&mut self.command),
            summary: serde_json::from_reader(&self.summary).unwrap_or_default(),
        };
        tokio::task::spawn_blocking(run).await.unwrap()
    }
}

pub struct K6Run {
    pub finished: Finished,
    summary: Value,
}

impl K6Run {
    #[track_caller]
    pub fn exited_with(mut self, code: i32) -> Self {
        self.finished = self.finished.exited_with(code);
        self
    }

    /// A figure of the summary: `count` of a counter, `value` of a rate, `med` of a trend.
    #[track_caller]
    pub fn figure(&self, metric: &str, field: &str) -> f64 {
        let Finished { stdout, stderr, .. } = &self.finished;
        self.summary["metrics"][metric][field]
            .as_f64()
            .unwrap_or_else(|| panic!("no {field} of {metric}:\n{stdout}\n{stderr}"))
    }
}
