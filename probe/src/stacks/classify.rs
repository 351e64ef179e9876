//! Finds what a thread is to Tokio. Workers and blocking threads share a name, and swap jobs in
//! `block_in_place`, so only the stack can tell.

use crate::diagnosis::Frame;
use crate::samples::{Role, Stack};

/// Callers beyond this many, counted from the service's own code, are left out.
const MAX_CALLERS: usize = 64;

/// Finds the thread's role, and keeps only the frames of its task.
pub(super) fn stack(mut frames: Vec<Frame>, current_thread: bool) -> Stack {
    let (role, task_frames) = role(&frames, current_thread);
    frames.truncate(task_frames);
    let is_runtime = |frame: &Frame| !frame.own && (frame.is_in("") || frame.is_std());
    let entry = frames.iter().rposition(|frame| !is_runtime(frame));
    let own = frames.iter().position(|frame| frame.own).unwrap_or(0);
    frames.truncate(entry.map_or(usize::MAX, |entry| entry + 1).min(own + MAX_CALLERS));
    Stack { role, frames }
}

/// The role, and how many of the innermost frames belong to the task.
fn role(frames: &[Frame], current_thread: bool) -> (Role, usize) {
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
            role(&[Frame { function: function.into(), file, ..Frame::default() }], true).0
        };
        assert_eq!(role("block_on<parking_api::main::{async_block_env#0}>"), Role::Polling);
        assert_eq!(
            role("<tokio::runtime::scheduler::current_thread::Context>::park"),
            Role::Scheduling
        );
    }
}
