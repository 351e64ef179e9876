//! The cause with its evidence, or why the route is not blamed.

use starvelab_common::figures::number;

use super::phrases::{ms, percent, suffering};
use crate::measure::check::activity::Waited;
use crate::measure::check::cause::Cause;
use crate::measure::check::conclusion::Conclusion;
use crate::measure::check::search::Stop;

pub fn cause(conclusion: &Conclusion) -> Option<String> {
    let cpu = |cores: f64| percent((cores * 100.0).round() / 100.0);
    Some(match (conclusion.cause()?, conclusion.activity()) {
        (Cause::Refusal, _) if conclusion.only_the_body_changed() => {
            "The bystander's answers came at once and with their usual status, so it did not wait for a thread. Only their text changed, which may be an error page or may be harmless.".into()
        }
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
            "While the bystander waited, the server's threads were asleep, and the load took {} of one core. This is starvation, which more CPU will not fix.",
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
            "While the bystander waited, the load took {} of one core. {}",
            cpu(activity.in_stalls.running),
            match activity.requests_waited {
                Some(Waited::InsideTheServer) => "The requests waited inside it, for a pool of threads, a lock or a semaphore; from outside, these look the same.",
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

pub fn forgiven_harm(conclusion: &Conclusion) -> Option<String> {
    conclusion.passed().filter(|_| conclusion.cause().is_none())?;
    let once = conclusion.search.evidence.suspects().next()?;
    Some(format!(
        "In one step, at {} requests/s, the bystander {}. No other step showed harm from the route.",
        number(once.plan.rate),
        suffering(&once.harm)
    ))
}

pub fn own_stalls(conclusion: &Conclusion) -> Option<String> {
    let evidence = &conclusion.search.evidence;
    let control =
        evidence.controls().filter(|control| control.harm.is_noticeable(evidence.budget)).last();
    control.filter(|_| conclusion.cause().is_none()).map(|control| {
        format!(
            "With {} requests/s sent to the bystander's URL and none to the route, it {} too. So the route is not shown to be the cause.",
            number(control.plan.rate),
            suffering(&control.harm)
        )
    })
}

pub fn short_of_cpu(conclusion: &Conclusion) -> Option<String> {
    conclusion.passed().filter(|_| conclusion.cause().is_none())?;
    let step = conclusion
        .worst_step()
        .filter(|step| step.harm.is_noticeable(None) && step.only_lacked_cpu())?;
    Some(format!(
        "In the worst step those stalls were waits for the CPU, and the route computed for only {} a request. So the route is not to blame for them.",
        ms(step.activity.as_ref()?.cpu_seconds_a_request)
    ))
}

pub fn unproven_harm(conclusion: &Conclusion) -> Option<String> {
    let is_open = conclusion.passed().is_none() && conclusion.stop != Stop::HurtAtRest;
    let last = conclusion.search.evidence.suspects().last().filter(|_| is_open)?;
    Some(format!(
        "At {} requests/s the bystander {}, but that was not seen often enough to rule out chance.",
        number(last.plan.rate),
        suffering(&last.harm)
    ))
}
