use std::time::Duration;

/// What the whole process has used.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub cpu: Duration,
    pub voluntary_switches: u64,
    pub involuntary_switches: u64,
}

pub(crate) struct ThreadStatus {
    /// The thread's name without digits, which the threads of one pool share.
    pub base_name: String,
    /// On a CPU or waiting for one, as opposed to asleep.
    pub runnable: bool,
}
