//! Runs each variant of a scenario, and gathers the result.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, anyhow};
use starvelab_common::figures::seconds;
use starvelab_load::{Progress, Receiver, Target};
use tokio::time::{Instant, interval};

use super::expect::Expectation;
use super::file::Action;
use super::plan::{Scenario, Variant};
use super::playback::Playback;
use super::running_server::RunningServer;
use crate::measure::lab_process::LabProcess;
use crate::measure::process::listening_on;
use crate::measure::report::{self, ScenarioResult, VariantResult, headroom};
use crate::measure::watch::{Observer, ProbeClient, Watcher, verify_probe};

const PROGRESS_EVERY: Duration = Duration::from_millis(100);

pub trait ProgressDisplay {
    /// The server must first work off what the variant before this one left.
    fn waiting(&mut self);
    fn started(&mut self, variant: &Variant);
    fn progressed(&mut self, elapsed: Duration, progress: Progress);
    fn finished(&mut self, result: &VariantResult);
}

/// Without a `server`, each variant gets a fresh lab. A run that breaks off, or is `interrupted`,
/// is an invalid result with the variants that had finished, or an error if none had.
pub async fn run(
    scenario: &Scenario,
    server: Option<&mut RunningServer>,
    display: &mut impl ProgressDisplay,
    interrupted: impl Future<Output = ()>,
) -> anyhow::Result<ScenarioResult> {
    let mut result = ScenarioResult::begin(&scenario.name, &scenario.title, &scenario.lesson);
    result.next.clone_from(&scenario.next);
    result.warnings.extend(server.iter().flat_map(|server| server.warnings.clone()));
    let ended = tokio::select! {
        biased;
        () = interrupted => Err(anyhow!("the run was interrupted")),
        ended = run_variants(scenario, server, display, &mut result) => ended,
    };
    for (variant, measured) in scenario.variants.iter().zip(&mut result.variants) {
        measured.expectations = Expectation::judge_all(&variant.expectations, measured);
    }
    match ended {
        Err(error) if result.variants.is_empty() => return Err(error),
        Err(error) => result.broke_off(&error, scenario.variants.iter().map(|one| &one.name)),
        Ok(()) => {}
    }
    report::conclude(&mut result);
    Ok(result)
}

async fn run_variants(
    scenario: &Scenario,
    mut server: Option<&mut RunningServer>,
    display: &mut impl ProgressDisplay,
    result: &mut ScenarioResult,
) -> anyhow::Result<()> {
    for variant in &scenario.variants {
        let ran = match server.as_deref_mut() {
            Some(server) => run_on(server, variant, display, result).await,
            None => run_on_fresh_lab(variant, display, result).await,
        };
        ran.with_context(|| format!("variant `{}`", variant.name))?;
    }
    Ok(())
}

async fn run_on(
    server: &mut RunningServer,
    variant: &Variant,
    display: &mut impl ProgressDisplay,
    result: &mut ScenarioResult,
) -> anyhow::Result<()> {
    if server.may_have_backlog() {
        display.waiting();
    }
    server.recovered().await?;

    let (variant, target) = (&server.place(variant)?, &server.target);
    let before = listening_on(target.address);
    let mut measured = measure(variant, target, server.observer(), None, display).await?;
    let after = listening_on(target.address);
    measured.restarted |=
        !before.is_empty() && !after.is_empty() && before.iter().all(|pid| !after.contains(pid));

    match server.probe.as_ref().map(|probe| verify_probe(&measured, target, probe)) {
        Some(Err(error)) => {
            // Only what the clients measured is about the target.
            let VariantResult { name, duration_s, loads, .. } = measured;
            result.variants.push(VariantResult { name, duration_s, loads, ..Default::default() });
            return Err(error);
        }
        Some(Ok(Some(doubt))) if result.warnings.is_empty() => result.warnings.push(doubt),
        _ => {}
    }
    server.clean_up(variant, result.variants.push_mut(measured)).await
}

async fn run_on_fresh_lab(
    variant: &Variant,
    display: &mut impl ProgressDisplay,
    result: &mut ScenarioResult,
) -> anyhow::Result<()> {
    let variant = &mut variant.clone();
    let (mut flags, mut receivers) = (variant.server_flags.clone(), Vec::new());
    for load in &mut variant.loads {
        receivers.extend(Receiver::start_for(load).await?);
    }
    flags.extend(receivers.iter().map(|receiver| format!("--allow-callback={}", receiver.origin)));
    let mut lab = LabProcess::start(&flags).await?;
    let (target, probe) =
        (Target::local(lab.addresses.server), ProbeClient::of_lab(&lab.addresses)?);

    let measured =
        measure(variant, &target, Some(Observer::Probe(probe)), Some(&mut lab), display).await?;
    let server_flags = Some(variant.shown_server_flags.clone());
    result.variants.push(VariantResult { server_flags, ..measured });
    if variant.events.iter().all(|event| event.action != Action::Kill) {
        lab.ensure_running()?;
    }
    lab.kill().await
}

async fn measure(
    variant: &Variant,
    target: &Target,
    observer: Option<Observer>,
    lab: Option<&mut LabProcess>,
    display: &mut impl ProgressDisplay,
) -> anyhow::Result<VariantResult> {
    display.started(variant);
    let playback = Playback::new(variant, target);
    let watcher = match &observer {
        Some(observer) => {
            Some(Watcher::start(observer.clone(), &variant.metrics, variant.duration()).await?)
        }
        None => None,
    };
    let probe = observer.as_ref().and_then(Observer::probe);
    let (start, mut events) = (Instant::now(), Vec::new());
    tokio::select! {
        played = playback.play(start, probe, lab, |event| events.push(event)) => played?,
        never = show_progress(&playback, start, display) => match never {},
    }
    let watched = match watcher {
        Some(watcher) => watcher.finish().await,
        None => VariantResult::default(),
    };
    let mut result = VariantResult {
        name: variant.name.clone(),
        fix: variant.is_fix,
        duration_s: seconds(start.elapsed()),
        loads: playback.results(),
        events,
        ..watched
    };
    result.headroom = headroom::measure(&result, &result.loads);
    display.finished(&result);
    Ok(result)
}

async fn show_progress(
    playback: &Playback<'_>,
    start: Instant,
    display: &mut impl ProgressDisplay,
) -> Infallible {
    let mut ticks = interval(PROGRESS_EVERY);
    loop {
        ticks.tick().await;
        let loads = playback.drivers.iter().map(|driver| driver.recorder.progress());
        display.progressed(start.elapsed(), loads.sum());
    }
}
