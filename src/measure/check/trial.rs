//! Sends the load of one step, while it watches the bystander and the server's process.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use futures_util::future::try_join_all;
use http::StatusCode;
use starvelab_common::figures::{number, round, seconds};
use starvelab_load::{Driver, Ended, Failure, Load, Schedule, Stage, slice_of};
use tokio::time::{Instant, sleep, sleep_until};

use super::activity::{Activity, cores_used};
use super::driver_lag::DriverLag;
use super::endpoint::{Endpoint, on_new_connections};
use super::harm::{Harm, stalled_times};
use super::reply::Reply;
use super::rest::Rest;
use super::route_reading::RouteReading;
use super::server_process::ServerProcess;
use super::step::{Plan, Purpose, Recovery, Step};
use crate::measure::process::{ProcessTree, Recorder, Recording};
use crate::measure::report::{VariantResult, headroom};
use crate::measure::watch::{Observer, Watcher};

const WATCH_AT_REST: Duration = Duration::from_secs(1);

pub struct Trials {
    pub route: Endpoint,
    pub bystander: Endpoint,
    pub rest: Rest,
    pub process: Option<ServerProcess>,
    pub observer: Option<Observer>,
    /// The server's threads with no load.
    pub at_rest: Option<Recording>,
    /// From the latest step without stalls: an overloaded server also spends CPU on requests that
    /// it never answers.
    pub cpu_seconds_a_request: Option<f64>,
}

impl Trials {
    /// Watches the bystander and the server's threads with no load, as a step does.
    pub async fn watch_at_rest(&mut self) -> anyhow::Result<Harm> {
        let watch = self.bystander_driver(WATCH_AT_REST.as_secs_f64(), slice_of(Duration::ZERO));
        let tree = self.read_processes().await?;
        let start = Instant::now();
        let recorder = self.record(tree.as_ref(), WATCH_AT_REST, || true);
        let lag = DriverLag::watch(watch.clone(), 0.0, WATCH_AT_REST, start);
        let (lag, ()) = tokio::join!(lag, watch.run(start));
        self.at_rest = finish(recorder).await;
        Ok(Harm::of(&replies(&watch, &self.bystander, true, &lag)?, self.rest.bystander_limit()))
    }

    pub async fn run(&mut self, plan: Plan) -> anyhow::Result<(Step, VariantResult)> {
        let (rest, duration) = (self.rest, Duration::from_secs_f64(plan.seconds));
        let slice = slice_of(duration.max(Duration::from_secs_f64(rest.timeout())));
        let watch = self.bystander_driver(plan.seconds + rest.route, slice);
        let loaded =
            if plan.purpose == Purpose::Control { &mut self.bystander } else { &mut self.route };
        let schedule = Schedule::steady(plan.rate, duration);
        let request = loaded.next_requests(schedule.total());
        let timeout = Duration::from_secs_f64(rest.timeout());
        let load =
            Load { name: "route".into(), request, schedule, timeout, retry: None, follow: None };
        let (load, loaded) = (driver(load, loaded, slice), loaded.clone());

        let watcher = match &self.observer {
            Some(observer) => {
                Some(Watcher::start(observer.clone(), &BTreeMap::new(), duration).await?)
            }
            None => None,
        };
        let before = self.read_processes().await?;
        let start = Instant::now();
        let watching = watch.clone();
        let recorder = self
            .record(before.as_ref(), duration, move || watching.recorder.progress().in_flight > 1);
        let lag = tokio::spawn(DriverLag::watch(load.clone(), plan.rate, duration, start));
        let at_the_end = async {
            sleep_until(start + duration).await;
            self.read_processes().await
        };
        let ((), (), after) = tokio::join!(load.run(start), watch.run(start), at_the_end);

        let mut variant = match watcher {
            Some(watcher) => watcher.finish().await,
            None => VariantResult::default(),
        };
        let lag = lag.await?;
        let route = replies(&load, &loaded, false, &lag)?;
        let bystander = replies(&watch, &self.bystander, true, &lag)?;
        let is_named = self.process.as_ref().is_some_and(|process| process.is_named);
        if let (Some(before), Some(after), true) = (before, after?, is_named) {
            variant.cpu_percent = Some(after.cpu_percent_since(&before));
            variant.peak_threads = before.threads.max(after.threads);
        }
        variant.name = name(plan);
        variant.duration_s = seconds(start.elapsed());
        variant.loads = vec![load.result(), watch.result()];
        // Its schedule has a stage for each request, which nobody wants to read.
        variant.loads[1].settings = format!(
            "{}/s at uneven times, each on a new connection; timeout {} ms",
            number(rest.bystander_rate()),
            number(variant.loads[1].timeout_ms)
        );

        let route = RouteReading::of(rest, plan.rate, &route, &bystander);
        if let Some(served) = route.capacity {
            // Answers that came after the load had ended would flatter so short a step.
            variant.loads[0].stats.goodput_per_s = Some(round(served));
        } else if plan.purpose != Purpose::Control && !route.route_slow {
            variant.headroom = headroom::measure(&variant, &variant.loads[..1]);
        }
        let stalls = stalled_times(&bystander, rest.bystander_limit());
        let recording = finish(recorder).await;
        let activity =
            recording.and_then(|recording| self.activity(&recording, plan, &route, &stalls));
        let step = Step {
            plan,
            valid: lag.kept_time() && variant.was_fully_loaded(),
            harm: Harm::of(&bystander, rest.bystander_limit()),
            recovery: Recovery::Recovered,
            activity,
            route,
        };
        Ok((step, variant))
    }

