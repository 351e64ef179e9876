//! What a thread is to Tokio. Workers and blocking threads share a name, and swap jobs in
//! `block_in_place`, so only the stack can tell.

use crate::Frame;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A worker between tasks.
    Scheduling,
    /// A worker inside a task.
    Polling,
    /// No worker, but inside the future given to `block_on`, such as `#[tokio::main]`'s.
    MainTask,
    /// In `spawn_blocking` or `block_in_place`, where blocking is right.
    Offloaded,
    /// An idle thread of the blocking pool, or none of the runtime's.
    Other,
}

/// The role, and how many of the innermost frames belong to the task.
pub(super) fn of(frames: &[Frame], current_thread: bool) -> (Role, usize) {
    let outermost =
        |module, within: usize| frames[..within].iter().rposition(|frame| frame.is_in(module));
    let all = frames.len();

    if current_thread {
        const SCHEDULER: &str = "runtime/scheduler/current_thread";
        if let Some(entry) = frames.iter().position(|frame| frame.is_in(SCHEDULER)) {
            let parks = |frame: &Frame| frame.is_in(SCHEDULER) && frame.function.contains("park");
            return match frames.iter().any(parks) {
                true => (Role::Scheduling, 0),
                false => (Role::Polling, entry),
            };
        }
    } else if let Some(worker) = outermost("runtime/scheduler/multi_thread/worker", all) {
        let Some(task) = outermost("runtime/task", worker) else {
            return (Role::Scheduling, 0);
        };
        return match frames[..task].iter().any(hands_over) {
            true => (Role::Offloaded, task),
            false => (Role::Polling, task),
        };
    }
    match outermost("runtime/blocking/pool", all).and_then(|pool| outermost("runtime/task", pool)) {
        Some(task) => (Role::Offloaded, task),
        None => match outermost("runtime/park", all) {
            Some(park) if frames[..park].iter().any(|frame| frame.own) => (Role::MainTask, park),
            _ => (Role::Other, all),
        },
    }
}

fn hands_over(frame: &Frame) -> bool {
    frame.is_in("runtime/context/runtime_mt")
        || (frame.is_in("") && frame.function.contains("block_in_place"))
}
