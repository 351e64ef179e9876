//! One route's counters, sharded so that workers do not fight over a cache line.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::clock::Started;
use crate::awaits::Waiters;
use crate::samples::RouteId;
use crate::threads::{SHARDS, shard};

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

    #[cfg(feature = "tower")]
    #[inline]
    pub fn of_http_status(status: u16) -> Self {
        match status {
            400..500 => Self::ClientError,
            500..600 => Self::ServerError,
            _ => Self::Ok,
        }
    }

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
    /// It is the name of tracked futures, and counts no requests.
    pub is_tracked: bool,
    pub waiters: Waiters,
    shards: [Shard; SHARDS],
}

#[derive(Default)]
#[repr(align(64))]
struct Shard {
    begun: AtomicU64,
    micros: AtomicU64,
    finished: [[AtomicU64; BUCKETS]; Outcome::ALL.len()],
}

/// The sum of a route's shards.
#[derive(Clone, Default)]
pub(crate) struct Totals {
    pub time: Duration,
    pub in_flight: u32,
    pub finished: [[u64; BUCKETS]; Outcome::ALL.len()],
}

impl Totals {
    pub fn count(&self, outcome: Outcome) -> u64 {
        self.finished[outcome as usize].iter().sum()
    }
}

impl RouteStats {
    pub fn new(route: RouteId, template: &str, is_tracked: bool) -> Self {
        Self {
            route,
            template: template.to_owned(),
            is_tracked,
            waiters: Waiters::default(),
            shards: Default::default(),
        }
    }

    #[inline]
    pub fn begin(&'static self, started: Started) -> InFlight {
        let shard = &self.shards[shard()];
        shard.begun.fetch_add(1, Relaxed);
        InFlight { shard, started, outcome: Outcome::Cancelled }
    }

    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        for shard in &self.shards {
            totals.time += Duration::from_micros(shard.micros.load(Relaxed));
            let sums = totals.finished.as_flattened_mut();
            let mut finished = 0;
            for (sum, count) in sums.iter_mut().zip(shard.finished.as_flattened()) {
                let count = count.load(Relaxed);
                (*sum, finished) = (*sum + count, finished + count);
            }
            totals.in_flight += shard.begun.load(Relaxed).saturating_sub(finished) as u32;
        }
        totals
    }
}

/// Counts its request when it is dropped, however that comes about.
pub(crate) struct InFlight {
    shard: &'static Shard,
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
        // Most quick requests end within the tick in which they began.
        if !took.is_zero() {
            self.shard.micros.fetch_add(took.as_micros() as u64, Relaxed);
        }
    }
}
