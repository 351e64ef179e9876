//! One result type, and its forms: for the terminal, as JSON and as a page.

mod conclusions;
pub mod files;
pub mod headroom;
pub mod html;
mod jobs;
mod result;
mod table;
pub mod terminal;

pub use self::result::{
    Capacity, EventResult, ExpectationResult, Headroom, Machine, MetricSummary, Sample,
    ScenarioResult, VariantResult,
};
pub use self::table::{Row, Table};
