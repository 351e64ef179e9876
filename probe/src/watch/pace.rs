//! How long the sampler sleeps. Waking up is most of its cost, so it does that rarely while the
//! workers rest, and often only while short stalls must be counted.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{ClassifiedSample, LONG_STALL, jittered_gap};
use starvelab_inspect::{Kind, WorkerState};

/// The gap grows by these factors while workers only run, and while they only rest.
const RUNNING_FACTOR: f64 = 1.7;
const IDLE_FACTOR: f64 = 3.2;
/// How long the quicker paces last after their cause was last seen.
const STALLED_FOR: Duration = Duration::from_secs(2);
const RUNNING_FOR: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Pace {
    stalled_at: Option<Instant>,
    /// When each pool last had a long stall.
    long_stalls: HashMap<String, Instant>,
    ran_at: Option<Instant>,
}

impl Pace {
    pub fn is_idle(&self, now: Instant) -> bool {
        self.ran_at.is_none_or(|at| now - at >= RUNNING_FOR)
    }

    /// The time until the sample after this one.
    pub fn gap(&mut self, sample: &ClassifiedSample, pool_is_slow: bool) -> Duration {
        let now = sample.at;
        let stalls = sample.stalls.iter().filter(|stall| !stall.may_yield);
        let long = stalls.clone().filter(|stall| stall.lasted >= LONG_STALL);
        self.long_stalls.retain(|_, at| now - *at < STALLED_FOR);
        self.long_stalls.extend(long.map(|stall| (stall.pool.clone(), now)));
        // A long stall is a finding by itself, and is not missed at the slower pace.
        if pool_is_slow || stalls.clone().any(|stall| !self.long_stalls.contains_key(&stall.pool)) {
            self.stalled_at = Some(now);
        }
        if pool_is_slow || sample.workers.iter().any(|worker| worker.state != WorkerState::Parked) {
            self.ran_at = Some(now);
        }
        let factor = match self.stalled_at {
            Some(at) if now - at < STALLED_FOR => 1.0,
            _ if self.is_idle(now) => IDLE_FACTOR,
            _ => RUNNING_FACTOR,
        };
        // A block that is about to be long enough is looked at just then, as it may soon end.
        let blocks = sample.stalls.iter().filter(|stall| stall.kind == Kind::WorkerBlocked);
        let until_long = blocks.filter_map(|stall| LONG_STALL.checked_sub(stall.lasted));
        until_long.fold(jittered_gap().mul_f64(factor), Duration::min)
    }
}

#[cfg(test)]
mod tests {
    use starvelab_inspect::WorkerSample;

    use super::*;

    #[test]
    fn it_speeds_up_at_once_and_slows_down_later() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let mut gap = |millis, state| {
            let sample = ClassifiedSample {
                stalls: Vec::from_iter((state == WorkerState::Blocked).then(Default::default)),
                workers: vec![WorkerSample::new(0, "tokio", state)],
                ..ClassifiedSample::empty(start + Duration::from_millis(millis), Duration::ZERO)
            };
            pace.gap(&sample, false).as_millis()
        };
        assert!((44..100).contains(&gap(0, WorkerState::Parked)));
        assert!((23..45).contains(&gap(100, WorkerState::Running)));
        assert!(gap(200, WorkerState::Blocked) < 26);
        assert!(gap(2000, WorkerState::Parked) < 26);
        assert!(gap(2300, WorkerState::Parked) >= 44);
    }

    #[test]
    fn a_long_stall_needs_no_quick_pace_but_another_pools_short_ones_do() {
        let mut sample = ClassifiedSample::empty(Instant::now(), Duration::ZERO);
        sample.workers.push(WorkerSample::new(0, "tokio", WorkerState::Blocked));
        sample.stalls.push(Default::default());
        sample.stalls[0].lasted = LONG_STALL * 2;
        let mut pace = Pace::default();
        assert!((0..100).all(|_| (23..45).contains(&pace.gap(&sample, false).as_millis())));

        sample.stalls.push(Default::default());
        sample.stalls[1].pool = "other".into();
        assert!((0..100).all(|_| pace.gap(&sample, false).as_millis() < 26));
    }
}
