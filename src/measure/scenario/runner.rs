//! Runs each variant of a scenario: its loads, its events and a watcher, side by side.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::future::join_all;
use humantime::format_duration;
use tokio::time::{Instant, interval, sleep, sleep_until};

use super::expect::Expectation;
use super::{Action, Event, Scenario, Variant};
use crate::measure::lab_process::LabProcess;
use crate::measure::report::{EventResult, ScenarioResult, VariantResult};
use crate::measure::watch::{ProbeClient, Watcher};
use starvelab_common::figures::seconds;
use starvelab_load::{By, Driver, LoadResult, Progress, Receiver, Target};

const PROGRESS_EVERY: Duration = Duration::from_millis(100);

/// A running server, and its probe if it has one.
#[derive(Clone)]
pub struct Subject {
    pub target: Target,
    /// What goes before each load's path.
    pub base_path: String,
    pub probe: Option<ProbeClient>,
}

/// Whoever shows a run's progress.
pub trait Observer {
    fn started(&mut self, variant: &Variant);
    fn progressed(&mut self, elapsed: Duration, progress: Progress);
    fn finished(&mut self, result: &VariantResult);
}

pub async fn run(
    scenario: &Scenario,
    elsewhere: Option<&Subject>,
    observer: &mut impl Observer,
) -> anyhow::Result<ScenarioResult> {
    if let Some(elsewhere) = elsewhere {
        for variant in &scenario.variants {
            check_runs_on(variant, elsewhere).await?;
        }
    }
    let mut result = ScenarioResult::begin(&scenario.name, &scenario.title, &scenario.lesson);
    result.next.clone_from(&scenario.next);
    for variant in &scenario.variants {
        observer.started(variant);
        let mut measured = match elsewhere {
            Some(elsewhere) => measure(variant, elsewhere, None, observer).await?,
            None => run_on_fresh_lab(variant, observer).await?,
        };
        measured.expectations = Expectation::judge_all(&variant.expectations, &measured);
        observer.finished(&measured);
        result.variants.push(measured);
        // One variant's hangs must not count against the next.
        if let Some(probe) = elsewhere.and_then(|subject| subject.probe.as_ref())
            && let Err(error) = probe.settle().await
        {
            let name = &variant.name;
            result
                .errors
                .push(format!("{name}: the target's probe stopped answering ({error:#})."));
            break;
        }
    }
    result.conclude();
    Ok(result)
}

async fn check_runs_on(variant: &Variant, elsewhere: &Subject) -> anyhow::Result<()> {
    let name = &variant.name;
    ensure!(
        !variant.has_own_server,
        "the variant `{name}` sets flags of the server, so it cannot run with --target"
    );
    ensure!(
        variant.loads.iter().flat_map(|load| &load.follow).all(|follow| follow.by != By::Callback),
        "the variant `{name}` needs a server that may call its receiver, so it cannot run with --target"
    );
    let kills = |event: &Event| match event.action {
        Action::Kill | Action::Restart => true,
        Action::Reset | Action::SlowBackend => false,
    };
    ensure!(
        !variant.events.iter().any(kills),
        "the variant `{name}` kills the server, so it cannot run with --target"
    );
    if !variant.events.is_empty() {
        let probe = elsewhere.probe.as_ref().with_context(|| {
            format!("the events of `{name}` need the lab's control address: pass --probe")
        })?;
        ensure!(
            probe.is_lab().await?,
            "the events of `{name}` need a lab, and --probe is the probe of another service"
        );
    }
    Ok(())
}

