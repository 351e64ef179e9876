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
            let parks =
                |frame: &Frame| frame.is_in(SCHEDULER) && frame.plain_name().contains("park");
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
        || (frame.is_in("") && frame.plain_name().contains("block_in_place"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_with_park_in_its_name_is_not_taken_to_be_parked() {
        let role = |function: &str| {
            let file = Some("/c/tokio-1.55.1/src/runtime/scheduler/current_thread/mod.rs".into());
            of(&[Frame { function: function.into(), file, ..Frame::default() }], true).0
        };
        assert_eq!(role("block_on<parking_api::main::{async_block_env#0}>"), Role::Polling);
        assert_eq!(
            role("<tokio::runtime::scheduler::current_thread::Context>::park"),
            Role::Scheduling
        );
    }
}
