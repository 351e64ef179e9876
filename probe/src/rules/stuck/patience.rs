//! How long a wait has lasted, and how long it may.

use std::time::{Duration, Instant};

/// A wait may last this many times as long as one that has just ended well.
const FACTOR: u32 = 3;

#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub now: Instant,
    pub other_fault_ended: Instant,
    /// Whether awaits can be named in this build.
    pub has_stacks: bool,
}

impl Moment {
    /// A wait that began during another fault counts from its end.
    pub fn waited(self, since: Instant) -> Duration {
        self.now.saturating_duration_since(since.max(self.other_fault_ended))
    }

    pub fn has_other_fault(self) -> bool {
        self.other_fault_ended == self.now
    }
}

/// Tells a long queue that moves from one that does not: in the first, long waits keep ending.
#[derive(Clone, Copy, Default)]
pub(super) struct Patience(Option<(Instant, Duration)>);

impl Patience {
    pub fn wait_ended(&mut self, took: Duration, now: Instant) {
        if took * FACTOR >= self.limit(now) {
            self.0 = Some((now, took * FACTOR));
        }
    }

    /// It holds for as long as it is.
    pub fn limit(self, now: Instant) -> Duration {
        self.0.filter(|(set, limit)| now - *set < *limit).map_or(Duration::ZERO, |(_, limit)| limit)
    }
}
