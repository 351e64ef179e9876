//! The lines that are printed while a check runs.

use super::phrases::{ms, suffering};
use crate::measure::check::evidence::Evidence;
use crate::measure::check::rest::Rest;
use crate::measure::check::step::Step;
use crate::measure::report::VariantResult;

pub fn at_rest(rest: Rest) -> String {
    format!(
        "The bystander counts as stalled above {}, and its requests time out after {}.\n\
         A `confirm` step tries again after harm. A `control` step sends the load to the bystander's URL instead.\n\
         Median latency in each step:\n  {:>16}         route {}, bystander {}",
        ms(rest.bystander_limit()),
        ms(rest.timeout() - rest.route),
        "at rest",
        ms(rest.route),
        ms(rest.bystander)
    )
}

/// A line of progress.
pub fn step(step: &Step, variant: &VariantResult, evidence: &Evidence) -> String {
    let median =
        |load: usize| variant.loads[load].stats.p50_ms.map_or("n/a".into(), |p50| ms(p50 / 1000.0));
    let remark = match step {
        Step { valid: false, .. } => ": not counted, the driver fell behind".into(),
        _ if evidence.is_hurt(step) => format!(": the bystander {}", suffering(&step.harm)),
        _ if step.route.route_slow && !step.ran_out_of_cpu() => {
            ": the route is not keeping up".into()
        }
        _ if step.only_lacked_cpu() && step.harm.is_noticeable(evidence.budget) => {
            ": the server is short of CPU".into()
        }
        _ => String::new(),
    };
    let loaded = if step.is_control() { "load " } else { "route" };
    format!(
        "  {:>16}  {:.1} s  {loaded} {}, bystander {}{remark}",
        variant.name,
        step.plan.seconds,
        median(0),
        median(1)
    )
}
