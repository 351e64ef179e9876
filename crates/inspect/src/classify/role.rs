//! Finds what a thread is to Tokio. Workers and blocking threads share a name, and swap jobs in
//! `block_in_place`, so only the stack can tell.

use crate::diagnosis::Frame;
use crate::stack::{Role, Stack};

/// Callers beyond this many, counted from the service's own code, are left out.
const MAX_CALLERS: usize = 64;

// Tokio's modules, each with the place that it had in 1.20.
const WORKER: &[&str] = &["runtime/scheduler/multi_thread/worker", "runtime/thread_pool/worker"];
const CURRENT_THREAD: &[&str] =
    &["runtime/scheduler/current_thread", "runtime/basic_scheduler", "task/local"];
const BLOCK_ON: &[&str] = &["runtime/park", "park/thread"];
const TASK: &[&str] = &["runtime/task"];
const BLOCKING_POOL: &[&str] = &["runtime/blocking/pool"];
const DRIVER: &[&str] =
    &["runtime/driver", "runtime/io/driver", "runtime/time", "io/driver", "time/driver"];

/// Finds the thread's role, and keeps only the frames of its task. `is_whole` says whether
/// `frames` reach the function in which the thread started.
pub(crate) fn classify(mut frames: Vec<Frame>, is_whole: bool) -> Stack {
    let (role, task_frames, current_thread) = match pool_role(&frames) {
        Some((role, task_frames)) => (role, task_frames, false),
        None => block_on_role(&frames),
    };
    let shows_no_role = role == Role::Other && outermost(&frames, BLOCKING_POOL).is_none();
    let role = if shows_no_role && !is_whole { Role::Unknown } else { role };
    frames.truncate(task_frames);
    let is_runtime = |frame: &Frame| !frame.own && (frame.is_in("") || frame.is_std());
    let entry = frames.iter().rposition(|frame| !is_runtime(frame));
    let own = frames.iter().position(|frame| frame.own).unwrap_or(0);
    frames.truncate(entry.map_or(usize::MAX, |entry| entry + 1).min(own + MAX_CALLERS));
    Stack { role, current_thread, frames }
}

/// The role of a thread that Tokio started, and how many of the innermost frames are its task's.
fn pool_role(frames: &[Frame]) -> Option<(Role, usize)> {
    let pool = outermost(frames, BLOCKING_POOL);
    // Any thread that wakes a task passes through the worker's module, but never to run or park.
    let runs_worker = |frame: &Frame| is_in(frame, WORKER) && frame.name_has(&["run", "park"]);
    let Some(worker) = frames.iter().rposition(runs_worker) else {
        return Some((Role::Offloaded, outermost(&frames[..pool?], TASK)?));
    };
    let Some(task) = outermost(&frames[..worker], TASK) else {
        return Some((Role::Scheduling, 0));
    };
    Some(match frames[..task].iter().any(hands_over) {
        true => (Role::Offloaded, task),
        false => (Role::Polling, task),
    })
}

/// The same for any other thread, and whether it drives a current-thread runtime.
fn block_on_role(frames: &[Frame]) -> (Role, usize, bool) {
    if let Some(entry) = outermost(frames, CURRENT_THREAD) {
        let parks = |frame: &Frame| {
            (is_in(frame, CURRENT_THREAD) || is_in(frame, DRIVER) || is_in(frame, BLOCK_ON))
                && frame.name_has(&["park", "turn"])
        };
        // A task may itself park, as in `blocking_recv`, and that is no rest.
        let in_task = |frame: &Frame| frame.own || is_in(frame, TASK);
        return match frames[..=entry].iter().rposition(|frame| parks(frame) || in_task(frame)) {
            Some(first) if parks(&frames[first]) => (Role::Scheduling, 0, true),
            _ => (Role::Polling, entry, true),
        };
    }
    match outermost(frames, BLOCK_ON) {
        Some(entry) if frames[..entry].iter().any(|frame| frame.own) => {
            (Role::MainTask, entry, false)
        }
        _ => (Role::Other, frames.len(), false),
    }
}

fn outermost(frames: &[Frame], modules: &[&str]) -> Option<usize> {
    frames.iter().rposition(|frame| is_in(frame, modules))
}

fn is_in(frame: &Frame, modules: &[&str]) -> bool {
    modules.iter().any(|module| frame.is_in(module))
}

fn hands_over(frame: &Frame) -> bool {
    frame.is_in("runtime/context/runtime_mt")
        || (frame.is_in("") && frame.name_has(&["block_in_place"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The role of a stack without line tables, innermost first.
    fn role(functions: &[&str]) -> Role {
        let frame = |function: &&str| Frame {
            function: function.replace('~', "tokio::runtime::"),
            own: function.starts_with("shop"),
            ..Frame::default()
        };
        classify(functions.iter().map(frame).collect(), !functions.contains(&"0x7f00")).role
    }

    const POLL: &str = "~task::harness::Harness<T,S>::poll";
    const POOL: &str = "~blocking::pool::Inner::run";

    #[test]
    fn a_worker_is_known_in_old_and_new_tokio() {
        for run in ["~scheduler::multi_thread::worker::Context::run", "~thread_pool::worker::run"] {
            assert_eq!(role(&["syscall", run, POLL, POOL]), Role::Scheduling);
            assert_eq!(role(&["read", "shop::get", POLL, run, POLL, POOL]), Role::Polling);
            let in_place = "~thread_pool::worker::block_in_place";
            assert_eq!(role(&["read", in_place, POLL, run, POLL, POOL]), Role::Offloaded);
        }
    }

    #[test]
    fn a_blocking_thread_that_wakes_a_task_or_has_a_runtime_is_no_worker() {
        for inner in [
            "~scheduler::multi_thread::worker::Handle::schedule_task",
            "~scheduler::current_thread::Context::park",
        ] {
            assert_eq!(role(&["syscall", inner, "shop::load", POLL, POOL]), Role::Offloaded);
        }
        assert_eq!(role(&["syscall", POOL]), Role::Other);
    }

    #[test]
    fn a_current_thread_runtime_rests_only_in_its_own_park() {
        let block_on = "~scheduler::current_thread::CoreGuard::block_on<parking_api::main>";
        let park = "<tokio::runtime::scheduler::current_thread::Context>::park";
        assert_eq!(role(&["epoll_wait", park, block_on, "shop::main"]), Role::Scheduling);
        assert_eq!(role(&["nanosleep", block_on, "shop::main"]), Role::Polling);
        assert_eq!(role(&["syscall", "~park::Inner::park", POLL, block_on]), Role::Polling);
    }

    #[test]
    fn a_stack_that_breaks_off_proves_nothing() {
        assert_eq!(role(&["read", "shop::get", "0x7f00"]), Role::Unknown);
        assert_eq!(role(&["syscall", POOL, "0x7f00"]), Role::Other);
    }

    #[test]
    fn a_main_that_awaits_is_not_blocked() {
        let block_on = "~park::CachedParkThread::block_on";
        assert_eq!(role(&["syscall", "~park::Inner::park", block_on, "shop::main"]), Role::Other);
        assert_eq!(role(&["read", "shop::serve", block_on, "shop::main"]), Role::MainTask);
    }
}
