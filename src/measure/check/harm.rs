//! What the bystander suffered: the time for which it was stalled, and the requests that failed.

use std::collections::BTreeMap;
use std::ops::{Add, Range};

use starvelab_load::Failure;

use super::reply::Reply;

/// Harm for this share of the time is an outage, whatever its cause.
pub const SEVERE_SHARE: f64 = 0.25;
/// In one step, less than this is what any machine does now and then.
const NOTICEABLE_STALL_SECONDS: f64 = 0.12;
const NOTICEABLE_FAILURES: usize = 2;

/// Of one step, or of several added up. Times are in seconds.
#[derive(Clone, Debug, Default)]
pub struct Harm {
    pub watched: f64,
    pub stalled: f64,
    /// Separate stalls. Requests that wait at the same time belong to one.
    pub stalls: usize,
    /// A timeout is one only if later requests were answered meanwhile. Otherwise it is a stall.
    pub failures: BTreeMap<Failure, usize>,
    /// In rising order.
    latencies: Vec<f64>,
}

/// The stretches of time in which a new request took longer than `limit`.
pub fn stalled_times(replies: &[Reply], limit: f64) -> Vec<Range<f64>> {
    let mut stalls = Vec::new();
    let mut runs = replies.chunk_by(|a, b| (a.latency > limit) == (b.latency > limit)).peekable();
    while let Some(run) = runs.next() {
        let (first, last) = (run[0], run[run.len() - 1]);
        // If the next request overtakes a slow one, the server is not stalled any more.
        let next_answer = runs.peek().map_or(last.due + limit, |next| next[0].ended_at());
        stalls.extend((first.latency > limit).then(|| first.due..last.ended_at().min(next_answer)));
    }
    stalls
}

impl Harm {
    pub fn of(replies: &[Reply], limit: f64) -> Self {
        let mut harm = Self {
            watched: replies.last().map_or(0.0, |last| last.due + limit),
            stalled: stalled_times(replies, limit)
                .iter()
                .map(|time| time.end - time.start)
                .fold(0.0, f64::add),
            latencies: replies.iter().map(|reply| reply.latency).collect(),
            ..Self::default()
        };
        harm.latencies.sort_by(f64::total_cmp);
        let mut stalled_until = f64::MIN;
        for reply in replies {
            if reply.latency > limit {
                harm.stalls += usize::from(reply.due > stalled_until);
                stalled_until = stalled_until.max(reply.ended_at());
            }
            let overtakes = |later: &Reply| {
                later.outcome.is_ok()
                    && later.due > reply.due
                    && later.latency <= limit
                    && later.ended_at() < reply.ended_at()
            };
            if let Err(failure) = reply.outcome
                && (!reply.timed_out() || replies.iter().any(overtakes))
            {
                *harm.failures.entry(failure).or_default() += 1;
            }
        }
        harm
    }

    /// With a `budget` for the p99, stalls within it do not count.
    pub fn is_noticeable(&self, budget: Option<f64>) -> bool {
        let over_budget = budget.is_none_or(|budget| self.p99() > budget);
        (self.stalled >= NOTICEABLE_STALL_SECONDS && over_budget) || self.has_failures()
    }

    pub fn has_failures(&self) -> bool {
        self.failed() >= NOTICEABLE_FAILURES
    }

    pub fn failed(&self) -> usize {
        self.failures.values().sum()
    }

    pub fn stalled_share(&self) -> f64 {
        if self.watched > 0.0 { self.stalled / self.watched } else { 0.0 }
    }

    pub fn failed_share(&self) -> f64 {
        self.failed() as f64 / self.latencies.len().max(1) as f64
    }

    /// How likely a request was to be stalled or to fail.
    pub fn share(&self) -> f64 {
        f64::min(1.0, self.stalled_share() + self.failed_share())
    }

    /// For most of the time.
    pub fn is_lasting(&self) -> bool {
        self.share() >= 0.5
    }

    /// Stalls and failures.
    pub fn events(&self) -> usize {
        self.stalls + self.failed()
    }

    /// The mean time for which all was well between two events.
    pub fn seconds_between_events(&self) -> f64 {
        (self.watched - self.stalled).max(0.0) / self.events().max(1) as f64
    }

    pub fn p99(&self) -> f64 {
        self.latencies.get(self.latencies.len() * 99 / 100).copied().unwrap_or(0.0)
    }

    pub fn longest_wait(&self) -> f64 {
        self.latencies.last().copied().unwrap_or(0.0)
    }
}

impl<'a> std::iter::Sum<&'a Harm> for Harm {
    fn sum<I: Iterator<Item = &'a Harm>>(steps: I) -> Self {
        let mut sum = Self::default();
        for step in steps {
            sum.watched += step.watched;
            sum.stalled += step.stalled;
            sum.stalls += step.stalls;
            sum.latencies.extend(&step.latencies);
            for (failure, count) in &step.failures {
                *sum.failures.entry(*failure).or_default() += count;
            }
        }
        sum.latencies.sort_by(f64::total_cmp);
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Forty requests a second, for 4 s.
    fn harm(latency: impl Fn(usize, f64) -> f64) -> Harm {
        let reply = |number| {
            let due = number as f64 / 40.0;
            Reply { due, latency: latency(number, due), outcome: Ok(()) }
        };
        Harm::of(&Vec::from_iter((0..160).map(reply)), 0.03)
    }

    #[test]
    fn a_loop_that_blocks_for_300_ms_in_every_500_is_stalled_60_percent_of_the_time() {
        let harm = harm(|_, due| f64::max(0.001, 0.3 - due % 0.5));
        assert!((harm.stalled_share() - 0.6).abs() < 0.03, "{harm:?}");
        assert_eq!(harm.stalls, 8);
        assert!(harm.is_noticeable(None) && harm.is_noticeable(Some(0.1)));
        assert!(!harm.is_noticeable(Some(0.5)));
    }

    #[test]
    fn a_timeout_is_a_failure_if_others_were_answered_meanwhile() {
        let failed = |hangs: fn(u8) -> bool| {
            let reply = |number| {
                let (latency, outcome) =
                    if hangs(number) { (2.0, Err(Failure::Timeout)) } else { (0.001, Ok(())) };
                Reply { due: f64::from(number) / 40.0, latency, outcome }
            };
            Harm::of(&Vec::from_iter((0..100).map(reply)), 0.03).failed()
        };
        assert_eq!([failed(|number| number % 50 == 0), failed(|number| number >= 50)], [2, 0]);
    }

    #[test]
    fn a_slow_request_that_others_overtake_is_no_long_stall() {
        let harm = harm(|number, _| if number % 80 == 1 { 0.9 } else { 0.001 });
        assert!(!harm.is_noticeable(None), "{harm:?}");
    }
}
