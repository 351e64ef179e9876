//! `/tasks`: every request and tracked future that is under way, grouped by where it waits.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use starvelab_inspect::steps::Await;
use starvelab_inspect::wording::count;
use starvelab_inspect::{Finding, Frame, Wait};
use tokio::time::sleep;

use crate::awaits::{Waiter, WaiterSample, in_turns};
use crate::requests::{RouteStats, Routes};
use crate::rules::waiting_for;

/// Futures are traced this many at a time, so that real work never queues behind many.
const BATCH: usize = 128;
/// A future that was woken may never be polled, as in a futurelock.
const BATCH_TIME: Duration = Duration::from_millis(100);
const TRACING_TIME: Duration = Duration::from_millis(500);
/// The first look at a part of the debug data can take this long.
const NAMING_TIME: Duration = Duration::from_secs(2);
const CHECK_EVERY: Duration = Duration::from_millis(1);
const MAX_GROUPS: usize = 200;

type PointAt = Option<fn(&Frame) -> bool>;

/// What is under way: the JSON of `/tasks`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tasks {
    /// How many requests and tracked futures there are.
    pub total: usize,
    /// The 200 largest groups, the largest first.
    pub groups: Vec<TaskGroup>,
    /// What is missing, and why.
    pub limits: Vec<String>,
}

/// The requests to one route, or the tracked futures of one name, that wait at one await with the
/// same callers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TaskGroup {
    /// All of this in one sentence.
    pub summary: String,
    /// The route's template, or the tracked name.
    pub route: String,
    /// Whether these are tracked futures, and not requests.
    pub tracked: bool,
    /// How many there are.
    pub count: usize,
    /// The age of the oldest. None for requests that are still in their first poll.
    pub oldest_ms: Option<u64>,
    /// The longest that one of them has been in its current wait.
    pub longest_wait_ms: Option<u64>,
    /// What they wait for. None if they are being polled, or were not traced.
    pub waits_on: Option<Wait>,
    /// The file of the await, as in a finding.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u32>,
    /// The service's own frames, from the await to its outermost caller.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Copy)]
enum State<'a> {
    Running,
    Untraced,
    Waiting(&'a Await),
}

pub(crate) async fn list(routes: &'static Routes, point_at: PointAt) -> Tasks {
    let asked = Instant::now();
    trace_all(routes, asked).await;
    let mut groups: Vec<_> =
        routes.with_tracked().flat_map(|stats| groups_of(stats, asked, point_at)).collect();
    groups.sort_by_key(|(group, _)| Reverse((group.count, group.oldest_ms)));

    let mut limits = Vec::new();
    let untraced: usize = groups.iter().map(|(_, untraced)| untraced).sum();
    if untraced > 0 {
        let why = match &routes.tracer {
            tracer if !tracer.has_stacks() => "stacks cannot be read here; /diagnosis says why",
            tracer if !tracer.may_trace() => {
                "none is woken while a worker is stalled or the CPU is short; see /diagnosis"
            }
            _ => "there was no time to trace them all. Ask again for more",
        };
        limits.push(format!("The await of {} is not known: {why}.", count(untraced, "future")));
    }
    if groups.len() > MAX_GROUPS {
        limits.push(format!("Only the largest {MAX_GROUPS} of {} groups are shown.", groups.len()));
    }
    limits.push("Only requests that pass the probe's layer, up to their response's headers, and futures given to track are listed.".into());
    Tasks {
        total: groups.iter().map(|(group, _)| group.count).sum(),
        groups: groups.into_iter().take(MAX_GROUPS).map(|(group, _)| group).collect(),
        limits,
    }
}

