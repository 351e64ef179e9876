use std::time::Duration;

use starvelab_inspect::steps::{ClassifiedSample, ThreadSample};

use crate::samples::{CurrentWork, RuntimeSample};

/// Reads all of the runtime's threads: the workers and the blocking pool. It is costly.
pub(crate) type ScanThreads<'a> = dyn FnMut() -> Vec<ThreadSample> + 'a;

/// What the rules are given with each sample.
pub(crate) struct Inputs<'a> {
    pub sample: &'a ClassifiedSample,
    /// The workers' threads, as far as they are known.
    pub threads: &'a [ThreadSample],
    pub runtime: &'a RuntimeSample,
    pub current_work: &'a [CurrentWork],
    /// How long the blocking pool's canary has been waiting.
    pub blocking_wait: Duration,
    pub scan: &'a mut ScanThreads<'a>,
}
