//! Plays one variant against a server, and watches that server meanwhile.

use std::convert::Infallible;
use std::time::Duration;

use starvelab_common::figures::seconds;
use starvelab_load::Target;
use tokio::time::{Instant, interval};

use super::plan::Variant;
use super::playback::Playback;
use crate::measure::lab_process::LabProcess;
use crate::measure::report::{VariantResult, headroom};
use crate::measure::watch::{Observer, Watcher};

const PROGRESS_EVERY: Duration = Duration::from_millis(100);

pub trait ProgressDisplay {
    /// The server must first work off what the variant before this one left.
    fn waiting(&mut self) {}
    fn started(&mut self, variant: &Variant);
    /// Ten times a second, and once more at the end.
    fn progressed(&mut self, elapsed: Duration, playback: &Playback);
    fn finished(&mut self, result: &VariantResult);
}

/// If `stop` comes first, the result has the requests that had ended by then.
pub async fn measure(
    variant: &Variant,
    target: &Target,
    observer: Option<Observer>,
    lab: Option<&mut LabProcess>,
    display: &mut impl ProgressDisplay,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<VariantResult> {
    let playback = Playback::new(variant, target);
    let watcher = match &observer {
        Some(observer) => {
            Some(Watcher::start(observer.clone(), &variant.metrics, variant.duration()).await?)
        }
        None => None,
    };
    let probe = observer.as_ref().and_then(Observer::probe);
    display.started(variant);
    let start = Instant::now();
    let stopped_at = tokio::select! {
        played = playback.play(start, probe, lab) => played.map(|()| None)?,
        () = stop => Some(start.elapsed()),
        never = show_progress(&playback, start, display) => match never {},
    };
    display.progressed(start.elapsed(), &playback);
    let watched = match watcher {
        Some(watcher) => watcher.finish().await,
        None => VariantResult::default(),
    };
    let (loads, events) = match stopped_at {
        None => (playback.results(), playback.events()),
        // With events, the result would say whether the server recovered, which is not yet known.
        Some(elapsed) => (playback.results_so_far(elapsed), Vec::new()),
    };
    let mut result = VariantResult {
        name: variant.name.clone(),
        fix: variant.is_fix,
        duration_s: seconds(start.elapsed()),
        loads,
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
        display.progressed(start.elapsed(), playback);
    }
}
