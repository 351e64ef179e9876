//! Plays one variant against a server: its loads and its events, side by side.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::future::join_all;
use humantime::format_duration;
use parking_lot::Mutex;
use starvelab_common::figures::seconds;
use starvelab_load::{Driver, LoadResult, Progress, Target};
use tokio::time::{Instant, sleep, sleep_until};

use super::file::{Action, Event};
use super::plan::Variant;
use crate::measure::lab_process::LabProcess;
use crate::measure::report::EventResult;
use crate::measure::watch::ProbeClient;

pub struct Playback<'a> {
    variant: &'a Variant,
    /// One for each of the variant's loads.
    pub drivers: Vec<Arc<Driver>>,
    events: Mutex<Vec<EventResult>>,
}

impl<'a> Playback<'a> {
    pub fn new(variant: &'a Variant, target: &Target) -> Self {
        let loads = variant.loads.iter().cloned();
        let driver = |load| Driver::new(load, target.clone(), &variant.windows, variant.slice());
        Self { variant, drivers: loads.map(driver).collect(), events: Mutex::default() }
    }

    /// Ends once the last request has ended and the variant has lingered.
    pub async fn play(
        &self,
        start: Instant,
        probe: Option<&ProbeClient>,
        mut lab: Option<&mut LabProcess>,
    ) -> anyhow::Result<()> {
        let loads = async {
            join_all(self.drivers.iter().map(|driver| driver.run(start))).await;
            sleep(self.variant.linger).await;
            anyhow::Ok(())
        };
        let events = async {
            for event in &self.variant.events {
                sleep_until(start + event.at).await;
                let at_s = seconds(start.elapsed());
                let (label, ends_fault) = perform(event, probe, lab.as_deref_mut()).await?;
                self.events.lock().push(EventResult { at_s, label, ends_fault });
            }
            Ok(())
        };
        tokio::try_join!(loads, events).map(drop)
    }

    /// Those that have happened.
    pub fn events(&self) -> Vec<EventResult> {
        self.events.lock().clone()
    }

    pub fn progress(&self) -> Progress {
        self.drivers.iter().map(|driver| driver.recorder.progress()).sum()
    }

    /// For loads that have not ended.
    pub fn results_so_far(&self, elapsed: Duration) -> Vec<LoadResult> {
        let so_far = |(result, driver): (LoadResult, &Arc<Driver>)| LoadResult {
            stats: driver.recorder.stats_so_far(elapsed),
            recovery_s: None,
            ..result
        };
        self.results().into_iter().zip(&self.drivers).map(so_far).collect()
    }

    pub fn results(&self) -> Vec<LoadResult> {
        let result = |driver: &Arc<Driver>| {
            let last_event = self.variant.events.last();
            let recovery = last_event.and_then(|event| driver.recorder.recovery_after(event.at));
            let mut result = LoadResult { recovery_s: recovery.map(seconds), ..driver.result() };
            if let Some(shown) = self.variant.requests_without_secrets.get(driver.name()) {
                result.request.clone_from(shown);
            }
            result
        };
        self.drivers.iter().map(result).collect()
    }
}

/// Gives the event's label, and whether the server should recover after it.
async fn perform(
    event: &Event,
    probe: Option<&ProbeClient>,
    lab: Option<&mut LabProcess>,
) -> anyhow::Result<(String, bool)> {
    let lab = lab.context("only a lab that the run started can be killed");
    let probe = probe.context("this event needs the lab's control address");
    match event.action {
        Action::Kill => lab?.kill().await.map(|()| ("kill -9".into(), false)),
        Action::Restart => lab?.restart().await.map(|()| ("restart".into(), true)),
        Action::Reset => probe?.post("/reset").await.map(|()| ("reset".into(), true)),
        Action::SlowBackend => {
            let extra = event.extra.unwrap_or_default();
            probe?.post(&format!("/slow-backend?extra={}us", extra.as_micros())).await?;
            Ok(match extra.is_zero() {
                true => ("backend recovers".into(), true),
                false => (format!("backend +{}", format_duration(extra)), false),
            })
        }
    }
}
