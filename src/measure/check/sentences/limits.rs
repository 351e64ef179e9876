//! Why the check ended, and what it did not try.

use starvelab_common::figures::number;

use super::capacity::headroom;
use super::phrases::{ms, suffering};
use crate::measure::check::conclusion::Conclusion;
use crate::measure::check::evidence::Evidence;
use crate::measure::check::search::Stop;
use crate::measure::check::verdict::Verdict;

pub fn why_stopped(conclusion: &Conclusion) -> Option<String> {
    let evidence = &conclusion.search.evidence;
    Some(match conclusion.stop {
        Stop::Interrupted => format!("The check ended early: {}", conclusion.error.as_ref()?),
        Stop::HurtAtRest => {
            let last = evidence.steps.last()?;
            format!(
                "At {} requests/s the bystander {}. It stayed that way with no load at all, so the route is not shown to be the cause.",
                number(last.plan.rate),
                suffering(&last.harm)
            )
        }
        Stop::Time
            if conclusion.passed().is_none()
                || conclusion.search.seconds_held() == 0.0 && conclusion.passed() == Some(true) =>
        {
            "The next step would not have fitted into --max-time.".into()
        }
        _ => return limit(evidence).filter(|_| conclusion.cause().is_none()),
    })
}

fn limit(evidence: &Evidence) -> Option<String> {
    if let Some(step) = evidence.server_limit().filter(|step| !step.is_control()) {
        return Some(format!(
            "At {} requests/s the server ran out of CPU, though each request computes for only {}. Every route has such a top rate, so this one is not to blame.",
            number(step.plan.rate),
            ms(step.activity.as_ref()?.cpu_seconds_a_request)
        ));
    }
    let why = match cfg!(debug_assertions) {
        true => {
            "this build of starvelab is not optimised (build it with --release), or the machine is"
        }
        false => "this machine is",
    };
    let rate = number(evidence.driver_limit()?);
    Some(format!(
        "The driver could not send {rate} requests/s on time: {why} short of CPU, ports or file descriptors."
    ))
}

pub fn not_tried(conclusion: &Conclusion) -> Option<String> {
    let Verdict::Held { up_to_rate } = conclusion.verdict()? else { return None };
    let in_progress = (up_to_rate * conclusion.search.rest.route).ceil();
    let pool = match headroom(conclusion) {
        None if in_progress > 1.0 => format!(
            " This load keeps about {} requests in progress: if the route blocks, a server with more threads than that needs a higher rate to show it.",
            number(in_progress)
        ),
        _ => String::new(),
    };
    let watched = conclusion.judgement.as_ref()?.harm.watched;
    Some(format!(
        "A stall that comes less often than every {watched:.0} s may have been missed.{pool}"
    ))
}

pub fn stream(conclusion: &Conclusion) -> Option<String> {
    conclusion.is_stream.then(|| {
        "The route is a stream, so each request was judged by its first bytes and then closed. What the server does later in a stream was not tried.".into()
    })
}
