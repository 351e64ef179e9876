//! Runs one step: load on one URL, while the bystander is watched.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use http::StatusCode;
use tokio::time::{Instant, sleep_until};

use super::Check;
use super::endpoint::{Endpoint, MAX_REST_REQUESTS};
use super::process_tree::ProcessTree;
use super::reading::{End, Reply, Rest};
use super::search::{Plan, Purpose, Step};
use crate::measure::report::VariantResult;
use crate::measure::watch::Watcher;
use starvelab_common::figures::{number, round, seconds};
use starvelab_load::{Driver, Ended, Failure, Load, Progress, Schedule, slice_of};

const LAG_TICK: Duration = Duration::from_millis(25);
/// Half of what makes the bystander late: beyond it, the driver would be measuring itself.
const MAX_LAG: Duration = Duration::from_millis(50);
const MAX_LAGGING_SHARE: f64 = 0.25;

impl Check {
    pub(super) async fn trial(
        &self,
        plan: Plan,
        rest: Rest,
        earlier: &[VariantResult],
    ) -> anyhow::Result<(Step, VariantResult)> {
        let watched = self.bystander.on_new_connections();
        let loaded = if plan.purpose == Purpose::Control { &self.bystander } else { &self.route };
        let loaded = &mut loaded.clone();
        // A number that came again could be answered from a cache.
        let sent = earlier.iter().map(|step| step.loads[0].stats.scheduled);
        loaded.request.numbers_used = MAX_REST_REQUESTS as u64 + sent.sum::<u64>();
        let duration = Duration::from_secs_f64(plan.seconds);
        let looks = ((plan.seconds + rest.route) * rest.bystander_rate()).floor();
        let watch_for = Duration::from_secs_f64(looks / rest.bystander_rate());
        let slice = slice_of(duration.max(Duration::from_secs_f64(rest.timeout())));
        let load =
            driver("route", loaded, Schedule::steady(plan.rate, duration), rest.timeout(), slice);
        let watch = driver(
            "bystander",
            &watched,
            Schedule::steady(rest.bystander_rate(), watch_for),
            rest.timeout() - rest.route,
            slice,
        );

        let watcher = match &self.probe {
            Some(probe) => Some(Watcher::start(probe.clone(), &BTreeMap::new(), duration).await?),
            None => None,
        };
        let before = self.read_processes().await?;
        let start = Instant::now();
        let after = async {
            sleep_until(start + duration).await;
            self.read_processes().await
        };
        let kept_time = tokio::spawn(keeps_time(load.clone(), plan, start));
        let ((), (), after) = tokio::join!(load.run(start), watch.run(start), after);

        let mut variant = match watcher {
            Some(watcher) => watcher.finish().await,
            None => VariantResult::default(),
        };
        let route = replies(&load, loaded, false)?;
        let bystander = replies(&watch, &watched, true)?;
        if let (Some(before), Some(after)) = (before, after?) {
            variant.cpu_percent = Some(after.cpu_percent_since(&before));
            variant.peak_threads = before.threads.max(after.threads);
        }
        variant.name = name(plan);
        variant.duration_s = seconds(start.elapsed());
        variant.loads = vec![load.recorder.result(), watch.recorder.result()];

        let reading = rest.read(plan.rate, &route, &bystander);
        if let Some(served) = reading.capacity {
            // Answers that came after the load had ended would flatter so short a step.
            variant.loads[0].stats.goodput_per_s = Some(round(served));
        }
        let valid = kept_time.await? && variant.was_fully_loaded();
        Ok((
            Step { plan, valid, reading, recovered: true, cpu_percent: variant.cpu_percent },
            variant,
        ))
    }

    pub(super) async fn read_processes(&self) -> anyhow::Result<Option<ProcessTree>> {
        match self.pid {
            Some(pid) => ProcessTree::read(pid).await.map(Some),
            None => Ok(None),
        }
    }
}

fn name(plan: Plan) -> String {
    let purpose = match plan.purpose {
        Purpose::Climb => "",
        Purpose::Confirm => "confirm ",
        Purpose::Control => "control ",
    };
    format!("{purpose}{}/s", number(plan.rate))
}

fn driver(
    name: &str,
    endpoint: &Endpoint,
    schedule: Schedule,
    timeout: f64,
    slice: Duration,
) -> Arc<Driver> {
    let timeout = Duration::from_secs_f64(timeout);
    let load = Load {
        name: name.into(),
        request: endpoint.request.clone(),
        schedule,
        timeout,
        retry: None,
        follow: None,
    };
    let driver = Driver::new(load, endpoint.target.clone(), &[], slice);
    driver.recorder.start_log();
    driver
}

/// Fails on replies that are about the request or its sender, and not about the server's threads.
fn replies(driver: &Driver, endpoint: &Endpoint, is_watch: bool) -> anyhow::Result<Vec<Reply>> {
    let mut log = driver.recorder.take_log();
    log.sort_by_key(|ended| ended.due);
    if log.last().is_some_and(|ended| ended.outcome == Err(Failure::ConnectionRefused)) {
        bail!("{} stopped accepting connections under load: did it crash?", endpoint.shown);
    }
    let is_rejection = |status: StatusCode| match status.as_u16() {
        408 => false,
        // A route may shed load this way. For the bystander, it hides what there is to see.
        429 => is_watch,
        _ => status.is_client_error(),
    };
    let reply = |Ended { due, took, outcome }| {
        let end = match outcome {
            Ok(()) => End::Ok,
            Err(Failure::Timeout) => End::TimedOut,
            Err(Failure::Status(status)) if is_rejection(status) => {
                bail!(
                    "{} began to answer {status}, which says nothing about its threads",
                    endpoint.shown
                )
            }
            Err(_) => End::Failed,
        };
        Ok(Reply { due: due.as_secs_f64(), latency: took.as_secs_f64(), end })
    };
    log.into_iter().map(reply).collect()
}

/// Whether this process got to its timers on time, and had started the requests that were due.
async fn keeps_time(load: Arc<Driver>, plan: Plan, start: Instant) -> bool {
    let ticks = (plan.seconds / LAG_TICK.as_secs_f64()) as u32;
    let mut late = 0;
    for tick in 1..=ticks {
        let due = LAG_TICK * tick;
        sleep_until(start + due).await;
        let Progress { ok, failed, in_flight, .. } = load.recorder.progress();
        let overdue = plan.rate * due.saturating_sub(MAX_LAG).as_secs_f64();
        let is_behind = ((ok + failed + in_flight) as f64) < overdue;
        late += u32::from(is_behind || start.elapsed() > due + MAX_LAG);
    }
    f64::from(late) <= MAX_LAGGING_SHARE * f64::from(ticks)
}
