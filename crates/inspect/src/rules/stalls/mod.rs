//! `worker-blocked` and `worker-busy`: one long stall of a worker, or many short ones.

mod losses;
mod place;
mod scattered;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use super::classified::{ClassifiedSample, Stall};
use super::detection::Detection;
use crate::diagnosis::Kind;
use crate::thresholds::{HISTORY, MIN_SAMPLES, MIN_SAMPLES_AT_PLACE, MIN_SHARE, RECENT, WINDOWS};
use losses::{forget_old, lost_to, within};
use place::{Place, PlaceHistory};
use scattered::{MinorPlace, Scattered};

/// Each pool is judged alone, since the idle threads of one are of no help to another.
#[derive(Default)]
pub struct Stalls(HashMap<String, PoolStalls>);

#[derive(Default)]
struct PoolStalls {
    places: HashMap<Place, PlaceHistory>,
    scattered: Scattered,
    /// The time lost in each recent sample that lost any.
    losses: VecDeque<(Instant, Duration)>,
}

impl Stalls {
    pub fn record(&mut self, sample: &ClassifiedSample) {
        let certain = sample.stalls.iter().filter(|stall| !stall.may_yield);
        for stall in certain.clone() {
            self.0.entry(stall.pool.clone()).or_default();
        }
        for (name, pool) in &mut self.0 {
            pool.record(certain.clone().filter(|stall| stall.pool == *name), sample);
        }
    }

    /// `block_in_place` on a full pool leaves a worker without a thread. Without stacks that
    /// looks like a blocked one, so `pool_is_full` ignores the stalls that have none.
    pub fn judge(&mut self, sample: &ClassifiedSample, pool_is_full: bool) -> Vec<Detection> {
        let judge = |(name, pool): (&String, &mut PoolStalls)| {
            let workers = sample.workers.iter().filter(|worker| worker.pool == *name).count();
            let mut detections = pool.judge(workers, sample, pool_is_full);
            detections.iter_mut().for_each(|detection| detection.key += name);
            detections
        };
        self.0.iter_mut().flat_map(judge).collect()
    }

    pub fn busy_stack_read_at(&self, route: Option<&'static str>) -> Option<Instant> {
        let place = Place { kind: Kind::WorkerBusy, route, line: None, wait: None };
        self.0.values().filter_map(|pool| pool.places.get(&place)?.stack_read_at).max()
    }
}

impl PoolStalls {
    fn record<'a>(&mut self, stalls: impl Iterator<Item = &'a Stall>, sample: &ClassifiedSample) {
        let now = sample.at;
        let mut by_place: HashMap<Place, Vec<&Stall>> = HashMap::new();
        for stall in stalls {
            by_place.entry(Place::of(stall)).or_default().push(stall);
        }
        if !by_place.is_empty() {
            let lost = by_place.values().map(|stalls| lost_to(stalls, sample)).sum();
            self.losses.push_back((now, lost));
        }
        for (place, stalls) in by_place {
            self.places
                .entry(place)
                .or_insert_with(|| PlaceHistory::new(stalls[0], now - sample.interval))
                .record(&stalls, sample);
        }
        forget_old(&mut self.losses, now);
        self.places.retain(|_, history| history.expire(now));
    }

    fn judge(
        &mut self,
        workers: usize,
        sample: &ClassifiedSample,
        pool_is_full: bool,
    ) -> Vec<Detection> {
        let now = sample.at;
        let adds_up = WINDOWS.iter().any(|&(window, least, share)| {
            let (samples, lost) = within(&self.losses, window, now);
            let enough = least.max(share * workers as f64);
            samples >= MIN_SAMPLES && lost.div_duration_f64(window) >= enough
        });
        let (_, all_lost) = within(&self.losses, HISTORY, now);

        let (mut detections, mut minor) = (Vec::new(), Vec::new());
        for (place, history) in &mut self.places {
            if pool_is_full && place.kind == Kind::WorkerBlocked && history.example.stack.is_none()
            {
                continue;
            }
            let (samples, lost) = within(&history.losses, HISTORY, now);
            let is_minor = lost.div_duration_f64(all_lost) < MIN_SHARE;
            let contributes = samples >= MIN_SAMPLES_AT_PLACE
                && !is_minor
                && within(&history.losses, RECENT, now).0 > 0;
            let stalled_long = history.long_stall_at.is_some_and(|at| now - at < RECENT);
            if stalled_long || (adds_up && contributes) {
                history.reported_at = Some(now);
                detections.push(history.detection(place, sample));
            } else if is_minor {
                minor.push(MinorPlace { place, history, lost });
            }
        }
        if adds_up && within(&self.losses, RECENT, now).0 > 0 {
            detections.extend(self.scattered.judge(&minor, all_lost, sample));
        }
        detections
    }
}
