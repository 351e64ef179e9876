//! Tracked futures: does one wait for a lock, a permit or room, and get nowhere?

use std::sync::Arc;
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{Await, Awaited};
use starvelab_inspect::wording::{count, time};
use starvelab_inspect::{Frame, Kind};

use super::patience::{Moment, Patience};
use super::report::{Judged, Reports};
use crate::awaits::{Trace, WaiterSample};
use crate::requests::RouteStats;

/// A future is traced once it has gone unpolled for this long.
const TRACE_AFTER: Duration = Duration::from_millis(500);
/// One that keeps being polled may only share its task with a busy one, so it is traced this often.
const TRACE_EVERY: Duration = Duration::from_secs(5);
/// From the trace on.
const STUCK_AFTER: Duration = Duration::from_secs(4);
/// How many lines after its lock a shared receiver may be read.
const SHARED_RECEIVER_LINES: u32 = 5;

/// The queues at all tracked awaits, since futures of different names may stand in the same one.
#[derive(Default)]
pub(super) struct StuckTasks {
    /// The waits for a lock, a permit or room that were going on last time.
    queued: Vec<Arc<Trace>>,
    moving: Vec<(Arc<Await>, Patience)>,
    /// The awaits at which futures waited for a message, last time and this.
    receivers: [Vec<Arc<Await>>; 2],
}

impl StuckTasks {
    /// Notes which queues have moved. Call it once before the names are judged.
    pub fn review(&mut self, now: Instant) {
        self.receivers = [std::mem::take(&mut self.receivers[1]), Vec::new()];
        self.moving.retain(|(_, patience)| !patience.limit(now).is_zero());
        for trace in std::mem::take(&mut self.queued) {
            let Some(at) = trace.at().filter(|_| trace.was_woken() && !trace.timed_out()) else {
                continue;
            };
            let known = self.moving.iter().position(|(known, _)| known.place() == at.place());
            let index = known.unwrap_or_else(|| {
                self.moving.push((Arc::clone(at), Patience::default()));
                self.moving.len() - 1
            });
            self.moving[index].1.wait_ended(now.saturating_duration_since(trace.since()), now);
        }
    }

    pub fn judge(&mut self, stats: &RouteStats, moment: Moment) -> Judged {
        let mut tasks = stats.waiters.sampled(|task| !task.in_poll && self.needs_a_look(task));
        tasks.sort_by_key(|(_, task)| task.waiting_since);
        let (mut reports, mut untraced) = (Reports::default(), Vec::new());
        for (waiter, task) in tasks {
            let wait = task.trace.as_ref().filter(|_| is_queued(&task));
            if let Some((trace, at)) = wait.zip(task.at()) {
                self.queued.push(Arc::clone(trace));
                if self.is_stuck(at, moment.waited(trace.since()), moment.now) {
                    reports.add_waiter(Some(at), trace.since(), moment.now);
                }
            }
            let last_traced = task.trace.as_ref().map_or(task.began, |trace| trace.made);
            if task.current_trace().is_none()
                && (wait.is_some()
                    || moment.waited(task.waiting_since) >= TRACE_AFTER
                    || moment.waited(last_traced) >= TRACE_EVERY)
            {
                untraced.push(waiter);
            }
        }
        for report in &mut reports.0 {
            report.evidence.push(format!(
                "{} of this name made no progress, the first of them for at least {}.",
                count(report.waiters, "tracked future"),
                time(moment.now - report.since),
            ));
            report.evidence.push("No tracked future that waited nearly as long has lately got past this await. If this one is meant to wait, pass its name to the probe's long_lived_route option.".into());
        }
        Judged {
            detections: reports.detections(Kind::TasksStuck, &stats.template, moment.now),
            untraced,
        }
    }

    /// One that is at rest needs none until it is woken.
    fn needs_a_look(&mut self, task: &WaiterSample) -> bool {
        let Some(at) = task.current_trace().and_then(|trace| trace.at()) else { return true };
        let receivers = &mut self.receivers[1];
        if at.awaited == Awaited::Message && !receivers.iter().any(|known| Arc::ptr_eq(known, at)) {
            receivers.push(Arc::clone(at));
        }
        at.awaited.is_capacity()
    }

    fn is_stuck(&self, at: &Await, waited: Duration, now: Instant) -> bool {
        let moving = self.moving.iter().find(|(known, _)| known.place() == at.place());
        waited >= STUCK_AFTER.max(moving.map_or(Duration::ZERO, |(_, it)| it.limit(now)))
            && !self.receivers.iter().flatten().any(|receiver| shares_a_receiver(at, receiver))
    }
}

/// It waits for capacity, or has just timed out doing so and may be trying again.
fn is_queued(task: &WaiterSample) -> bool {
    task.trace.as_ref().is_some_and(|trace| {
        trace.at().is_some_and(|at| at.awaited.is_capacity())
            && (!trace.was_woken() || (trace.timed_out() && task.polls_since_trace <= 1))
    })
}

/// Of idle workers that share `receiver.lock().await.recv().await`, all but one wait for the lock.
fn shares_a_receiver(lock: &Await, receiver: &Await) -> bool {
    let (Some((file, Some(locks))), Some((same_file, Some(receives)))) =
        (lock.stack.line(), receiver.stack.line())
    else {
        return false;
    };
    let same_calls = |(a, b): (&Frame, &Frame)| a.function == b.function;
    lock.awaited == Awaited::Lock
        && lock.own_frames().zip(receiver.own_frames()).all(same_calls)
        && file == same_file
        && (locks..=locks + SHARED_RECEIVER_LINES).contains(&receives)
}
