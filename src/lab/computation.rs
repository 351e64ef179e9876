//! The CPU-bound work of the lessons: a hash of many rounds, as for a password.
//!
//! Its size is given in CPU time, and not in rounds, so that a scenario means the same on a fast
//! machine and a slow one. A thread that waits for a core makes no progress, as with any real work.

use std::hash::{DefaultHasher, Hasher};
use std::hint::black_box;
use std::time::{Duration, Instant};

use parking_lot::FairMutex;
use rustix::time::{ClockId, clock_gettime};

use crate::lab::hangs::{HangEnded, Hangs};

const ROUNDS_BETWEEN_CHECKS: u64 = 200;
const TURN_WITH_THE_LOCK: Duration = Duration::from_micros(50);

#[derive(Clone, Copy)]
pub struct Hash(pub Duration);

impl Hash {
    pub fn compute(self, hangs: &Hangs) -> Result<(), HangEnded> {
        let (began, done_at) = (Instant::now(), thread_cpu_time() + self.0);
        let mut hasher = DefaultHasher::new();
        while thread_cpu_time() < done_at {
            hangs.check(began)?;
            (0..ROUNDS_BETWEEN_CHECKS).for_each(|round| hasher.write_u64(black_box(round)));
        }
        black_box(hasher.finish());
        Ok(())
    }

    /// The same work in short turns, each under one lock that all requests queue for.
    pub fn compute_under_shared_lock(self, hangs: &Hangs) -> Result<(), HangEnded> {
        static SHARED: FairMutex<()> = FairMutex::new(());
        let began = Instant::now();
        self.in_parts(TURN_WITH_THE_LOCK).try_for_each(|part| {
            let _turn = SHARED.lock();
            hangs.check(began)?;
            part.compute(hangs)
        })
    }

    pub fn in_parts(self, each: Duration) -> impl Iterator<Item = Self> {
        std::iter::repeat_n(Self(each), self.0.div_duration_f64(each).ceil() as usize)
    }
}

fn thread_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().expect("CPU time is not negative")
}
