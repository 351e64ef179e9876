//! A load lab for thread-pool starvation.
//!
//! Start with `lessons`: each file there is a route as a user would write it, right or wrong.
//! `docs/architecture.md` shows how the other parts fit around them.

mod app;
mod cli;
mod http;
mod lab;
mod lessons;
mod measure;

pub use self::cli::main;

/// What `tests/` and `fuzz/` reach into. It is no API, and may change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::app::{Config, lesson_source};
    pub use crate::http::guard;
    #[cfg(feature = "postgres")]
    pub use crate::lab::postgres::Address as DatabaseAddress;
    pub use crate::lab::{Lab, backend::Backend, executor::Executor, hangs::Hangs};
    pub use crate::lessons::{orders::STYLES, reports::BackgroundQueue, routes as lesson_routes};
    pub use crate::measure::report::{Baseline, ScenarioResult, VariantResult, html, terminal};
    pub use crate::measure::{LabAddresses, check::CurlFlags, scenario::Scenario, watch::Scrape};
}
