//! A blocking pool is not full while one of its threads stays idle. So the canary rests meanwhile:
//! it would only wake the idle threads in turn, and keep them from ever retiring.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::platform::{self, ThreadId};

const TIME_TO_PARK: Duration = Duration::from_millis(1);
const LONGEST_REST: Duration = Duration::from_secs(3);

/// The thread that ran the last canary, as it was at that canary's end.
pub(super) struct Witness {
    thread: ThreadId,
    threads: usize,
    times_slept: u64,
}

impl Witness {
    pub fn this_thread() -> Option<Self> {
        let thread = platform::thread_id();
        Some(Self {
            thread,
            threads: platform::thread_count()?,
            times_slept: platform::times_slept(thread)?,
        })
    }

    /// Sleeps for `gap`, and again for as long as the thread stays idle.
    pub fn rest_while_idle(&self, gap: Duration) {
        sleep(TIME_TO_PARK);
        let (since, parked_at) = (Instant::now(), platform::cpu_time(self.thread));
        sleep(gap);
        while since.elapsed() < LONGEST_REST && self.is_idle(parked_at) {
            sleep(gap);
        }
    }

    /// A thread that is stuck in its next job uses no CPU either. But it has slept a second time
    /// or, if that job was already queued, the pool started another thread for it.
    fn is_idle(&self, parked_at: Option<Duration>) -> bool {
        platform::cpu_time(self.thread) == parked_at
            && platform::times_slept(self.thread) == Some(self.times_slept + 1)
            && platform::thread_count().is_some_and(|now| now <= self.threads)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_thread_that_is_stuck_in_its_next_job_is_not_idle() {
        let (ran, has_run) = mpsc::channel();
        let (_never, stuck) = mpsc::channel::<()>();
        std::thread::spawn(move || {
            let witness = Witness::this_thread().unwrap();
            sleep(TIME_TO_PARK);
            ran.send(Witness { threads: usize::MAX, ..witness }).unwrap();
            stuck.recv().ok();
        });
        let witness = has_run.recv().unwrap();
        while platform::thread_status(witness.thread).unwrap().runnable {
            sleep(TIME_TO_PARK);
        }
        assert!(!witness.is_idle(platform::cpu_time(witness.thread)));
    }
}
