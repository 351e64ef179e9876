//! Estimates thread states on systems that do not show them. Stale workers are asleep if the
//! process uses no CPU; otherwise they share the CPU time that it uses.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::workers::Workers;
use crate::samples::{ActiveThread, Activity, CurrentWork};

/// The share of a core that a process may use with none of its stale workers running.
const BACKGROUND_CORES: f64 = 0.15;

#[derive(Default)]
pub(super) struct CpuEstimate {
    /// The key is a slot and its poll count (`true`), or a worker that is in no known poll.
    periods: HashMap<(usize, u64, bool), Period>,
    polls: u64,
}

#[derive(Clone, Copy)]
struct Period {
    asleep: bool,
    began: Instant,
    cpu: Duration,
}

impl CpuEstimate {
    pub fn sample(
        &mut self,
        workers: &Workers,
        current_work: &[CurrentWork],
        cores_used: f64,
        now: Instant,
        elapsed: Duration,
    ) -> Vec<ActiveThread> {
        let stale = workers.count_stale(Duration::ZERO);
        let in_polls =
            current_work.iter().filter(|work| work.pool == 0 && work.route.is_some()).take(stale);
        let mut candidates: Vec<_> =
            in_polls.map(|work| ((work.slot, work.polls, true), *work)).collect();
        candidates.extend(
            (candidates.len()..stale).map(|worker| ((worker, 0, false), CurrentWork::default())),
        );
        let in_pools = current_work.iter().filter(|work| work.pool != 0 && work.working);
        candidates.extend(in_pools.map(|work| ((work.slot, work.polls, true), *work)));

        // CPU time cannot be split between threads, so either all of them sleep or none does.
        let asleep = cores_used < BACKGROUND_CORES;
        let share = elapsed.mul_f64((cores_used / candidates.len().max(1) as f64).min(1.0));
        let polls = current_work.iter().map(|work| work.polls).sum();
        let polls_finish = std::mem::replace(&mut self.polls, polls) != polls;
        let before = std::mem::take(&mut self.periods);
        let to_sample = |(key, work): ((usize, u64, bool), CurrentWork)| {
            let (.., known_poll) = key;
            let continues = |period: &&Period| {
                period.asleep == asleep && (asleep || known_poll || !polls_finish)
            };
            let period = match before.get(&key).filter(continues) {
                Some(&period) => Period { cpu: period.cpu + share, ..period },
                None => Period { asleep, began: now, cpu: Duration::ZERO },
            };
            self.periods.insert(key, period);
            let activity = match asleep {
                true => Activity::Asleep { since_last_run: Duration::ZERO, detail: None },
                false => Activity::Running { cpu: period.cpu },
            };
            ActiveThread { work, lasted: now - period.began, activity }
        };
        candidates.into_iter().map(to_sample).collect()
    }
}
