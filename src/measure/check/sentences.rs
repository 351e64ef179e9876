//! A check in words. Each sentence has a rule, which gives it only if the check has shown it.

use std::collections::BTreeMap;

use starvelab_common::figures::{list, number};
use starvelab_load::Failure;

use super::activity::Waited;
use super::cause::Cause;
use super::conclusion::Conclusion;
use super::evidence::Evidence;
use super::harm::Harm;
use super::rest::Rest;
use super::search::{Stop, round};
use super::step::{Recovery, Step};
use super::verdict::{Verdict, is_over_budget};
use crate::measure::report::{self, VariantResult};

type Rule = fn(&Conclusion) -> Option<String>;

/// Each group is a paragraph.
const RULES: [&[Rule]; 6] = [
    &[verdict, route_failures, harm, without_the_route, never_recovered, pool_grew],
    &[cause, forgiven_harm, own_stalls, short_of_cpu, unproven_harm],
    &[pool, headroom, occasional_blocking],
    &[why_stopped],
    &[not_tried, stream],
    &[over_budget, gate],
];

pub fn all(conclusion: &Conclusion) -> Vec<String> {
    let paragraph = |rules: &&[Rule]| {
        Vec::from_iter(rules.iter().filter_map(|rule| rule(conclusion))).join(" ")
    };
    RULES.iter().map(paragraph).filter(|paragraph| !paragraph.is_empty()).collect()
}

pub fn at_rest(rest: Rest) -> String {
    format!("  {:>16}  route {}, bystander {}", "at rest", ms(rest.route), ms(rest.bystander))
}

/// A line of progress.
pub fn step(step: &Step, variant: &VariantResult, evidence: &Evidence) -> String {
    let median =
        |load: usize| variant.loads[load].stats.p50_ms.map_or("n/a".into(), |p50| ms(p50 / 1000.0));
    let remark = match step {
        Step { valid: false, .. } => ": not counted, the driver fell behind".into(),
        _ if evidence.is_hurt(step) => format!(": the bystander {}", suffering(&step.harm)),
        _ if step.harm.is_noticeable(evidence.budget) => ": the server is short of CPU".into(),
        _ if step.route.route_slow => ": the route is not keeping up".into(),
        _ => String::new(),
    };
    let loaded = if step.is_control() { "load on the bystander" } else { "route" };
    format!("  {:>16}  {loaded} {}, bystander {}{remark}", variant.name, median(0), median(1))
}

fn ms(seconds: f64) -> String {
    format!("{} ms", number(1000.0 * seconds))
}

fn percent(share: f64) -> String {
    format!("{}%", number((1000.0 * share).round() / 10.0))
}

/// Such as "was stalled for 60% of the time, for up to 300 ms".
fn suffering(harm: &Harm) -> String {
    let stalled = (harm.stalls > 0).then(|| {
        format!(
            "was stalled for {} of the time, for up to {}",
            percent(harm.stalled_share()),
            ms(harm.longest_wait())
        )
    });
    let failed = (harm.failed() > 0).then(|| {
        format!(
            "failed {} of its requests ({})",
            percent(harm.failed_share()),
            failures(&harm.failures)
        )
    });
    let parts = Vec::from_iter(stalled.into_iter().chain(failed));
    if parts.is_empty() {
        "was never stalled, and never failed".into()
    } else {
        parts.join(", and ")
    }
}

fn failures(failures: &BTreeMap<Failure, usize>) -> String {
    let describe = |failure: &Failure| match failure {
        Failure::Status(status) if status.as_u16() < 400 => {
            format!("answered {status}, unlike at rest")
        }
        Failure::Status(status) => format!("answered {status}"),
        Failure::OtherContentType => "answered with another content type than at rest".into(),
        Failure::OtherBody => "answered with another body than at rest".into(),
        Failure::Timeout => "timed out".into(),
        _ => "lost the connection".into(),
    };
    let mut kinds: Vec<String> = failures.keys().map(describe).collect();
    kinds.dedup();
    list(&kinds)
}

fn verdict(conclusion: &Conclusion) -> Option<String> {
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
            format!("{route} held up to {} requests/s.", number(up_to_rate))
        }
        None if search.is_gate => {
            format!("It is not known whether {route} holds {} requests/s.", number(search.top_rate))
        }
        None => format!("It is not known whether {route} hurts the bystander."),
    })
}

fn route_failures(conclusion: &Conclusion) -> Option<String> {
    let Verdict::Isolated { .. } = conclusion.verdict()? else { return None };
    let Step { plan, route, .. } = conclusion.judgement.as_ref()?.steps.last()?;
    let share = percent(1.0 - route.served() as f64 / route.sent as f64);
    (!route.failures.is_empty()).then(|| {
        format!(
            "At {} requests/s, {share} of the route's requests {}.",
            number(plan.rate),
            failures(&route.failures)
        )
    })
}

