//! Measures work that goes on after whoever asked for it has left.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use prometheus::{Counter, Registry, opts, register_counter_with_registry};

#[derive(Clone)]
pub struct WasteMeter(Counter);

/// Held by whoever waits for the work. Dropping it records that the caller has left.
pub struct Caller(Arc<OnceLock<Instant>>);

/// Goes with the work, and knows when its caller left.
pub struct TrackedWork {
    caller_left: Arc<OnceLock<Instant>>,
    wasted: Counter,
}

/// Held while the work runs.
pub struct Running(TrackedWork, Instant);

impl WasteMeter {
    pub fn new(by: &str, registry: &Registry) -> prometheus::Result<Self> {
        let options = opts!(
            "starvelab_wasted_work_seconds_total",
            "Time spent on work whose caller had already left."
        );
        register_counter_with_registry!(options.const_label("by", by), registry).map(Self)
    }

    pub fn track(&self) -> (Caller, TrackedWork) {
        let left = Arc::new(OnceLock::new());
        (Caller(left.clone()), TrackedWork { caller_left: left, wasted: self.0.clone() })
    }
}

impl TrackedWork {
    pub fn begin(self) -> Running {
        Running(self, Instant::now())
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.0.get_or_init(Instant::now);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let Self(tracked, began) = self;
        if let Some(left) = tracked.caller_left.get() {
            tracked.wasted.inc_by(left.max(began).elapsed().as_secs_f64());
        }
    }
}