async fn trace_all(routes: &'static Routes, asked: Instant) {
    let untraced = |stats: &RouteStats| -> Vec<Arc<Waiter>> {
        let waiters = stats.waiters.sampled(|future| future.current_trace().is_none());
        waiters.into_iter().map(|(waiter, _)| waiter).collect()
    };
    let lists: Vec<_> = routes.with_tracked().map(untraced).filter(|it| !it.is_empty()).collect();
    let mut waiters = in_turns(&lists);
    let mut traced = Vec::new();
    while routes.tracer.may_trace() && asked.elapsed() < TRACING_TIME {
        let woken = waiters.by_ref().filter(|waiter| waiter.trace(&routes.tracer));
        let batch: Vec<_> = woken.take(BATCH).collect();
        if batch.is_empty() {
            break;
        }
        until(Instant::now() + BATCH_TIME, || !batch.iter().any(|it| it.awaits_its_trace())).await;
        traced.extend(batch);
    }
    let is_named = |future: WaiterSample| future.trace.is_none() || future.at().is_some();
    until(asked + NAMING_TIME, || traced.iter().rev().all(|it| is_named(it.sample()))).await;
}

async fn until(deadline: Instant, is_done: impl Fn() -> bool) {
    while !is_done() && Instant::now() < deadline {
        sleep(CHECK_EVERY).await;
    }
}

/// Each group, and how many in it were not traced.
fn groups_of(stats: &RouteStats, asked: Instant, point_at: PointAt) -> Vec<(TaskGroup, usize)> {
    let futures = stats.waiters.sampled(|_| true);
    // A request is listed from its first `Pending` on.
    let in_first_poll = (stats.totals().in_flight as usize).saturating_sub(futures.len());
    let mut places = HashMap::new();
    if in_first_poll > 0 {
        let group = TaskGroup { count: in_first_poll, ..TaskGroup::default() };
        places.insert((true, None), (State::Running, group));
    }
    let millis_since = |then: Instant| Some(then.elapsed().as_millis() as u64);
    for (_, future) in &futures {
        let trace = future.trace.as_ref().filter(|trace| trace.made >= asked || !trace.was_woken());
        let at = trace.and_then(|trace| trace.at()).filter(|_| !future.in_poll);
        let without_await = if future.in_poll { State::Running } else { State::Untraced };
        let state = at.map_or(without_await, |at| State::Waiting(at));
        let lines = |at: &Arc<Await>| Vec::from_iter(at.own_frames().map(|frame| frame.line));
        let key = (future.in_poll, at.map(|at| (at.place(), lines(at))));
        let (_, group) = places.entry(key).or_insert_with(|| (state, TaskGroup::default()));
        group.count += 1;
        group.oldest_ms = group.oldest_ms.max(millis_since(future.began));
        if !future.in_poll {
            group.longest_wait_ms = group.longest_wait_ms.max(millis_since(future.waiting_since));
        }
    }
    let described = |(state, group): (State, TaskGroup)| {
        let untraced = if matches!(state, State::Untraced) { group.count } else { 0 };
        (described(group, stats, state, point_at), untraced)
    };
    places.into_values().map(described).collect()
}

fn described(group: TaskGroup, stats: &RouteStats, state: State, point_at: PointAt) -> TaskGroup {
    let who = match stats.is_tracked {
        true => format!("{} named {}", count(group.count, "task"), stats.template),
        false => format!("{} to {}", count(group.count, "request"), stats.template),
    };
    // A finding knows how to choose its line.
    let mut place = Finding::default();
    place.headline = match state {
        State::Running => format!("{who}: being polled"),
        State::Untraced => format!("{who}: not traced"),
        State::Waiting(at) => {
            place.waits_on = Some(at.awaited.wait());
            place.frames = at.own_frames().cloned().collect();
            format!("{who}: waiting for {}", waiting_for(at.awaited))
        }
    };
    place.point_at(|_| true);
    point_at.into_iter().for_each(|wanted| place.point_at(wanted));
    let Finding { summary, waits_on, file, line, frames, .. } = place;
    let (route, tracked) = (stats.template.clone(), stats.is_tracked);
    TaskGroup { summary, route, tracked, waits_on, file, line, frames, ..group }
}