fn harm(conclusion: &Conclusion) -> Option<String> {
    let harm = &conclusion.judgement.as_ref()?.harm;
    let load = match conclusion.verdict()? {
        Verdict::Starves { .. } => "Under load",
        Verdict::Isolated { .. } => return None,
        _ => "At that rate",
    };
    Some(format!("{load}, watched for {:.0} s, the bystander {}.", harm.watched, suffering(harm)))
}

fn without_the_route(conclusion: &Conclusion) -> Option<String> {
    conclusion.cause()?;
    let control = conclusion.search.evidence.controls().last()?;
    let rate = number(control.plan.rate);
    Some(format!(
        "With {rate} requests/s sent to its own URL instead, it {}.",
        suffering(&control.harm)
    ))
}

fn never_recovered(conclusion: &Conclusion) -> Option<String> {
    conclusion.cause()?;
    (conclusion.search.evidence.steps.last()?.recovery == Recovery::NoAnswer).then(|| {
        "It had not answered again when the check ended, so this was seen only once: the server is stuck, or still working off its queue.".into()
    })
}

fn pool_grew(conclusion: &Conclusion) -> Option<String> {
    (conclusion.stop == Stop::PoolGrew).then(|| {
        "A second try went well, as happens when a pool has grown meanwhile. A gate fails on that too, since the next sudden rise in load would stall it again.".into()
    })
}

fn cause(conclusion: &Conclusion) -> Option<String> {
    let cpu = |cores: f64| percent((cores * 100.0).round() / 100.0);
    Some(match (conclusion.cause()?, conclusion.activity()) {
        (Cause::Refusal, _) => {
            "The bystander's answers came at once, so it did not wait for a thread: the server turns it away while the route is under load.".into()
        }
        (Cause::ConnectionLimit, _) if conclusion.worst_step()?.harm.failed() > 0 => {
            "The bystander did not wait for a thread. The server dropped its connections, as a limit on connections does.".into()
        }
        (Cause::ConnectionLimit, _) => {
            "The server had too few threads at work to be holding those requests, yet it took no more connections: that is a limit on connections.".into()
        }
        (Cause::SharedLimit, _) => {
            "The server read the bystander's requests at once, and no thread was held. So the bystander awaits something that the route uses up: a semaphore, a lock, a connection pool or a server behind this one.".into()
        }
        (Cause::Starvation, Some(activity)) => format!(
            "While the bystander waited, the server's threads were asleep, and used {} of one core. This is starvation, which more CPU will not fix.",
            cpu(activity.in_stalls.running)
        ),
        (Cause::Computing, Some(activity)) => format!(
            "While the bystander waited, the server used {} of one core, and hardly had to wait for it. So the route computes on the event loop or the workers, which meanwhile serve nobody else.",
            cpu(activity.in_stalls.running)
        ),
        (Cause::Overload, Some(activity)) => format!(
            "While the bystander waited, the server's threads were ready to run, and spent {} of that time waiting for a core. This is a lack of CPU. The route itself computes for {} a request.",
            cpu(activity.in_stalls.waiting_for_core / activity.in_stalls.wanted().max(f64::EPSILON)),
            ms(activity.cpu_seconds_a_request)
        ),
        (Cause::Unknown, Some(activity)) => format!(
            "While the bystander waited, the server used {} of one core, so it was not short of CPU. {}",
            cpu(activity.in_stalls.running),
            match activity.requests_waited {
                Some(Waited::InsideTheServer) => "The requests waited inside it, for a pool of threads or for a semaphore; from outside, the two look the same.",
                Some(_) => "The connections waited to be accepted, for a thread or behind a limit on connections; from outside, the two look the same.",
                None => "Its sockets could not be seen, so blocked threads cannot be told from a limit on concurrency.",
            }
        ),
        (Cause::Unknown, None) => {
            "The server's threads were not seen, so the cause may be blocking, computing, a lack of CPU or a limit on concurrency.".into()
        }
        (_, None) => format!("Meanwhile, the probe found that {}.", conclusion.finding()?.headline),
    })
}

