//! Says what the probe watches and what it does not, so that no findings is not taken for health.

use std::sync::atomic::Ordering::Relaxed;

use starvelab_inspect::steps::TOKIO;
use starvelab_inspect::wording::count;
use starvelab_inspect::{Diagnosis, workers_by_pool};

use crate::shared::Shared;

const NO_AWAITS: &str = "The probe's layer is not in use, and no future is tracked, so nothing that \
    waits at an await is seen, and findings name no route. Add probe.layer() or probe.track().";
const NO_LAYER: &str = "The probe's layer is not in use, so a request that waits at an await is seen \
    only as part of a tracked future: if it waits for a lock, a permit or room in a channel.";
const NO_TRACES: &str = "Without stacks, what a future waits for is not seen. So no tracked future is \
    found stuck, and a long poll is taken for a stuck request unless it is a long_lived_route.";

/// The latest diagnosis, with what is watched.
pub(crate) fn diagnosis(shared: &Shared) -> Diagnosis {
    let latest = shared.latest();
    let mut diagnosis = Diagnosis::clone(&latest.diagnosis);
    if latest.workers.is_empty() {
        return diagnosis; // The sampler has ended, and `limits` says why.
    }
    let pools = workers_by_pool(&latest.workers).into_iter().map(|(pool, workers)| match pool {
        TOKIO => {
            format!("{} of the runtime that the probe was started in", count(workers, "worker"))
        }
        _ => format!("{} of `{pool}`", count(workers, "worker")),
    });
    let pools = pools.collect::<Vec<_>>().join(", ");
    diagnosis.watched = vec![
        match latest.has_stacks {
            true => format!("Threads, by their stacks: {pools}."),
            false => format!("Threads, without stacks: {pools}. No other runtime is seen."),
        },
        "The blocking pool, the task queue and the number of live tasks, but only of the runtime that the probe was started in.".into(),
    ];
    let tracked = shared.routes.with_tracked().filter(|stats| stats.is_tracked).count();
    diagnosis.watched.push(match tracked {
        0 => "No future is tracked, so a background task that is stuck at an await is not seen."
            .into(),
        _ if !latest.has_stacks => {
            "Tracked futures, but only for the workers that they hold.".into()
        }
        _ => format!("Tracked futures, so far of {}.", count(tracked, "name")),
    });
    if !latest.has_stacks {
        diagnosis.limits.push(NO_TRACES.into());
    }
    match shared.has_layer.load(Relaxed) {
        true => diagnosis.watched.push(format!(
            "Requests that pass through the layer, so far on {}.",
            count(shared.routes.iter().count(), "route")
        )),
        false => diagnosis.limits.push(if tracked > 0 { NO_LAYER } else { NO_AWAITS }.into()),
    }
    diagnosis
}
