//! Sorts each outcome into the whole run, its windows and its slice of the timeline.

use std::ops::Range;
use std::time::Duration;

use parking_lot::Mutex;

use super::tally::{SliceTally, Tally};
use super::{Failure, Load, LoadResult, Stats, TimeSlice};
use starvelab_common::figures::millis;

const SHORTEST_SLICE: Duration = Duration::from_millis(500);
/// How many slices a long schedule is cut into.
const SLICES: u32 = 240;

/// The time between two points on the timeline of a run that takes `duration`.
pub fn slice_of(duration: Duration) -> Duration {
    SHORTEST_SLICE.max(duration / SLICES)
}

/// A stretch of the run whose requests are also counted apart.
#[derive(Clone, Debug)]
pub struct Window {
    pub name: String,
    pub due: Range<Duration>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub ok: u64,
    pub failed: u64,
    pub in_flight: u64,
}

impl std::iter::Sum for Progress {
    fn sum<I: Iterator<Item = Self>>(loads: I) -> Self {
        loads.fold(Self::default(), |sum, load| Self {
            ok: sum.ok + load.ok,
            failed: sum.failed + load.failed,
            in_flight: sum.in_flight + load.in_flight,
        })
    }
}

pub struct Recorder {
    heading: LoadResult,
    /// From the first arrival to the end of the schedule.
    span: Range<Duration>,
    slice: Duration,
    counts: Mutex<Counts>,
}

struct Counts {
    arrived: u64,
    last_arrival: Duration,
    last_failed_attempt: Option<Duration>,
    whole: Tally,
    windows: Vec<(Window, Tally)>,
    slices: Vec<SliceTally>,
    log: Option<Vec<Ended>>,
}

/// One request that has ended.
#[derive(Clone, Copy, Debug)]
pub struct Ended {
    pub due: Duration,
    pub took: Duration,
    pub outcome: Result<(), Failure>,
}

impl Recorder {
    pub(super) fn new(load: &Load, windows: &[Window], slice: Duration) -> Self {
        let duration = load.schedule.duration();
        let windows = windows.iter().map(|window| (window.clone(), Tally::new())).collect();
        Self {
            heading: LoadResult {
                name: load.name.clone(),
                request: format!("{} {}", load.request.method, load.request.uri.path()),
                settings: load.settings(),
                timeout_ms: millis(load.timeout),
                ..LoadResult::default()
            },
            span: load.schedule.arrivals().next().unwrap_or_default()..duration,
            slice,
            counts: Mutex::new(Counts {
                arrived: 0,
                last_arrival: Duration::ZERO,
                last_failed_attempt: None,
                whole: Tally::new(),
                windows,
                slices: Vec::new(),
                log: None,
            }),
        }
    }

    pub(super) fn arrived(&self, due: Duration) {
        let mut counts = self.counts.lock();
        counts.arrived += 1;
        counts.last_arrival = due;
    }

    pub(super) fn attempt_sent(&self, at: Duration, is_retry: bool) {
        let slices = &mut self.counts.lock().slices;
        let slice = self.slice_at(at, slices);
        slice.attempts += 1;
        slice.retries += u64::from(is_retry);
    }

    pub(super) fn attempt_failed(&self, sent: Duration) {
        let last = &mut self.counts.lock().last_failed_attempt;
        *last = Some(sent).max(*last);
    }

    /// How long after `cause_ended` attempts went on failing, unless they did so to the end.
    pub fn recovery_after(&self, cause_ended: Duration) -> Option<Duration> {
        let Counts { last_arrival, last_failed_attempt, .. } = *self.counts.lock();
        let Some(last) = last_failed_attempt else {
            return Some(Duration::ZERO);
        };
        // A slow load has no arrival in its last slice, and a fast one may end on a lucky one.
        let recovered = last < last_arrival && last + slice_of(self.span.end) < self.span.end;
        recovered.then(|| last.saturating_sub(cause_ended))
    }

    pub(super) fn ended(
        &self,
        due: Duration,
        took: Duration,
        attempts: u64,
        outcome: Result<(), Failure>,
    ) {
        let counts = &mut *self.counts.lock();
        if let Some(log) = &mut counts.log {
            log.push(Ended { due, took, outcome });
        }
        self.slice_at(due + took, &mut counts.slices).add(took, outcome);
        let windows = counts.windows.iter_mut().filter(|(window, _)| window.due.contains(&due));
        for tally in windows.map(|(_, tally)| tally).chain([&mut counts.whole]) {
            tally.add(took, attempts, outcome);
        }
    }

    fn slice_at<'a>(&self, time: Duration, slices: &'a mut Vec<SliceTally>) -> &'a mut SliceTally {
        let index = time.div_duration_f64(self.slice) as usize;
        if slices.len() <= index {
            slices.resize_with(index + 1, SliceTally::new);
        }
        &mut slices[index]
    }

    /// From now on keeps each request too. Only for a short load, since memory grows with it.
    pub fn start_log(&self) {
        self.counts.lock().log = Some(Vec::new());
    }

    pub fn take_log(&self) -> Vec<Ended> {
        self.counts.lock().log.take().unwrap_or_default()
    }

    pub fn progress(&self) -> Progress {
        let Counts { arrived, whole, .. } = &*self.counts.lock();
        let failed = whole.latencies.count() - whole.ok;
        Progress { ok: whole.ok, failed, in_flight: arrived - whole.ok - failed - whole.not_sent }
    }

    /// The figures of a load that has not ended: its rates are over the time that it has run.
    pub fn stats_so_far(&self, elapsed: Duration) -> Stats {
        let ran = self.span.end.min(elapsed).saturating_sub(self.span.start);
        let Counts { arrived, whole, .. } = &*self.counts.lock();
        let offered_per_s = (!ran.is_zero()).then(|| *arrived as f64 / ran.as_secs_f64());
        Stats { scheduled: *arrived, offered_per_s, ..whole.stats(ran) }
    }

    /// The last slice of the timeline that is whole at `elapsed`.
    pub fn slice_before(&self, elapsed: Duration) -> TimeSlice {
        let number = elapsed.div_duration_f64(self.slice).max(1.0) as u32;
        match self.counts.lock().slices.get(number as usize - 1) {
            Some(tally) => tally.figures(number, self.slice),
            None => SliceTally::new().figures(number, self.slice),
        }
    }

    pub fn not_sent_because(&self) -> Option<&'static str> {
        self.counts.lock().whole.not_sent_because
    }

    /// The requests that have ended so far.
    pub fn result(&self) -> LoadResult {
        let counts = self.counts.lock();
        let in_window = |(window, tally): &(Window, Tally)| {
            let overlap = self
                .span
                .end
                .min(window.due.end)
                .saturating_sub(self.span.start.max(window.due.start));
            (window.name.clone(), tally.stats(overlap))
        };
        LoadResult {
            stats: counts.whole.stats(self.span.end - self.span.start),
            not_sent_because: counts.whole.not_sent_because.map(str::to_owned),
            windows: counts.windows.iter().map(in_window).collect(),
            timeline: (1..)
                .zip(&counts.slices)
                .map(|(n, tally)| tally.figures(n, self.slice))
                .collect(),
            ..self.heading.clone()
        }
    }
}
