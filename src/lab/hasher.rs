//! The CPU-bound work of the lessons: a hash of many rounds, as for a password.
//!
//! Its size is given in CPU time, and not in rounds, so that a scenario means the same on a fast
//! machine and a slow one. A thread that waits for a core makes no progress, as with any real work.

use std::convert::Infallible;
use std::hash::{DefaultHasher, Hasher as _};
use std::hint::black_box;
use std::time::{Duration, Instant};

use axum::extract::FromRequestParts;
use http::request::Parts;
use parking_lot::FairMutex;
use rustix::time::{ClockId, clock_gettime};

use super::shared::Lab;
use super::ticket::Ticket;
use crate::http::Problem;

const ROUNDS_BETWEEN_CHECKS: u64 = 200;
const TURN_WITH_THE_LOCK: Duration = Duration::from_micros(50);

pub struct Hasher(Lab, Ticket);

impl Hasher {
    pub fn hash(&self, work: Duration) -> Result<(), Problem> {
        self.compute(work, self.1.start_call())
    }

    /// The same work in short turns, each under one lock that all requests queue for.
    pub fn hash_under_shared_lock(&self, work: Duration) -> Result<(), Problem> {
        static SHARED: FairMutex<()> = FairMutex::new(());
        let since = self.1.start_call();
        (0..work.div_duration_f64(TURN_WITH_THE_LOCK).ceil() as usize).try_for_each(|_| {
            let _turn = SHARED.lock();
            self.compute(TURN_WITH_THE_LOCK, since)
        })
    }

    fn compute(&self, work: Duration, since: Instant) -> Result<(), Problem> {
        let done_at = thread_cpu_time() + work;
        let mut hasher = DefaultHasher::new();
        while thread_cpu_time() < done_at {
            self.0.hangs.check(since)?;
            (0..ROUNDS_BETWEEN_CHECKS).for_each(|round| hasher.write_u64(black_box(round)));
        }
        black_box(hasher.finish());
        Ok(())
    }
}

impl FromRequestParts<Lab> for Hasher {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, lab: &Lab) -> Result<Self, Infallible> {
        Ok(Self(lab.clone(), Ticket::take(request)))
    }
}

fn thread_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().expect("CPU time is not negative")
}
