//! The requests of one route: are they overdue, abandoned, or timing out, and at which await?

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::{Duration, Instant};

use starvelab_inspect::Kind;
use starvelab_inspect::steps::{Await, Awaited, Detection};
use starvelab_inspect::wording::{count, time};

use super::history::{MIN_OVERDUE_AGE, RouteHistory};
use super::patience::Moment;
use super::report::{Judged, Report, Reports, lost_wake_up};
use crate::awaits::{End, Trace, Waiter, WaiterSample};
use crate::requests::RouteStats;

/// A route that has never answered has no usual time, and what it calls may just be slow.
const FIRST_ANSWER: Duration = Duration::from_secs(5);
/// It gets this long if the runtime has a working thread for each of its requests.
const FIRST_OFFLOAD: Duration = Duration::from_secs(10);
const LONG_POLL: Duration = Duration::from_secs(120);
/// How long an overdue request may go without a trace before it is reported without a line.
const UNTRACED: Duration = Duration::from_secs(3);
const MIN_TIMEOUTS: usize = 3;

#[derive(Default)]
pub(super) struct StuckRequests {
    history: RouteHistory,
    /// Those that were overdue last time, or all of them if the route was failing. Oldest first.
    suspects: Vec<Arc<Waiter>>,
    /// Where the latest was when it was dropped.
    abandoned_at: Option<Arc<Trace>>,
    timeouts: Vec<Timeouts>,
    /// Rises each time that traced requests finish at once, and falls each time that they wait on.
    lost_wake_ups: i8,
    lost_wake_up: Option<(Instant, Duration)>,
}

/// Traced requests that timed out at one await, since the route last succeeded.
struct Timeouts {
    at: Arc<Await>,
    requests: usize,
    since: Instant,
    latest: Instant,
    took: Duration,
}

impl StuckRequests {
    /// `on_threads` counts the threads that work for the route, with or without all offloaded work.
    pub fn judge(
        &mut self,
        stats: &RouteStats,
        moment: Moment,
        on_threads: impl FnMut(bool) -> usize,
    ) -> Judged {
        self.history.update(stats.totals(), moment);
        self.review_suspects(moment);

        let is_failing = self.history.failing().is_some();
        let overdue_age = self.history.overdue_age(moment.now);
        let mut suspects = stats.waiters.sampled(|request| {
            !request.in_poll && (is_failing || moment.waited(request.began) >= overdue_age)
        });
        suspects.sort_by_key(|(_, request)| request.began);
        let untraced = suspects.iter().filter(|(_, request)| request.current_trace().is_none());
        let untraced = untraced.map(|(waiter, _)| Arc::clone(waiter)).collect();
        let requests: Vec<_>;
        (self.suspects, requests) = suspects.into_iter().unzip();

        let mut reports = Reports::default();
        self.report_overdue(&requests, moment, on_threads, &mut reports);
        self.report_abandoned(&requests, moment, &mut reports);
        self.report_timeouts(moment, &mut reports);
        let mut detections = reports.detections(Kind::RequestsStuck, &stats.template, moment.now);
        detections.extend(self.report_lost_wake_up(&stats.template, moment.now));
        Judged { detections, untraced }
    }

    /// Learns from what has become of the suspects.
    fn review_suspects(&mut self, moment: Moment) {
        let (mut waits_on, mut finished_after) = (false, None);
        for request in std::mem::take(&mut self.suspects).iter().map(|waiter| waiter.sample()) {
            let unpolled = moment.waited(request.waiting_since);
            match (request.end, request.trace) {
                (Some(End::FinishedWhenTraced), _) if unpolled >= MIN_OVERDUE_AGE => {
                    finished_after = Some(unpolled);
                }
                (Some(_), Some(trace)) if trace.timed_out() => {
                    self.count_timeout(&trace, request.began, moment.now);
                }
                (Some(End::Dropped), Some(trace)) => self.abandoned_at = Some(trace),
                (_, trace) => waits_on |= trace.is_some_and(|trace| !trace.was_woken()),
            }
        }
        // Among many traces, one will fall together with a real wake-up now and then.
        self.lost_wake_ups += i8::from(finished_after.is_some()) - i8::from(waits_on);
        self.lost_wake_ups = self.lost_wake_ups.clamp(-2, 1);
        if let (Some(unpolled), false, 1) = (finished_after, waits_on, self.lost_wake_ups) {
            self.lost_wake_up = Some((moment.now, unpolled));
        }
        if self.history.failing().is_none() || moment.has_other_fault() {
            (self.abandoned_at, self.timeouts) = Default::default();
        }
    }

    fn count_timeout(&mut self, trace: &Trace, began: Instant, now: Instant) {
        // A long poll may end with 408 when there is no event.
        let is_fault = !trace.is_long_poll()
            || self.history.failing().is_some_and(|failing| failing.server_errors > 0);
        let Some(at) = trace.at().filter(|_| is_fault) else { return };
        let (latest, took) = (now, now.saturating_duration_since(began));
        match self.timeouts.iter_mut().find(|known| known.at.place() == at.place()) {
            Some(known) => {
                (known.requests, known.latest, known.took) = (known.requests + 1, latest, took)
            }
            None => self.timeouts.push(Timeouts {
                at: Arc::clone(at),
                requests: 1,
                since: began,
                latest,
                took,
            }),
        }
    }

