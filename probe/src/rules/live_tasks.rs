//! A note: live tasks keep growing, as when a timeout drops a `JoinHandle` and its task lives on.
//! Bursts come and go, so it looks at the fewest in each period.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use starvelab_inspect::Note;
use starvelab_inspect::wording::time;

use super::thresholds::{KEEP_TASKS_NOTE, MIN_TASK_GROWTH, RISING_PERIODS, TASK_PERIODS};

#[derive(Default)]
pub(super) struct LiveTasks([Periods; TASK_PERIODS.len()]);

/// The latest periods of one length. The last one is still open.
#[derive(Default)]
struct Periods {
    latest: VecDeque<Period>,
    growth: Option<Growth>,
}

#[derive(Clone, Copy)]
struct Period {
    began: Instant,
    /// The fewest tasks beyond one for each request in flight, and all tasks at that moment.
    fewest: (usize, usize),
}

struct Growth {
    first: Period,
    /// Until when it counts as going on, and the fewest tasks in its latest period.
    until: Instant,
    reached: usize,
}

impl LiveTasks {
    pub fn judge(&mut self, tasks: usize, in_flight: usize, now: Instant) -> Option<Note> {
        let fewest = (tasks.saturating_sub(in_flight), tasks);
        for (periods, length) in self.0.iter_mut().zip(TASK_PERIODS) {
            periods.record(fewest, length, now);
        }
        let Growth { first, until, .. } = self.0.iter().rev().find_map(|it| it.growth.as_ref())?;
        let summary = format!(
            "Live tasks {} growing: from {} to {tasks} in the last {}. More open connections would explain that. Otherwise tasks leak, as when a timeout drops a JoinHandle, which does not end its task.",
            if now <= *until { "keep" } else { "kept" },
            first.fewest.1,
            time(Duration::from_secs((now - first.began).as_secs())),
        );
        Some(Note::new("tasks-growing", summary))
    }
}

impl Periods {
    fn record(&mut self, fewest: (usize, usize), length: Duration, now: Instant) {
        if let Some(open) = self.latest.back_mut().filter(|open| now - open.began < length) {
            open.fewest = open.fewest.min(fewest);
        } else {
            self.latest.drain(..self.latest.len().saturating_sub(RISING_PERIODS + 1));
            if let Some((first, reached)) = rise(self.latest.make_contiguous()) {
                let first = self.growth.as_ref().map_or(first, |growth| growth.first);
                self.growth = Some(Growth { first, until: now + length * 2, reached });
            }
            self.latest.push_back(Period { began: now, fewest });
        }
        self.growth.take_if(|growth| {
            now > growth.until + KEEP_TASKS_NOTE
                || fewest.0 < growth.first.fewest.0.midpoint(growth.reached)
        });
    }
}

/// The first period and the last one's fewest tasks, if each had more than the one before.
fn rise(periods: &[Period]) -> Option<(Period, usize)> {
    let (first, last) = (*periods.first()?, periods.get(RISING_PERIODS)?.fewest.0);
    let rises = periods.is_sorted_by(|earlier, later| earlier.fewest.0 < later.fewest.0);
    (rises && last >= first.fewest.0 + MIN_TASK_GROWTH).then_some((first, last))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The note after `seconds`, if `load` gives the tasks and the requests at each second.
    fn note(seconds: usize, load: fn(usize) -> (usize, usize)) -> Option<String> {
        let (mut rule, start) = (LiveTasks::default(), Instant::now());
        let notes = (0..=seconds * 2).map(|half| {
            let (tasks, in_flight) = load(half / 2);
            rule.judge(tasks, in_flight, start + Duration::from_millis(500 * half as u64))
        });
        Some(notes.collect::<Vec<_>>().pop()??.summary)
    }

    #[test]
    fn a_quick_leak_and_a_slow_one_are_noted() {
        let quick = note(6, |second| (5 + 10 * second, 0)).unwrap();
        assert!(quick.starts_with("Live tasks keep growing: from 5 to 65"), "{quick}");
        assert!(note(400, |second| (second / 10 + second % 7 * 30, 0)).is_some());
    }

    #[test]
    fn a_step_bursts_or_more_requests_in_flight_are_not() {
        assert_eq!(note(8, |second| (if second < 3 { 5 } else { 500 }, 0)), None);
        assert_eq!(note(100, |second| (second % 3 * 200, 0)), None);
        assert_eq!(note(10, |second| (5 + 10 * second, 10 * second)), None);
    }

    #[test]
    fn the_note_ends_when_the_tasks_do_or_after_a_while() {
        assert_eq!(note(9, |second| (if second < 8 { 10 * second } else { 3 }, 0)), None);
        assert!(note(20, |second| (10 * second.min(8), 0)).unwrap().contains("kept growing"));
        assert_eq!(note(60, |second| (10 * second.min(8), 0)), None);
    }
}
