//! How one variant, or one step of a check, turned out. It heads that card in the report.

use serde::Serialize;
use starvelab_load::LoadResult;

use super::check_step::CheckStep;
use super::conclusions::{shown_findings, was_sending_after_the_fault};
use super::result::{ExpectationResult, ScenarioResult, VariantResult};

#[derive(Default, Serialize)]
pub struct Card {
    tone: Tone,
    outcome: String,
    note: Option<&'static str>,
    /// Each expectation that failed, in words.
    missed: Vec<String>,
    stalled_percent: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Tone {
    #[default]
    Plain,
    Good,
    Warn,
    Bad,
}

impl Card {
    /// One for each variant.
    pub fn all_of(result: &ScenarioResult) -> Vec<Self> {
        let steps = CheckStep::all_of(result);
        if !steps.is_empty() {
            return steps.iter().zip(&result.variants).map(Self::of_step).collect();
        }
        let names_a_fix = result.variants.iter().any(|variant| variant.fix);
        result.variants.iter().map(|variant| Self::of_variant(variant, names_a_fix)).collect()
    }

    fn of_variant(variant: &VariantResult, names_a_fix: bool) -> Self {
        let failed = variant.expectations.iter().filter(|one| one.held == Some(false));
        let missed: Vec<_> = failed.map(ExpectationResult::describe).collect();
        let (tone, outcome) = outcome(variant);
        let tone = match tone {
            _ if !missed.is_empty() => Tone::Bad,
            // Some faults fail no request: they waste work, or hide errors.
            Tone::Good if names_a_fix && !variant.fix => Tone::Plain,
            tone => tone,
        };
        Self { tone, outcome, missed, ..Self::default() }
    }

    fn of_step((step, variant): (&CheckStep, &VariantResult)) -> Self {
        let has_failures = variant.loads.iter().any(|load| load.stats.failed > 0);
        let has_stalls = step.bystander_stalled_percent > Some(0.0);
        let (tone, outcome) = match step {
            CheckStep { valid: false, .. } => (Tone::Plain, "not counted"),
            CheckStep { bystander_hurt: true, .. } => (Tone::Bad, "bystander hurt"),
            CheckStep { route_slow: true, .. } => (Tone::Warn, "did not keep up"),
            _ if has_failures => (Tone::Warn, "requests failed"),
            _ if has_stalls => (Tone::Plain, "stalled, not hurt"),
            _ => (Tone::Good, "bystander not hurt"),
        };
        let note = match (step.valid, step.is_control()) {
            (false, _) => {
                Some("starvelab itself fell behind, which says nothing about the server.")
            }
            (true, true) => Some("The load went to the bystander's URL, and not to the route."),
            _ if has_stalls && !step.bystander_hurt => Some(
                "Stalls are no harm if they are brief, within the budget, or from a lack of CPU.",
            ),
            _ => None,
        };
        Self {
            tone,
            outcome: outcome.into(),
            note,
            missed: Vec::new(),
            stalled_percent: step.bystander_stalled_percent,
        }
    }
}

fn outcome(variant: &VariantResult) -> (Tone, String) {
    if let Some(finding) = shown_findings(variant).next() {
        return (Tone::Bad, finding.kind.to_string());
    }
    let failing = || variant.loads.iter().filter(|load| load.stats.failed > 0);
    let outlasted_a_fault = |load: &LoadResult| was_sending_after_the_fault(variant, load);
    let lost_jobs = |load: &LoadResult| load.jobs.as_ref().is_some_and(|jobs| jobs.lost > 0);
    let (tone, words) = if !variant.was_fully_loaded() {
        (Tone::Plain, "not all was sent")
    } else if variant.loads.iter().any(lost_jobs) {
        (Tone::Bad, "jobs lost")
    } else if failing().next().is_none() {
        (Tone::Good, "no request failed")
    } else if failing().any(|load| outlasted_a_fault(load) && load.recovery_s.is_none()) {
        (Tone::Bad, "did not recover")
    } else if failing().all(outlasted_a_fault) {
        (Tone::Good, "recovered")
    } else {
        // A limit or a deadline fails requests on purpose.
        (if variant.fix { Tone::Warn } else { Tone::Bad }, "requests failed")
    };
    (tone, words.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use starvelab_load::TimeSlice;

    use super::*;
    use crate::measure::report::EventResult;

    fn shown(result: &ScenarioResult) -> Vec<String> {
        let describe = |card: &Card| format!("{:?}: {}", card.tone, card.outcome);
        Card::all_of(result).iter().map(describe).collect()
    }

    #[test]
    fn a_variant_is_coloured_by_how_it_ended() {
        let variant = |fix, failed, recovery_s| {
            let timeline = vec![TimeSlice { at_s: 5.0, attempts_per_s: 9.0, ..Default::default() }];
            let mut load = LoadResult { recovery_s, timeline, ..Default::default() };
            load.stats.failed = failed;
            let events = vec![EventResult { at_s: 1.0, ends_fault: true, ..Default::default() }];
            VariantResult { fix, loads: vec![load], events, ..Default::default() }
        };
        let missed = json!([{ "figure": "x", "expected": "< 1", "measured": 2, "held": false }]);
        let expectations = serde_json::from_value(missed).unwrap();
        let variants = vec![
            variant(true, 9, Some(1.0)),
            variant(true, 9, None),
            variant(false, 0, None),
            VariantResult { events: Vec::new(), ..variant(true, 9, None) },
            VariantResult { expectations, ..variant(true, 0, None) },
        ];
        assert_eq!(
            shown(&ScenarioResult { variants, ..Default::default() }),
            [
                "Good: recovered",
                "Bad: did not recover",
                "Plain: no request failed",
                "Warn: requests failed",
                "Bad: no request failed",
            ]
        );
    }

    #[test]
    fn a_step_that_was_not_counted_is_not_shown_as_hurt() {
        let released = include_str!("../../../tests/fixtures/version-1/check.json");
        let mut check: ScenarioResult = serde_json::from_str(released).unwrap();
        assert_eq!(shown(&check), ["Good: bystander not hurt", "Bad: bystander hurt"]);
        check.own_fields["steps"][1]["valid"] = false.into();
        assert_eq!(shown(&check)[1], "Plain: not counted");
    }
}
