//! Exact clocks and tokio-metrics would cost several times what the rest of the layer does. So each
//! thread samples: all requests under light load, and about one a millisecond under heavy load. The
//! others are timed by the kernel's tick, which is right on average and off by a tick at most.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::platform::coarse_time;

const PERIOD: Duration = Duration::from_millis(16);
const SAMPLES_PER_PERIOD: u32 = 16;

#[derive(Clone, Copy)]
pub(crate) enum Started {
    Exactly(Instant),
    Roughly(Duration),
}

impl Started {
    #[inline]
    pub fn now() -> Self {
        thread_local! {
            static PERIOD_END: Cell<Duration> = const { Cell::new(Duration::ZERO) };
            static SAMPLES_LEFT: Cell<u32> = const { Cell::new(0) };
        }
        let now = coarse_time();
        if now >= PERIOD_END.get() {
            PERIOD_END.set(now + PERIOD);
            SAMPLES_LEFT.set(SAMPLES_PER_PERIOD);
        }
        let Some(left) = SAMPLES_LEFT.get().checked_sub(1) else {
            return Self::Roughly(now);
        };
        SAMPLES_LEFT.set(left);
        Self::Exactly(Instant::now())
    }

    #[inline]
    pub fn is_sampled(self) -> bool {
        matches!(self, Self::Exactly(_))
    }

    #[inline]
    pub fn elapsed(self) -> Duration {
        match self {
            Self::Exactly(started) => started.elapsed(),
            Self::Roughly(started) => coarse_time().saturating_sub(started),
        }
    }
}