    fn activity(
        &mut self,
        recording: &Recording,
        plan: Plan,
        route: &RouteReading,
        stalls: &[Range<f64>],
    ) -> Option<Activity> {
        let at_rest = self.at_rest.as_ref()?;
        let cost = cores_used(recording, at_rest)? / route.capacity.unwrap_or(plan.rate).max(1.0);
        if plan.purpose != Purpose::Control && stalls.is_empty() && !route.route_slow {
            self.cpu_seconds_a_request = Some(cost);
        }
        // Far more than overload explains means that some requests cost more than those did.
        let calm = self.cpu_seconds_a_request.filter(|calm| (*calm..5.0 * calm).contains(&cost));
        Activity::of(recording, at_rest, stalls, calm.unwrap_or(cost))
    }

    /// Sends `burst` requests to the route at once. Gives the seconds from then until a bystander
    /// that came just after them was answered.
    pub async fn delay_after(&mut self, burst: usize) -> Option<f64> {
        let start = Instant::now();
        let requests = try_join_all(Vec::from_iter((0..burst).map(|_| self.route.once())));
        let bystander = async {
            // For the burst to be read first.
            sleep(Duration::from_millis(1) + Duration::from_micros(200) * burst as u32).await;
            self.bystander.once().await.map(|_| start.elapsed().as_secs_f64())
        };
        let (_, answered_after) = tokio::try_join!(requests, bystander).ok()?;
        Some(f64::max(0.0, answered_after - self.rest.bystander))
    }

    /// Its requests come at uneven times, so as not to fall in step with the load.
    fn bystander_driver(&mut self, seconds: f64, slice: Duration) -> Arc<Driver> {
        let rate = self.rest.bystander_rate();
        let one_request = |share: f64| {
            let duration = Duration::from_secs_f64(share / rate);
            Stage { rate: 1.0 / duration.as_secs_f64(), duration }
        };
        let pairs = (0..(seconds * rate / 2.0).ceil() as usize).map(|_| fastrand::f64() - 0.5);
        let schedule =
            Schedule(pairs.flat_map(|shift| [1.0 + shift, 1.0 - shift].map(one_request)).collect());
        let request = on_new_connections(self.bystander.next_requests(schedule.total()));
        let timeout = Duration::from_secs_f64(self.rest.timeout() - self.rest.route);
        let load = Load {
            name: "bystander".into(),
            request,
            schedule,
            timeout,
            retry: None,
            follow: None,
        };
        driver(load, &self.bystander, slice)
    }

    async fn read_processes(&self) -> anyhow::Result<Option<ProcessTree>> {
        match &self.process {
            Some(process) if process.is_named => ProcessTree::read(process.pid).await.map(Some),
            Some(process) => Ok(ProcessTree::read(process.pid).await.ok()),
            None => Ok(None),
        }
    }

    fn record(
        &self,
        tree: Option<&ProcessTree>,
        duration: Duration,
        is_stalled: impl Fn() -> bool + Send + 'static,
    ) -> Option<Recorder> {
        let ports = self.process.as_ref()?.ports.clone();
        Some(Recorder::start(tree?.pids(), ports, duration, is_stalled))
    }
}

async fn finish(recorder: Option<Recorder>) -> Option<Recording> {
    recorder?.finish().await
}

fn name(plan: Plan) -> String {
    let purpose = match plan.purpose {
        Purpose::Climb => "",
        Purpose::Confirm => "confirm ",
        Purpose::Control => "control ",
    };
    format!("{purpose}{}/s", number(plan.rate))
}

fn driver(load: Load, endpoint: &Endpoint, slice: Duration) -> Arc<Driver> {
    let driver = Driver::expecting(endpoint.usual.clone(), load, endpoint.target.clone(), slice);
    driver.recorder.start_log();
    driver
}

/// Fails on replies that are about the request or its sender, and not about the server's threads.
fn replies(
    driver: &Driver,
    endpoint: &Endpoint,
    is_watch: bool,
    lag: &DriverLag,
) -> anyhow::Result<Vec<Reply>> {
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
    let reply = |Ended { due, took, outcome }| match outcome {
        Err(Failure::Status(status)) if is_rejection(status) => {
            bail!(
                "{} began to answer {status}, which says nothing about its threads",
                endpoint.shown
            )
        }
        _ => {
            Ok(lag.correct(Reply { due: due.as_secs_f64(), latency: took.as_secs_f64(), outcome }))
        }
    };
    log.into_iter().map(reply).collect()
}