fn pool(conclusion: &Conclusion) -> Option<String> {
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

fn headroom(conclusion: &Conclusion) -> Option<String> {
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
    Some(match pool.size {
        1 if needed > 1.0 => format!("So it is full at about {full} requests/s."),
        size if needed > size as f64 => format!(
            "So they are full at about {full} requests/s, and {rate} requests/s would need {}.",
            number(needed.ceil())
        ),
        1 => format!(
            "So {rate} requests/s take {share} of its time, and it is full at about {full} requests/s."
        ),
        size => format!(
            "So {rate} requests/s need {} of the {size} ({share}), and they are full at about {full} requests/s.",
            number(needed)
        ),
    })
}

fn occasional_blocking(conclusion: &Conclusion) -> Option<String> {
    let judgement = conclusion.judgement.as_ref()?;
    let holds_threads = matches!(conclusion.cause()?, Cause::Starvation | Cause::Computing);
    let kept_up = matches!(judgement.verdict, Verdict::Starves { was_full: false, .. });
    let at_last_rate = conclusion.search.steps_at(judgement.steps.last()?.plan.rate);
    let (rate, harm): (_, Harm) =
        (judgement.steps.last()?.plan.rate, at_last_rate.map(|step| &step.harm).sum());
    (holds_threads && kept_up && headroom(conclusion).is_none() && harm.stalls >= 2 && harm.stalled_share() < 0.9).then(|| {
        format!(
            "The stalls come and go. At {} requests/s they take {} of the time; if they grow with the rate, they take all of it at about {} requests/s.",
            number(rate),
            percent(harm.stalled_share()),
            number(round(rate / harm.stalled_share()))
        )
    })
}

fn not_tried(conclusion: &Conclusion) -> Option<String> {
    let Verdict::Held { up_to_rate } = conclusion.verdict()? else { return None };
    let in_progress = (up_to_rate * conclusion.search.rest.route).ceil();
    let pool = match headroom(conclusion) {
        None if in_progress > 1.0 => format!(
            " A pool of more than {} threads would need a higher rate to starve.",
            number(in_progress)
        ),
        _ => String::new(),
    };
    let watched: f64 = conclusion.search.evidence.on_route().map(|step| step.harm.watched).sum();
    Some(format!(
        "A stall that comes less often than every {watched:.0} s may have been missed.{pool}"
    ))
}

fn stream(conclusion: &Conclusion) -> Option<String> {
    conclusion.is_stream.then(|| {
        "The route is a stream, so each request was judged by its first bytes and then closed. What the server does later in a stream was not tried.".into()
    })
}

fn forgiven_harm(conclusion: &Conclusion) -> Option<String> {
    conclusion.passed().filter(|_| conclusion.cause().is_none())?;
    let once = conclusion.search.evidence.suspects().next()?;
    Some(format!(
        "In one step, at {} requests/s, the bystander {}. That did not come again.",
        number(once.plan.rate),
        suffering(&once.harm)
    ))
}

fn own_stalls(conclusion: &Conclusion) -> Option<String> {
    let evidence = &conclusion.search.evidence;
    let control =
        evidence.controls().filter(|control| control.harm.is_noticeable(evidence.budget)).last();
    control.filter(|_| conclusion.cause().is_none()).map(|control| {
        format!(
            "With {} requests/s sent to its own URL and none to the route, the bystander {} too. So the route is not shown to be the cause.",
            number(control.plan.rate),
            suffering(&control.harm)
        )
    })
}

fn short_of_cpu(conclusion: &Conclusion) -> Option<String> {
    conclusion.passed().filter(|_| conclusion.cause().is_none())?;
    let step = conclusion
        .worst_step()
        .filter(|step| step.harm.is_noticeable(None) && step.only_lacked_cpu())?;
    Some(format!(
        "In the worst step those stalls were waits for the CPU, and the route computed for only {} a request. They are not put on the route.",
        ms(step.activity.as_ref()?.cpu_seconds_a_request)
    ))
}

fn unproven_harm(conclusion: &Conclusion) -> Option<String> {
    let is_open = conclusion.passed().is_none() && conclusion.stop != Stop::HurtAtRest;
    let last = conclusion.search.evidence.suspects().last().filter(|_| is_open)?;
    Some(format!(
        "At {} requests/s the bystander {}, but that was not seen often enough to rule out chance.",
        number(last.plan.rate),
        suffering(&last.harm)
    ))
}

fn why_stopped(conclusion: &Conclusion) -> Option<String> {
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
                || conclusion.search.seconds_held() == 0.0 && conclusion.cause().is_none() =>
        {
            "The next step would not have fitted into --max-time.".into()
        }
        _ => return limit(evidence).filter(|_| conclusion.cause().is_none()),
    })
}

fn limit(evidence: &Evidence) -> Option<String> {
    if let Some(step) = evidence.server_limit().filter(|step| !step.is_control()) {
        return Some(format!(
            "At {} requests/s the server ran out of CPU, though each request computes for only {}. Any route has such a top rate, so that is not put on this one.",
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

fn over_budget(conclusion: &Conclusion) -> Option<String> {
    let (search, harm) = (conclusion.search, &conclusion.judgement.as_ref()?.harm);
    let side = if is_over_budget(search, harm) { "above" } else { "within" };
    Some(format!(
        "The bystander's p99 was {}, {side} its budget of {}.",
        ms(harm.p99()),
        ms(search.evidence.budget?)
    ))
}

fn gate(conclusion: &Conclusion) -> Option<String> {
    let outcome = if conclusion.passed()? { "passed" } else { "failed" };
    conclusion
        .search
        .is_gate
        .then(|| format!("--must-hold {}: {outcome}.", number(conclusion.search.top_rate)))
}
