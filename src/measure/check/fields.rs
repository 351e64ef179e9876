//! A check's conclusion as the fields of its result.

use serde::Serialize;
use starvelab_common::figures::round;
use starvelab_diagnose::Runtime;
use starvelab_probe::Finding;

use super::advice::next_step;
use super::cause::Cause;
use super::conclusion::Conclusion;
use super::evidence::Evidence;
use super::harm::Harm;
use super::route_reading::RouteReading;
use super::search::Stop;
use super::sentences;
use super::step::{Plan, Recovery};
use super::verdict::Verdict;
use crate::measure::report::{ScenarioResult, VariantResult};

#[derive(Serialize)]
struct Fields<'a> {
    #[serde(flatten)]
    verdict: Option<Verdict>,
    cause: Option<Cause>,
    pool_size: Option<usize>,
    concurrency_limit: Option<usize>,
    hold_ms: Option<f64>,
    cpu_percent: Option<f64>,
    runtime: Option<Runtime>,
    #[serde(flatten)]
    harm: Option<HarmFields>,
    stopped_by: Stop,
    must_hold: Option<f64>,
    route_is_stream: bool,
    route_at_rest_ms: f64,
    bystander_at_rest_ms: f64,
    diagnosis: Option<Vec<Finding>>,
    steps: Vec<StepFields<'a>>,
}

#[derive(Serialize)]
struct HarmFields {
    bystander_stalled_percent: f64,
    bystander_stalls: usize,
    bystander_longest_stall_ms: f64,
    bystander_failed_percent: f64,
    bystander_p99_ms: f64,
}

#[derive(Serialize)]
struct StepFields<'a> {
    #[serde(flatten)]
    plan: Plan,
    valid: bool,
    bystander_hurt: bool,
    #[serde(flatten)]
    harm: HarmFields,
    #[serde(flatten)]
    route: &'a RouteReading,
    recovered: bool,
    cpu_percent: Option<f64>,
}

pub fn fill(result: &mut ScenarioResult, conclusion: &Conclusion) -> serde_json::Result<()> {
    let Conclusion { search, judgement, pool, .. } = conclusion;
    result.valid = conclusion.passed().is_some();
    result.passed = conclusion.passed() == Some(true);
    *(if result.valid { &mut result.conclusions } else { &mut result.errors }) =
        sentences::all(conclusion);
    result.what_to_do = next_step(conclusion);
    result.variants = conclusion.variants.to_vec();

    let workers = conclusion.probe_headroom().map(|headroom| headroom.workers as usize);
    let size = pool.map(|pool| pool.size).or(workers);
    let fields = Fields {
        verdict: conclusion.verdict(),
        cause: conclusion.cause(),
        pool_size: size.filter(|_| !conclusion.pool_is_a_limit()),
        concurrency_limit: size.filter(|_| conclusion.pool_is_a_limit()),
        hold_ms: pool.map(|pool| round(1000.0 * pool.hold)),
        cpu_percent: conclusion.worst_variant().and_then(|variant| variant.cpu_percent),
        runtime: conclusion.named_process().and_then(|process| process.runtime),
        harm: judgement.as_ref().map(|judgement| harm_fields(&judgement.harm)),
        stopped_by: conclusion.stop,
        must_hold: search.is_gate.then_some(search.top_rate),
        route_is_stream: conclusion.is_stream,
        route_at_rest_ms: round(1000.0 * search.rest.route),
        bystander_at_rest_ms: round(1000.0 * search.rest.bystander),
        diagnosis: diagnosis(conclusion),
        steps: step_fields(&search.evidence, conclusion.variants),
    };
    result.own_fields = serde_json::from_value(serde_json::to_value(fields)?)?;
    Ok(())
}

fn step_fields<'a>(evidence: &'a Evidence, variants: &[VariantResult]) -> Vec<StepFields<'a>> {
    let steps = evidence.steps.iter().zip(variants).map(|(step, variant)| StepFields {
        plan: step.plan,
        valid: step.valid,
        bystander_hurt: evidence.is_hurt(step),
        harm: harm_fields(&step.harm),
        route: &step.route,
        recovered: step.recovery == Recovery::Recovered,
        cpu_percent: variant.cpu_percent,
    });
    steps.collect()
}

fn harm_fields(harm: &Harm) -> HarmFields {
    HarmFields {
        bystander_stalled_percent: round(100.0 * harm.stalled_share()),
        bystander_stalls: harm.stalls,
        bystander_longest_stall_ms: if harm.stalls > 0 {
            round(1000.0 * harm.longest_wait())
        } else {
            0.0
        },
        bystander_failed_percent: round(100.0 * harm.failed_share()),
        bystander_p99_ms: round(1000.0 * harm.p99()),
    }
}

/// That of the worst step or, if it has no finding, of the latest that has one.
fn diagnosis(conclusion: &Conclusion) -> Option<Vec<Finding>> {
    let variants = conclusion.worst_variant().into_iter().chain(conclusion.variants.iter().rev());
    let mut diagnoses = variants.filter_map(|variant| variant.diagnosis.clone()).peekable();
    diagnoses.peek()?;
    Some(diagnoses.find(|findings| !findings.is_empty()).unwrap_or_default())
}
