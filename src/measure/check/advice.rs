//! The next step, with which every check ends.

use starvelab_diagnose::{Runtime, tool_for_the_line};

use super::cause::Cause;
use super::conclusion::Conclusion;
use super::search::Stop;
use super::step::Recovery;
use super::verdict::Verdict;

pub fn next_step(conclusion: &Conclusion) -> Option<String> {
    let advice = match (conclusion.verdict(), conclusion.cause()) {
        (_, Some(cause)) => for_cause(conclusion, cause),
        (Some(Verdict::Isolated { .. }), _) => {
            "if the route must serve more, find the limit that it runs into: its own pool, semaphore or dependency.".into()
        }
        (Some(Verdict::OverBudget { .. }), _) => {
            "profile the server under this load or, if that wait is acceptable, raise --bystander-p99.".into()
        }
        (Some(_), _) => after_holding(conclusion).into(),
        (None, _) => without_verdict(conclusion)?.into(),
    };
    Some(advice)
}

fn for_cause(conclusion: &Conclusion, cause: Cause) -> String {
    let process = conclusion.named_process();
    let runtime = process.and_then(|process| process.runtime);
    let tool = match conclusion.finding().and_then(|finding| finding.location()) {
        Some(location) => format!("It is at {location}."),
        None => tool_for_the_line(
            runtime,
            process.map(|process| process.pid),
            cause == Cause::Computing,
        ),
    };
    match cause {
        Cause::Starvation => format!("{} {tool}", unblock(runtime)),
        Cause::Computing => format!("{} Add CPU too if the rate needs it. {tool}", offload(runtime)),
        Cause::Overload if conclusion.activity().is_some_and(|activity| !activity.is_cheap()) => {
            format!("give the server more CPU, or stop what else uses its cores. To spare the other routes meanwhile, {}", offload(runtime))
        }
        Cause::Refusal if conclusion.only_the_body_changed() => {
            "look at the bystander's body under this load. If the change is harmless, choose a bystander whose answer is fixed.".into()
        }
        Cause::Overload => "give the server more CPU, or stop what else uses its cores, and check again.".into(),
        Cause::ConnectionLimit => "raise the server's limit on connections, or limit the route's concurrency below it.".into(),
        Cause::SharedLimit | Cause::Refusal => {
            "give the route a limit of its own, below the one that it shares, or take the bystander out from under that limit.".into()
        }
        Cause::Unknown if process.is_some() => format!("look at the server's stacks under this load. {tool}"),
        Cause::Unknown => match &conclusion.process {
            Some(owner) => format!(
                "run this again with --pid {} to find the cause. That process listens on the port; if it is only a proxy, give the server's own id.",
                owner.pid
            ),
            None => "run this again on the server's machine, with --pid, to find the cause.".into(),
        },
    }
}

fn unblock(runtime: Option<Runtime>) -> &'static str {
    match runtime {
        Some(Runtime::Tokio) => {
            "make the route's blocking call asynchronous, or run it in `spawn_blocking` behind a semaphore."
        }
        Some(Runtime::Python) => {
            "in an `async def`, await an asynchronous client or `asyncio.to_thread`. With synchronous workers or a plain `def`, give the slow route a pool or a limit of its own."
        }
        Some(Runtime::Node) => {
            "replace the synchronous call (`execSync`, `readFileSync`, a synchronous driver) with one that you can await."
        }
        Some(Runtime::Dotnet) => {
            "replace `.Result`, `.Wait()` and synchronous I/O with `await`, all the way up."
        }
        Some(Runtime::Jvm) => {
            "run the blocking call on a bounded executor of its own, or on virtual threads (Java 21)."
        }
        None => "make the blocking call asynchronous, or give it a bounded pool of its own.",
    }
}

fn offload(runtime: Option<Runtime>) -> &'static str {
    match runtime {
        Some(Runtime::Tokio) => {
            "move the computation to `spawn_blocking` or rayon, behind a semaphore."
        }
        Some(Runtime::Python) => {
            "move the computation to a `ProcessPoolExecutor`; threads share one interpreter lock."
        }
        Some(Runtime::Node) => "move the computation to a pool of `worker_threads`.",
        _ => {
            "move the computation off the threads that serve requests, to a bounded pool of its own."
        }
    }
}

fn after_holding(conclusion: &Conclusion) -> &'static str {
    let evidence = &conclusion.search.evidence;
    let has_finding = conclusion.finding().is_some_and(|finding| finding.kind.is_starvation());
    if has_finding || conclusion.pool.is_some() {
        "the route holds something that the bystander needs too. Make it await, or give it a limit of its own, before the load grows that far."
    } else if evidence.controls().any(|control| control.harm.is_noticeable(evidence.budget)) {
        "look for what stalls the server apart from this route: a timer, a background task, middleware or the machine."
    } else if conclusion.search.is_gate {
        "nothing at this rate. A longer --max-time looks for rarer stalls."
    } else {
        "keep it so in CI with --must-hold. A higher --max-rate looks for larger pools, and a longer --max-time for rarer stalls."
    }
}

fn without_verdict(conclusion: &Conclusion) -> Option<&'static str> {
    let evidence = &conclusion.search.evidence;
    Some(match conclusion.stop {
        Stop::Interrupted => return None,
        Stop::HurtAtRest if evidence.steps.last()?.recovery == Recovery::NoAnswer => {
            "restart the server, and check again."
        }
        Stop::HurtAtRest => {
            "restart the server and watch the bystander with no load. If it stays well, check again."
        }
        Stop::Driver => "check from a machine with more to spare, or at a lower rate.",
        Stop::Server => {
            "find what limits the server as a whole, or check at a lower rate or on a quieter machine. Watching the bystander adds up to 40 requests/s."
        }
        _ => "check again with a longer --max-time, such as 90s.",
    })
}
