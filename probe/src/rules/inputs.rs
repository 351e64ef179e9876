use std::time::Duration;

use crate::samples::{CurrentWork, RuntimeSample, ThreadScan};

/// Scans all of the runtime's threads, and passes the result to its argument. It is costly.
pub(crate) type ScanThreads<'a> = dyn FnMut(&mut dyn FnMut(&ThreadScan)) + 'a;

/// What the rules are given with each sample.
pub(crate) struct Inputs<'a> {
    pub sample: &'a RuntimeSample,
    pub current_work: &'a [CurrentWork],
    /// How long the blocking pool's canary has been waiting.
    pub blocking_wait: Duration,
    pub scan: &'a mut ScanThreads<'a>,
}
