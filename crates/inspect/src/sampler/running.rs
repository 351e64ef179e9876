//! Decides when a running thread is worth looking into. Under load every worker runs, and looking
//! costs both sides some CPU, so a thread whose polls are short is left alone for longer each time.

use std::time::{Duration, Instant};

use crate::sample::ThreadSample;
use crate::stacks::{RunningThread, StackReader};
use crate::thresholds::LONG_POLL;

/// After this many tries without a long poll, the thread is left alone for a while.
const MAX_TRIES: u32 = 6;
/// Without perf events a try costs more, and only very long polls can be found anyway.
const MAX_SEARCHES: u32 = 2;
const FIRST_REST: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct RunningWatch {
    attempt: Option<Attempt>,
    tries: u32,
    rest: Duration,
    rest_until: Option<Instant>,
}

#[derive(Default)]
struct Attempt {
    thread: RunningThread,
    /// The latest poll's id.
    poll: Option<u64>,
    /// The thread's CPU time when that poll, or the attempt, began.
    cpu_at_start: Option<Duration>,
    is_long: bool,
}

impl RunningWatch {
    /// Whether it follows a poll that may turn out to be long, or may end at any moment.
    pub fn is_undecided(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| !attempt.is_long)
    }

    pub fn stop(&mut self) {
        self.attempt = None;
    }

    pub fn sample(
        &mut self,
        stacks: &mut StackReader,
        thread: &mut ThreadSample,
        last_sp: Option<u64>,
    ) {
        if !thread.is_running() || self.rest_until.is_some_and(|until| Instant::now() < until) {
            return self.stop();
        }
        let attempt = self.attempt.get_or_insert_default();
        let in_task = attempt.thread.sample(stacks, thread, last_sp);
        let (poll, cpu) = (thread.poll.as_ref().map(|poll| poll.id), thread.times.cpu);
        let used = attempt.cpu_at_start.map(|start| cpu.saturating_sub(start));
        let has_used_enough = used.is_some_and(|used| used >= LONG_POLL);
        let has_stack = thread.poll.as_ref().is_some_and(|poll| poll.stack.is_some());
        let is_same = std::mem::replace(&mut attempt.poll, poll) == poll && used.is_some();
        attempt.is_long = is_same && has_used_enough && has_stack;
        if attempt.is_long {
            (self.tries, self.rest) = (0, Duration::ZERO);
        } else if !is_same || has_used_enough {
            (self.tries, attempt.cpu_at_start) = (self.tries + 1, Some(cpu));
        }
        let max_tries = if stacks.coverage().busy_lines { MAX_TRIES } else { MAX_SEARCHES };
        if !in_task || self.tries > max_tries {
            self.rest = (self.rest * 2).clamp(FIRST_REST, LONGEST_REST);
            (self.attempt, self.tries) = (None, 0);
            self.rest_until = Some(Instant::now() + self.rest);
        }
    }
}
