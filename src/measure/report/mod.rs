//! One result type, and its forms: for the terminal, as JSON and as a page.

mod baseline;
mod card;
mod check_step;
mod conclusions;
mod condition;
mod expectation;
pub mod files;
mod fix;
pub mod headroom;
pub mod html;
mod result;
mod row;
mod table;
pub mod terminal;
mod validity;

pub use self::baseline::Baseline;
pub use self::condition::Condition;
pub use self::result::{
    Capacity, EventResult, ExpectationResult, Headroom, MetricSummary, Sample, ScenarioResult,
    VariantResult,
};
pub use self::row::{Cell, Row};
pub use self::table::Table;
pub use self::validity::conclude;
