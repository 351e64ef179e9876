//! Scenarios: their file format, the runner, and the expectations that judge a run.

mod backlog;
pub mod bundled;
mod document;
mod expect;
mod file;
mod fresh_lab;
mod measurement;
mod plan;
mod playback;
mod runner;
mod running_server;
mod server_flags;
mod toml_errors;
mod variables;

pub use self::file::ScenarioFile;
pub use self::fresh_lab::FreshLab;
pub use self::measurement::{ProgressDisplay, measure};
pub use self::plan::{Scenario, Variant};
pub use self::playback::Playback;
pub use self::runner::run;
pub use self::running_server::RunningServer;
