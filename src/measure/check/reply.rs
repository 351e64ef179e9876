//! One request of a step, and how it ended.

use starvelab_load::Failure;

/// Times are seconds from the start of the step. Replies are kept in order of `due`.
#[derive(Clone, Copy, Debug)]
pub struct Reply {
    pub due: f64,
    pub latency: f64,
    /// Only the answer that the route gives at rest is a success.
    pub outcome: Result<(), Failure>,
}

impl Reply {
    pub fn ended_at(&self) -> f64 {
        self.due + self.latency
    }

    pub fn timed_out(&self) -> bool {
        self.outcome == Err(Failure::Timeout)
    }
}

pub fn share(replies: &[Reply], test: impl Fn(&Reply) -> bool) -> f64 {
    replies.iter().filter(|reply| test(reply)).count() as f64 / replies.len().max(1) as f64
}
