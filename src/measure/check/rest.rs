//! The two routes with no load, and the limits that follow from that.

pub const MAX_BYSTANDER_RATE: f64 = 40.0;
/// More than a busy machine adds to most requests.
pub const STALL_SECONDS: f64 = 0.025;
/// The route's own latency varies more, since it does real work.
const QUEUE_SECONDS: f64 = 0.1;

/// Each route's median latency, in seconds.
#[derive(Clone, Copy, Debug)]
pub struct Rest {
    pub route: f64,
    pub bystander: f64,
}

impl Rest {
    /// Watching must not itself be a load: at most a quarter of one thread.
    pub fn bystander_rate(&self) -> f64 {
        (0.25 / self.bystander).clamp(2.0, MAX_BYSTANDER_RATE).floor()
    }

    /// The latency above which the bystander is stalled.
    pub fn bystander_limit(&self) -> f64 {
        2.0 * self.bystander + STALL_SECONDS
    }

    /// The latency above which a request to the route has been in a queue.
    pub fn route_limit(&self) -> f64 {
        2.0 * self.route + QUEUE_SECONDS
    }

    pub fn timeout(&self) -> f64 {
        f64::max(2.0, 3.0 * self.route)
    }
}
