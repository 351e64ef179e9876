//! What the lab and its load process say to each other, a line of JSON at a time.

use serde::{Deserialize, Serialize};
use starvelab_load::TimeSlice;

use super::choice::Choice;
use crate::measure::report::{EventResult, VariantResult};
use crate::measure::{LabAddresses, LabEnvironment};

#[derive(Serialize, Deserialize)]
pub struct LoadRequest {
    /// The lab that asks.
    pub lab: LabAddresses,
    /// For a fresh lab, so that it has the same database.
    pub environment: LabEnvironment,
    pub choice: Choice,
}

/// Times are seconds since the Unix epoch.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Update {
    /// The lab that has been started for a scenario.
    FreshLab(LabAddresses),
    /// The requests of each load that ended in the slice just past.
    Moments(Vec<(String, TimeSlice)>),
    Mark(EventResult),
    /// The driver could not keep up, and why.
    NotSent(String),
    /// The clients' figures since the start and, at the end, the server's too.
    Figures(Box<VariantResult>),
}
