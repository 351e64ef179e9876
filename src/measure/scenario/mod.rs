//! Scenarios: their file format, the runner, and the expectations that judge a run.

pub mod bundled;
mod document;
mod expect;
mod file;
mod plan;
mod runner;
mod server_flags;
mod variables;

pub use self::file::{Action, Event, ScenarioFile};
pub use self::plan::{Scenario, Variant};
pub use self::runner::{Observer, Subject, play_events, run};
