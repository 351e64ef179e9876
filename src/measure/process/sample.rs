//! What was seen of a server's threads and sockets, as plain data. Times are in seconds since the
//! recording began.

use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub cpu: Vec<CpuSample>,
    pub waits: Vec<WaitSample>,
    pub threads: Vec<ThreadTimes>,
}

/// Totals so far, summed over all threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct CpuSample {
    pub at: f64,
    pub running: f64,
    /// Ready to run, with no core to run on or no CPU quota left.
    pub waiting_for_core: f64,
}

#[derive(Clone, Debug, Default)]
pub struct WaitSample {
    pub at: f64,
    /// Sleeping threads, by the kernel function in which they sleep.
    pub sleepers: BTreeMap<String, usize>,
    /// `None` if the server listens on no TCP port.
    pub queues: Option<Queues>,
}

/// Connections that wait in the kernel for the server.
#[derive(Clone, Copy, Debug, Default)]
pub struct Queues {
    pub not_accepted: usize,
    /// Accepted, with bytes that the server has not read.
    pub not_read: usize,
}

/// One thread's totals.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThreadTimes {
    pub running: f64,
    pub waiting_for_core: f64,
    /// How often it was put on a core.
    pub wake_ups: u64,
}