async fn run_on_fresh_lab(
    variant: &Variant,
    observer: &mut impl Observer,
) -> anyhow::Result<VariantResult> {
    let variant = &mut variant.clone();
    let (mut flags, mut receivers) = (variant.server_flags.clone(), Vec::new());
    for load in &mut variant.loads {
        receivers.extend(Receiver::start_for(load).await?);
    }
    flags.extend(receivers.iter().map(|receiver| format!("--allow-callback={}", receiver.origin)));
    let mut lab = LabProcess::start(&flags).await?;
    let subject = Subject {
        target: Target::local(lab.addresses.server),
        base_path: String::new(),
        probe: Some(ProbeClient::of_lab(&lab.addresses)?),
    };
    let result = measure(variant, &subject, Some(&mut lab), observer).await?;
    if variant.events.iter().all(|event| event.action != Action::Kill) {
        lab.ensure_running()?;
    }
    lab.kill().await?;
    Ok(VariantResult { server_flags: Some(variant.shown_server_flags.clone()), ..result })
}

async fn measure(
    variant: &Variant,
    subject: &Subject,
    lab: Option<&mut LabProcess>,
    observer: &mut impl Observer,
) -> anyhow::Result<VariantResult> {
    let mut drivers = Vec::new();
    for mut load in variant.loads.iter().cloned() {
        load.request.uri = format!("{}{}", subject.base_path, load.request.uri).parse()?;
        drivers.push(Driver::new(load, subject.target.clone(), &variant.windows, variant.slice()));
    }
    let watcher = match &subject.probe {
        Some(probe) => {
            Some(Watcher::start(probe.clone(), &variant.metrics, variant.duration()).await?)
        }
        None => None,
    };

    let start = Instant::now();
    let loads = async {
        join_all(drivers.iter().map(|driver| driver.run(start))).await;
        sleep(variant.linger).await;
        Ok(())
    };
    let events = play_events(&variant.events, start, subject.probe.as_ref(), lab);
    let ((), events) = tokio::select! {
        done = async { tokio::try_join!(loads, events) } => done?,
        never = show_progress(&drivers, start, observer) => match never {},
    };

    let watched = match watcher {
        Some(watcher) => watcher.finish().await,
        None => VariantResult::default(),
    };
    let result_of = |driver: &Arc<Driver>| {
        let recovery =
            variant.events.last().and_then(|event| driver.recorder.recovery_after(event.at));
        LoadResult { recovery_s: recovery.map(seconds), ..driver.result() }
    };
    Ok(VariantResult {
        name: variant.name.clone(),
        duration_s: seconds(start.elapsed()),
        loads: drivers.iter().map(result_of).collect(),
        events,
        ..watched
    })
}

pub async fn play_events(
    events: &[Event],
    start: Instant,
    probe: Option<&ProbeClient>,
    mut lab: Option<&mut LabProcess>,
) -> anyhow::Result<Vec<EventResult>> {
    let mut played = Vec::new();
    for event in events {
        sleep_until(start + event.at).await;
        let at_s = seconds(start.elapsed());
        let lab = lab.as_mut().context("only a lab that the run started can be killed");
        let probe = probe.context("this event needs the lab's control address");
        let label = match (event.action, event.extra.unwrap_or_default()) {
            (Action::Kill, _) => lab?.kill().await.map(|()| "kill -9".into()),
            (Action::Restart, _) => lab?.restart().await.map(|()| "restart".into()),
            (Action::Reset, _) => probe?.post("/reset").await.map(|()| "reset".into()),
            (Action::SlowBackend, extra) => {
                probe?.post(&format!("/slow-backend?extra={}us", extra.as_micros())).await?;
                Ok(if extra.is_zero() {
                    "backend recovers".into()
                } else {
                    format!("backend +{}", format_duration(extra))
                })
            }
        };
        played.push(EventResult { at_s, label: label? });
    }
    Ok(played)
}

async fn show_progress(
    drivers: &[Arc<Driver>],
    start: Instant,
    observer: &mut impl Observer,
) -> std::convert::Infallible {
    let mut ticks = interval(PROGRESS_EVERY);
    loop {
        ticks.tick().await;
        observer.progressed(
            start.elapsed(),
            drivers.iter().map(|driver| driver.recorder.progress()).sum(),
        );
    }
}
