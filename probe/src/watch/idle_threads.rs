//! The blocking pool is not full while some of its threads stay idle, so no canary is sent then.
//! It would wake each idle thread in turn, and keep Tokio from ever ending them.

use std::collections::VecDeque;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::platform;
use crate::samples::ThreadId;

const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// A thread that went from a canary straight into a job, and is stuck there, looks idle too. That
/// takes a job queued within microseconds of the canary, which does not happen this many times in a
/// row.
const THREADS_NEEDED: usize = 3;

/// The thread that ran a canary, as it was at that canary's end.
pub(super) struct CanaryThread {
    thread: ThreadId,
    times_slept: u64,
}

impl CanaryThread {
    pub fn this_thread() -> Option<Self> {
        let thread = platform::thread_id();
        Some(Self { thread, times_slept: platform::times_slept(thread)? })
    }

    /// `None` if it has not gone to sleep since, or was woken for another job.
    fn parked(self) -> Option<Parked> {
        let cpu_time = platform::cpu_time(self.thread)?;
        (platform::times_slept(self.thread)? == self.times_slept + 1)
            .then_some(Parked { thread: self.thread, cpu_time })
    }
}

struct Parked {
    thread: ThreadId,
    cpu_time: Duration,
}

impl Parked {
    fn has_not_run(&self) -> bool {
        platform::cpu_time(self.thread) == Some(self.cpu_time)
    }
}

/// The threads that ran the latest canaries, oldest first.
#[derive(Default)]
pub(super) struct IdleThreads(VecDeque<Parked>);

impl IdleThreads {
    /// Sleeps for `gap`, and again for as long as the pool evidently has idle threads.
    pub fn wait_while_idle(&mut self, latest: Option<CanaryThread>, gap: Duration) {
        let (since, threads) = (Instant::now(), platform::thread_count());
        sleep(gap);
        self.add(latest);
        while since.elapsed() < LONGEST_WAIT
            && self.are_idle()
            && platform::thread_count() <= threads
        {
            sleep(gap);
        }
    }

    fn add(&mut self, canary_thread: Option<CanaryThread>) {
        match canary_thread.and_then(CanaryThread::parked) {
            Some(parked) => self.0.push_back(parked),
            None => self.0.clear(),
        }
        if self.0.len() > THREADS_NEEDED {
            self.0.pop_front();
        }
    }

    fn are_idle(&self) -> bool {
        self.0.len() == THREADS_NEEDED && self.0.iter().all(Parked::has_not_run)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::sync::mpsc;

    use super::*;

    /// A thread that sleeps until the sender is dropped, for the `nth` time since its canary.
    fn asleep(nth: u64) -> (Option<CanaryThread>, mpsc::Sender<()>) {
        let (started, has_started) = mpsc::channel();
        let (wake, woken) = mpsc::channel::<()>();
        std::thread::spawn(move || {
            let me = platform::thread_id();
            while platform::times_slept(me) < Some(nth) {
                sleep(Duration::from_millis(1));
            }
            started.send(me).unwrap();
            woken.recv().ok();
        });
        let thread = has_started.recv().unwrap();
        // Twice, as it may also sleep briefly for a lock on its way there.
        for _ in 0..2 {
            sleep(Duration::from_millis(20));
            while platform::is_runnable(thread) {
                std::thread::yield_now();
            }
        }
        let times_slept = platform::times_slept(thread).unwrap() - nth;
        (Some(CanaryThread { thread, times_slept }), wake)
    }

    fn after(sleeps: &[u64]) -> (IdleThreads, Vec<mpsc::Sender<()>>) {
        let (ran, threads): (Vec<_>, _) = sleeps.iter().copied().map(asleep).unzip();
        let mut idle_threads = IdleThreads::default();
        ran.into_iter().for_each(|canary_thread| idle_threads.add(canary_thread));
        (idle_threads, threads)
    }

    #[test]
    fn only_three_parked_threads_in_a_row_show_an_idle_pool() {
        for (sleeps, idle) in [
            (&[1, 1][..], false),
            (&[1, 1, 1], true),
            (&[1, 1, 2], false),
            (&[1, 1, 2, 1], false),
            (&[2, 1, 1, 1, 1], true),
        ] {
            let (idle_threads, _threads) = after(sleeps);
            assert_eq!(idle_threads.are_idle(), idle, "{sleeps:?}");
        }
    }

    #[test]
    fn a_thread_that_wakes_ends_the_wait() {
        let (idle_threads, mut threads) = after(&[1, 1, 1]);
        threads.remove(0);
        let deadline = Instant::now() + Duration::from_secs(20);
        while idle_threads.are_idle() {
            assert!(Instant::now() < deadline);
            std::thread::yield_now();
        }
    }
}
