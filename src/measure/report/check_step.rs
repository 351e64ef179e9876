//! What each step of a check showed, as its result has it under `steps`.

use serde::Deserialize;

use super::result::ScenarioResult;
use super::row::{Cell, Row};

#[derive(Deserialize)]
pub struct CheckStep {
    purpose: String,
    pub valid: bool,
    pub bystander_hurt: bool,
    pub route_slow: bool,
    pub bystander_stalled_percent: Option<f64>,
    bystander_longest_stall_ms: Option<f64>,
}

impl CheckStep {
    /// One for each variant of a check, and none for a run.
    pub fn all_of(result: &ScenarioResult) -> Vec<Self> {
        let steps = result.own_fields.get("steps").and_then(|steps| Vec::deserialize(steps).ok());
        steps.unwrap_or_default()
    }

    pub fn is_control(&self) -> bool {
        self.purpose == "control"
    }

    pub fn rows(steps: &[Self]) -> Vec<Row> {
        let row = |label: &str, cell: fn(&Self) -> Cell| Row {
            label: label.into(),
            cells: steps.iter().map(cell).collect(),
        };
        let each = |figure: fn(&Self) -> Option<f64>| steps.iter().map(figure);
        let loaded = row("load went to", |step| {
            Cell::plain(if step.is_control() { "bystander" } else { "route" })
        });
        let hurt = row("bystander was", |step| match (step.valid, step.bystander_hurt) {
            (false, _) => Cell::plain("not counted"),
            (true, false) => Cell::plain("not hurt"),
            (true, true) => Cell { text: "hurt".into(), alarming: true },
        });
        let rows = [
            steps.iter().any(Self::is_control).then_some(loaded),
            Some(hurt),
            Row::new("stalled, of the time", "%", each(|step| step.bystander_stalled_percent))
                .if_known(),
            Row::new("longest stall", " ms", each(|step| step.bystander_longest_stall_ms))
                .if_known(),
        ];
        rows.into_iter().flatten().collect()
    }
}
