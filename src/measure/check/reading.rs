//! What one step of load showed, read from its replies.

use serde::Serialize;

pub const MAX_BYSTANDER_RATE: f64 = 20.0;
/// Well above what a busy machine adds to a request, and well below what a queue does.
const NOTICEABLE_DELAY: f64 = 0.1;
/// The bystander is hurt when this share of its requests is late, for [`HURT_SECONDS`] on end.
const HURT_SHARE: f64 = 0.6;
const HURT_SECONDS: f64 = 1.0;
/// No reply to anyone for this long looks like a pause of the whole process.
const SILENCE_SECONDS: f64 = 0.5;
/// The route is not keeping up when this share of its requests fails.
const FAILING_SHARE: f64 = 0.01;

/// Each route's median latency with no load, in seconds.
#[derive(Clone, Copy, Debug)]
pub struct Rest {
    pub route: f64,
    pub bystander: f64,
}

/// One request, in seconds from the start of its step. Replies are kept in order of `due`.
#[derive(Clone, Copy, Debug)]
pub struct Reply {
    pub due: f64,
    pub latency: f64,
    pub end: End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Ok,
    /// An error status, or a broken connection.
    Failed,
    TimedOut,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Reading {
    pub bystander_hurt: bool,
    /// The loaded route queued or failed its own requests.
    pub route_slow: bool,
    /// Requests a second that the route served, if that was fewer than it was sent.
    pub capacity: Option<f64>,
    /// Requests that the server may still hold.
    pub unanswered: usize,
    pub fell_silent: bool,
}

impl Rest {
    /// Watching must not itself be a load: at most a quarter of one thread.
    pub fn bystander_rate(&self) -> f64 {
        (0.25 / self.bystander).clamp(2.0, MAX_BYSTANDER_RATE).floor()
    }

    /// The latency above which the bystander is late.
    pub fn bystander_limit(&self) -> f64 {
        2.0 * self.bystander + NOTICEABLE_DELAY
    }

    pub fn timeout(&self) -> f64 {
        f64::max(2.0, 3.0 * self.route)
    }

    /// How long a request holds its thread. The bystander shows what the way there and back takes.
    pub fn hold(&self) -> f64 {
        self.route - self.bystander.min(self.route / 4.0)
    }

    pub fn read(&self, rate: f64, route: &[Reply], bystander: &[Reply]) -> Reading {
        let window = (HURT_SECONDS * self.bystander_rate()) as usize;
        let is_late =
            |reply: &Reply| reply.end != End::Ok || reply.latency > self.bystander_limit();
        let is_queued = |reply: &Reply| reply.latency > 2.0 * self.route + NOTICEABLE_DELAY;
        // A queue takes time to build, so only the second half counts.
        let settled = &route[route.len() / 2..];
        Reading {
            bystander_hurt: bystander
                .windows(window)
                .any(|second| share(second, is_late) >= HURT_SHARE),
            route_slow: share(settled, is_queued) > 0.5
                || share(settled, |reply| reply.end != End::Ok) > FAILING_SHARE,
            capacity: self.throughput(route).filter(|served| *served < 0.9 * rate),
            unanswered: route.iter().filter(|reply| reply.end == End::TimedOut).count(),
            fell_silent: longest_silence(route, bystander) >= SILENCE_SECONDS,
        }
    }

    /// A full pool answers in waves, one latency apart, so this counts whole waves. It stops at the
    /// first timeout, after which the server may be working for clients that have left.
    fn throughput(&self, route: &[Reply]) -> Option<f64> {
        let served = || {
            route.iter().filter(|reply| reply.end == End::Ok).map(|reply| reply.due + reply.latency)
        };
        let horizon = served().reduce(f64::max).unwrap_or(f64::MAX).min(self.timeout());
        let waves = (horizon / self.route + 0.05).floor() - 1.0;
        let before_next_wave = (waves + 0.95) * self.route;
        let count = served().filter(|at| *at < before_next_wave).count();
        (waves >= 1.0).then(|| count as f64 / (waves * self.route))
    }
}

/// The longest time without a reply to anyone, while the load lasted.
fn longest_silence(route: &[Reply], bystander: &[Reply]) -> f64 {
    let load_end = route.last().map_or(0.0, |reply| reply.due);
    let answered = route.iter().chain(bystander).filter(|reply| reply.end != End::TimedOut);
    let mut moments: Vec<f64> = answered
        .map(|reply| load_end.min(reply.due + reply.latency))
        .chain([0.0, load_end])
        .collect();
    moments.sort_by(f64::total_cmp);
    moments.array_windows().map(|[earlier, later]| later - earlier).fold(0.0, f64::max)
}

fn share(replies: &[Reply], test: impl Fn(&Reply) -> bool) -> f64 {
    replies.iter().filter(|reply| test(reply)).count() as f64 / replies.len() as f64
}
