//! How much the server can take.

use starvelab_common::figures::number;

use super::phrases::{ms, percent};
use crate::measure::check::cause::Cause;
use crate::measure::check::conclusion::Conclusion;
use crate::measure::check::harm::Harm;
use crate::measure::check::search::round;
use crate::measure::check::verdict::Verdict;
use crate::measure::report;

pub fn pool(conclusion: &Conclusion) -> Option<String> {
    let pool = conclusion.pool?;
    let (size, hold) = (pool.size, ms(pool.hold));
    Some(match (conclusion.cause(), size) {
        (Some(Cause::Starvation | Cause::Computing), 1) => {
            format!("One thread serves both routes, and a request holds it for about {hold}.")
        }
        (Some(Cause::Starvation), _) => format!(
            "A pool of {size} threads serves both routes, and a request holds one for about {hold}."
        ),
        (_, 1) => format!(
            "The server takes one of the route's requests at a time, for about {hold}, and meanwhile the bystander has to wait."
        ),
        _ => format!(
            "The server takes {size} of the route's requests at once, for about {hold} each, and then the bystander has to wait."
        ),
    })
}

pub fn headroom(conclusion: &Conclusion) -> Option<String> {
    let Some(pool) = conclusion.pool else {
        return conclusion.probe_headroom().map(report::headroom::sentence);
    };
    let rate = match conclusion.verdict()? {
        Verdict::Held { up_to_rate } | Verdict::OverBudget { up_to_rate } => up_to_rate,
        _ if conclusion.search.is_gate => conclusion.search.top_rate,
        _ => conclusion.worst_step()?.plan.rate,
    };
    let (needed, full) = (rate * pool.hold, number(round(pool.capacity())));
    let share = percent((100.0 * needed / pool.size as f64).round() / 100.0);
    let rate = number(rate);
    let what = if conclusion.cause() == Some(Cause::Starvation) { "threads" } else { "at once" };
    Some(match pool.size {
        1 if needed > 1.0 => format!("So it can serve about {full} requests/s."),
        size if needed > 1.05 * size as f64 => format!(
            "So all {size} are taken at about {full} requests/s, and {rate} requests/s would need {} {what}.",
            number(needed.ceil())
        ),
        1 => format!(
            "So {rate} requests/s take {share} of its time, and it is full at about {full} requests/s."
        ),
        size => format!(
            "So {rate} requests/s need {} of the {size} ({share}), and all are taken at about {full} requests/s.",
            number(needed)
        ),
    })
}

pub fn occasional_blocking(conclusion: &Conclusion) -> Option<String> {
    let judgement = conclusion.judgement.as_ref()?;
    let holds_threads = matches!(conclusion.cause()?, Cause::Starvation | Cause::Computing);
    let kept_up = matches!(judgement.verdict, Verdict::Starves { was_full: false, .. });
    let at_last_rate = conclusion.search.steps_at(judgement.steps.last()?.plan.rate);
    let (rate, harm): (_, Harm) =
        (judgement.steps.last()?.plan.rate, at_last_rate.map(|step| &step.harm).sum());
    (holds_threads && kept_up && headroom(conclusion).is_none() && harm.stalls >= 2 && harm.stalled_share() < 0.9).then(|| {
        format!(
            "The stalls come and go. If they grow with the rate, they take all of the time at about {} requests/s, or sooner.",
            number(round(rate / harm.stalled_share()))
        )
    })
}
