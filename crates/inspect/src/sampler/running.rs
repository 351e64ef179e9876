//! Decides when a running thread is worth looking into. Under load every worker runs, and looking
//! costs both sides some CPU, so a thread whose polls are short is left alone for longer each time.

use std::time::{Duration, Instant};

use crate::sample::{ThreadSample, ThreadState};
use crate::stacks::{RunningThread, StackReader};
use crate::thresholds::LONG_POLL;

/// How long an attempt goes on without finding a long poll, in the thread's CPU time.
const PATIENCE: Duration = Duration::from_millis(100);
const FIRST_REST: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct RunningWatch {
    attempt: Option<Attempt>,
    was_running: bool,
    rest: Duration,
    rest_until: Option<Instant>,
}

struct Attempt {
    thread: RunningThread,
    /// The latest poll, and the thread's CPU time when that was first seen.
    poll: Option<(u64, Duration)>,
    give_up_at: Duration,
}

impl RunningWatch {
    pub fn sample(
        &mut self,
        stacks: &mut StackReader,
        thread: &mut ThreadSample,
        last_sp: Option<u64>,
    ) {
        let (running, cpu) = (thread.state == ThreadState::Running, thread.times.cpu);
        let keeps_running = std::mem::replace(&mut self.was_running, running) && running;
        if !keeps_running || self.rest_until.is_some_and(|until| Instant::now() < until) {
            self.attempt = None;
            return;
        }
        let attempt = self.attempt.get_or_insert_with(|| Attempt {
            thread: RunningThread::default(),
            poll: None,
            give_up_at: cpu + PATIENCE,
        });
        let in_task = attempt.thread.sample(stacks, thread, last_sp);
        let id = thread.poll.as_ref().map(|poll| poll.id);
        attempt.poll =
            id.map(|id| attempt.poll.filter(|(known, _)| *known == id).unwrap_or((id, cpu)));
        if attempt.poll.is_some_and(|(_, began)| cpu.saturating_sub(began) >= LONG_POLL) {
            (attempt.give_up_at, self.rest) = (cpu + PATIENCE * 2, Duration::ZERO);
        } else if !in_task || cpu >= attempt.give_up_at {
            self.rest = (self.rest * 2).clamp(FIRST_REST, LONGEST_REST);
            (self.attempt, self.rest_until) = (None, Some(Instant::now() + self.rest));
        }
    }
}
