//! One route's counters, sharded so that workers do not fight over a cache line.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::time::Duration;

use super::clock::Started;
use crate::samples::RouteId;

const SHARDS: usize = 8;

/// Requests in flight are counted in cohorts: groups that began at about the same time. The sampler
/// opens a new cohort a few times a second, and so knows their ages without a list of requests.
pub(crate) const COHORTS: usize = 32;

/// The upper bounds of the duration histogram's buckets; one more bucket takes the rest.
#[rustfmt::skip]
pub(crate) const BOUNDS: [Duration; 14] = {
    const fn ms(millis: u64) -> Duration {
        Duration::from_millis(millis)
    }
    [
        ms(5), ms(10), ms(25), ms(50), ms(100), ms(175), ms(250), ms(500), ms(1000),
        ms(2500), ms(5000), ms(10_000), ms(30_000), ms(60_000),
    ]
};
const BUCKETS: usize = BOUNDS.len() + 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Ok,
    ClientError,
    ServerError,
    /// The future was dropped unfinished, as it is when the client leaves.
    Cancelled,
}

impl Outcome {
    pub const ALL: [Self; 4] = [Self::Ok, Self::ClientError, Self::ServerError, Self::Cancelled];

    pub fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::ClientError => "client_error",
            Self::ServerError => "server_error",
            Self::Cancelled => "cancelled",
        }
    }
}

pub(crate) struct RouteStats {
    pub route: RouteId,
    pub template: String,
    cohort: AtomicUsize,
    shards: [Shard; SHARDS],
}

#[derive(Default)]
#[repr(align(64))]
struct Shard {
    micros: AtomicU64,
    in_flight: [AtomicU32; COHORTS],
    finished: [[AtomicU64; BUCKETS]; Outcome::ALL.len()],
}

/// The sum of a route's shards.
#[derive(Clone, Default)]
pub(crate) struct Totals {
    pub time: Duration,
    pub in_flight: [u32; COHORTS],
    pub finished: [[u64; BUCKETS]; Outcome::ALL.len()],
}

impl Totals {
    pub fn count(&self, outcome: Outcome) -> u64 {
        self.finished[outcome as usize].iter().sum()
    }
}

impl RouteStats {
    pub fn new(route: RouteId, template: &str) -> Self {
        Self {
            route,
            template: template.to_owned(),
            cohort: AtomicUsize::new(0),
            shards: Default::default(),
        }
    }

    #[inline]
    pub fn begin(&'static self, started: Started) -> InFlight {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local! {
            static SHARD: usize = THREADS.fetch_add(1, Relaxed) % SHARDS;
        }
        let shard = &self.shards[SHARD.with(|shard| *shard)];
        let cohort = &shard.in_flight[self.cohort.load(Relaxed)];
        cohort.fetch_add(1, Relaxed);
        InFlight { shard, cohort, started, outcome: Outcome::Cancelled }
    }

    pub fn open_cohort(&self, cohort: usize) {
        self.cohort.store(cohort, Relaxed);
    }

    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        for shard in &self.shards {
            totals.time += Duration::from_micros(shard.micros.load(Relaxed));
            for (sum, count) in totals.in_flight.iter_mut().zip(&shard.in_flight) {
                *sum += count.load(Relaxed);
            }
            let sums = totals.finished.as_flattened_mut();
            for (sum, count) in sums.iter_mut().zip(shard.finished.as_flattened()) {
                *sum += count.load(Relaxed);
            }
        }
        totals
    }
}

/// Counts its request when it is dropped, however that comes about.
pub(crate) struct InFlight {
    shard: &'static Shard,
    cohort: &'static AtomicU32,
    started: Started,
    pub outcome: Outcome,
}

impl Drop for InFlight {
    #[inline]
    fn drop(&mut self) {
        if self.outcome == Outcome::Cancelled && std::thread::panicking() {
            self.outcome = Outcome::ServerError;
        }
        let took = self.started.elapsed();
        let bucket = BOUNDS.iter().take_while(|bound| took > **bound).count();
        self.shard.finished[self.outcome as usize][bucket].fetch_add(1, Relaxed);
        self.shard.micros.fetch_add(took.as_micros() as u64, Relaxed);
        self.cohort.fetch_sub(1, Relaxed);
    }
}
