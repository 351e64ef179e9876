//! What happened to the route and to the bystander.

use starvelab_common::figures::number;

use super::phrases::{failures, ms, percent, suffering};
use crate::measure::check::cause::Cause;
use crate::measure::check::conclusion::Conclusion;
use crate::measure::check::search::Stop;
use crate::measure::check::step::{Recovery, Step};
use crate::measure::check::verdict::{Verdict, is_over_budget};

pub fn verdict(conclusion: &Conclusion) -> Option<String> {
    let Conclusion { route, search, .. } = conclusion;
    Some(match conclusion.verdict() {
        Some(Verdict::Starves { from_rate, was_full }) => {
            let does =
                if conclusion.cause() == Some(Cause::Starvation) { "starves" } else { "hurts" };
            let from = if was_full { "from about" } else { "at" };
            format!("{route} {does} the bystander {from} {} requests/s.", number(from_rate))
        }
        Some(Verdict::Isolated { up_to_rate, capacity }) => format!(
            "{route} does not keep up{}, but the bystander was unharmed up to {} requests/s.",
            capacity
                .map(|served| format!(": it serves about {} requests/s", number(served)))
                .unwrap_or_default(),
            number(up_to_rate)
        ),
        Some(Verdict::Held { up_to_rate } | Verdict::OverBudget { up_to_rate }) => {
            format!("{route} kept up with {} requests/s.", number(up_to_rate))
        }
        None if search.is_gate => {
            format!("It is not known whether {route} holds {} requests/s.", number(search.top_rate))
        }
        None => format!("It is not known whether {route} hurts the bystander."),
    })
}

pub fn route_failures(conclusion: &Conclusion) -> Option<String> {
    let Verdict::Isolated { .. } = conclusion.verdict()? else { return None };
    let steps = &conclusion.judgement.as_ref()?.steps;
    let Step { plan, route, .. } = steps.iter().find(|step| !step.route.failures.is_empty())?;
    let share = percent(1.0 - route.served() as f64 / route.sent as f64);
    Some(format!(
        "At {} requests/s, {share} of the route's requests {}.",
        number(plan.rate),
        failures(&route.failures)
    ))
}

pub fn harm(conclusion: &Conclusion) -> Option<String> {
    let harm = &conclusion.judgement.as_ref()?.harm;
    let load = match conclusion.verdict()? {
        Verdict::Starves { .. } => "Under load",
        Verdict::Isolated { .. } => return None,
        _ => "At that rate",
    };
    Some(format!("{load}, watched for {:.0} s, the bystander {}.", harm.watched, suffering(harm)))
}

pub fn without_the_route(conclusion: &Conclusion) -> Option<String> {
    conclusion.cause()?;
    let control = conclusion.search.evidence.controls().last()?;
    let rate = number(control.plan.rate);
    Some(format!(
        "With {rate} requests/s sent to the bystander's URL instead, it {}.",
        suffering(&control.harm)
    ))
}

pub fn never_recovered(conclusion: &Conclusion) -> Option<String> {
    conclusion.cause()?;
    (conclusion.search.evidence.steps.last()?.recovery == Recovery::NoAnswer).then(|| {
        "It had not answered again when the check ended, so this was seen only once: the server is stuck, or still working off its queue.".into()
    })
}

pub fn pool_grew(conclusion: &Conclusion) -> Option<String> {
    (conclusion.stop == Stop::PoolGrew).then(|| {
        "A second try went well, as happens when a pool has grown meanwhile. --must-hold fails on that too, since the next sudden rise in load would stall it again.".into()
    })
}

pub fn over_budget(conclusion: &Conclusion) -> Option<String> {
    let (search, harm) = (conclusion.search, &conclusion.judgement.as_ref()?.harm);
    let side = if is_over_budget(search, harm) { "above" } else { "within" };
    Some(format!(
        "The bystander's p99 was {}, {side} its budget of {}.",
        ms(harm.p99()),
        ms(search.evidence.budget?)
    ))
}

pub fn gate(conclusion: &Conclusion) -> Option<String> {
    let outcome = if conclusion.passed()? { "passed" } else { "failed" };
    conclusion
        .search
        .is_gate
        .then(|| format!("--must-hold {}: {outcome}.", number(conclusion.search.top_rate)))
}
