//! Runs each variant of a scenario, and gathers the result.

use std::future::pending;

use anyhow::{Context, anyhow};

use super::expect::Expectation;
use super::fresh_lab::FreshLab;
use super::measurement::{ProgressDisplay, measure};
use super::plan::{Scenario, Variant};
use super::running_server::RunningServer;
use crate::measure::lab_process::LabEnvironment;
use crate::measure::process::watch_for_restart;
use crate::measure::report::{self, ScenarioResult, VariantResult};
use crate::measure::watch::verify_probe;

/// Without a `server`, each variant gets a fresh lab. A run that breaks off, or is `interrupted`,
/// is an invalid result with the variants that had finished, or an error if none had.
pub async fn run(
    scenario: &Scenario,
    server: Option<&mut RunningServer>,
    environment: &LabEnvironment,
    display: &mut impl ProgressDisplay,
    interrupted: impl Future<Output = ()>,
) -> anyhow::Result<ScenarioResult> {
    let mut result = ScenarioResult::begin(&scenario.name, &scenario.title, &scenario.lesson);
    result.next.clone_from(&scenario.next);
    result.warnings.extend(server.iter().flat_map(|server| server.warnings.clone()));
    let ended = tokio::select! {
        biased;
        () = interrupted => Err(anyhow!("the run was interrupted")),
        ended = run_variants(scenario, server, environment, display, &mut result) => ended,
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
    environment: &LabEnvironment,
    display: &mut impl ProgressDisplay,
    result: &mut ScenarioResult,
) -> anyhow::Result<()> {
    for variant in &scenario.variants {
        let ran = match server.as_deref_mut() {
            Some(server) => run_on(server, variant, display, result).await,
            None => run_on_fresh_lab(variant, environment, display, result).await,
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
    let has_restarted = watch_for_restart(target.address);
    let mut measured =
        measure(variant, target, server.observer(), None, display, pending()).await?;
    measured.restarted |= has_restarted();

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
    environment: &LabEnvironment,
    display: &mut impl ProgressDisplay,
    result: &mut ScenarioResult,
) -> anyhow::Result<()> {
    let mut lab = FreshLab::start(variant, environment).await?;
    result.variants.push(lab.measure(display, pending()).await?);
    lab.end().await
}
