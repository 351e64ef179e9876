//! One step of a check: the load that was planned, and what came of it.

use serde::Serialize;

use super::activity::Activity;
use super::harm::{Harm, SEVERE_SHARE};
use super::route_reading::RouteReading;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    Climb,
    /// The bystander was hurt and has recovered: does load hurt it again?
    Confirm,
    /// The load goes to the bystander's own URL: is it hurt without the route too?
    Control,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Plan {
    pub purpose: Purpose,
    pub rate: f64,
    pub seconds: f64,
}

/// How the bystander did once the load had ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recovery {
    Recovered,
    /// It went on answering, but late or wrongly.
    StillHurt,
    NoAnswer,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub plan: Plan,
    /// False if the driver fell behind, which says nothing about the server.
    pub valid: bool,
    pub harm: Harm,
    pub route: RouteReading,
    pub recovery: Recovery,
    /// `None` where the server's threads could not be seen.
    pub activity: Option<Activity>,
}

impl Step {
    pub fn is_control(&self) -> bool {
        self.plan.purpose == Purpose::Control
    }

    /// Whether its stalls are what any route would cause at that rate, on that machine.
    pub fn only_lacked_cpu(&self) -> bool {
        let Harm { stalled, stalls, .. } = self.harm;
        let explains =
            |activity: &Activity| activity.is_ordinary_lack_of_cpu(stalled / stalls as f64);
        stalls > 0 && !self.harm.has_failures() && self.activity.as_ref().is_some_and(explains)
    }

    pub fn ran_out_of_cpu(&self) -> bool {
        self.valid
            && self.only_lacked_cpu()
            && self.activity.as_ref().is_some_and(Activity::is_saturated)
            && (self.harm.share() >= SEVERE_SHARE || self.route.route_slow)
    }
}