    fn report_overdue(
        &self,
        requests: &[WaiterSample],
        moment: Moment,
        mut on_threads: impl FnMut(bool) -> usize,
        reports: &mut Reports,
    ) {
        let (usual, has_answered) =
            (self.history.overdue_age(moment.now), self.history.p99().is_some());
        let any_traced = requests.iter().any(|request| request.at().is_some());
        let overdue_age = |request: &WaiterSample| match request.trace.as_ref().zip(request.at()) {
            Some((trace, _)) if trace.is_long_poll() => usual.max(LONG_POLL),
            Some((_, at)) if has_answered || at.awaited.is_capacity() => usual,
            Some(_) => usual.max(FIRST_ANSWER),
            None if any_traced => Duration::MAX,
            None if moment.has_stacks => usual + UNTRACED,
            None => usual,
        };
        let overdue = requests.iter().filter(|request| {
            moment.waited(request.began) >= overdue_age(request)
                && !is_transferring(request, moment)
        });
        overdue.for_each(|request| reports.add_waiter(request.at(), request.began, moment.now));

        // A request whose work is on another thread is being worked on.
        reports.0.retain(|report| {
            let may_be_offloaded = !has_answered && moment.now - report.since < FIRST_OFFLOAD;
            report.at.as_ref().is_some_and(|at| !at.awaited.may_be_a_thread())
                || report.waiters > on_threads(may_be_offloaded)
        });
        for report in &mut reports.0 {
            report.evidence.push(format!(
                "Of {} in flight, at least {} began over {} ago, the oldest {} ago.",
                count(self.history.in_flight().max(report.waiters), "request"),
                report.waiters,
                time(usual),
                time(moment.now - report.since),
            ));
            report.evidence.push(match has_answered {
                true => "That wait is several times the route's usual p99 latency.".to_owned(),
                false => "The route has no successful response to compare with. If it is meant to wait, pass it to the probe's long_lived_route option.".into(),
            });
        }
    }

    fn report_abandoned(&self, requests: &[WaiterSample], moment: Moment, reports: &mut Reports) {
        let Some((since, clients)) = self.history.abandoned(moment) else { return };
        let traces = requests.iter().filter_map(|request| request.trace.as_ref());
        let trace = traces.chain(&self.abandoned_at).find(|trace| trace.at().is_some());
        let report: &mut Report = match trace {
            _ if !reports.0.is_empty() => &mut reports.0[0],
            Some(trace) if trace.is_long_poll() => return,
            None if moment.has_stacks && moment.waited(since) < MIN_OVERDUE_AGE + UNTRACED => {
                return;
            }
            _ => reports.for_await(trace.and_then(|trace| trace.at()), since),
        };
        report
            .evidence
            .push(format!("{clients} clients have given up since the route last answered."));
    }

    fn report_timeouts(&mut self, moment: Moment, reports: &mut Reports) {
        let Some(failing) = self.history.failing() else { return };
        self.timeouts.sort_by_key(|timeouts| Reverse(timeouts.requests));
        let Some(timeouts) = self.timeouts.first().filter(|timeouts| {
            timeouts.requests >= MIN_TIMEOUTS
                && timeouts.latest - timeouts.since >= MIN_OVERDUE_AGE
                && moment.now - timeouts.latest < MIN_OVERDUE_AGE + timeouts.took
        }) else {
            return;
        };
        let report = reports.for_await(Some(&timeouts.at), timeouts.since);
        report.times_out = report.evidence.is_empty();
        report.waited += timeouts.took * timeouts.requests as u32;
        report.evidence.push(format!(
            "The last {} to this route all failed. {} were seen to wait here until a timer woke them.",
            count(timeouts.requests.max(failing.requests as usize), "request"),
            timeouts.requests,
        ));
    }

    fn report_lost_wake_up(&self, route: &str, now: Instant) -> Option<Detection> {
        let (seen, unpolled) =
            self.lost_wake_up.filter(|(seen, _)| now - *seen < MIN_OVERDUE_AGE)?;
        Some(lost_wake_up(route, seen, unpolled))
    }
}

/// As in a slow upload, its socket keeps waking it.
pub(super) fn is_transferring(request: &WaiterSample, moment: Moment) -> bool {
    request.trace.as_ref().is_some_and(|trace| {
        let has_moved_on = trace.was_woken() && !trace.timed_out();
        let quiet_since = if has_moved_on {
            request.waiting_since
        } else {
            trace.since().min(request.waiting_since)
        };
        trace.at().is_some_and(|at| at.awaited == Awaited::Socket)
            && moment.waited(quiet_since) < MIN_OVERDUE_AGE
    })
}
