//! `blocking-pool-full`: the canary, an empty `spawn_blocking` call, waits for a thread, and
//! not merely for a CPU.

mod episode;

use std::collections::HashMap;
use std::time::Duration;

use starvelab_inspect::steps::{Detection, RateLimit, ThreadSample};

use super::inputs::Inputs;
use super::thresholds::{BASELINE_WAIT, EPISODE_TIMEOUT, LONG_POOL_WAIT};
use super::traffic::{self, RouteLoad, Traffic};
use crate::requests::Routes;
use crate::samples::ThreadId;
use episode::Episode;

#[derive(Default)]
pub(super) struct BlockingPool {
    baseline: Option<Baseline>,
    last_wait: Duration,
    episode: Option<Episode>,
    scan_limit: RateLimit,
}

/// From when the current canary had waited for `BASELINE_WAIT`.
struct Baseline {
    cpu: HashMap<ThreadId, Duration>,
    routes: Vec<RouteLoad>,
}

impl BlockingPool {
    pub fn judge(
        &mut self,
        inputs: &mut Inputs,
        routes: &'static Routes,
        traffic: &Traffic,
    ) -> Option<Detection> {
        let (now, wait) = (inputs.sample.at, inputs.blocking_wait);
        self.episode.take_if(|episode| now - episode.last_seen > EPISODE_TIMEOUT);
        if wait < std::mem::replace(&mut self.last_wait, wait) {
            self.baseline = None;
        }
        if wait < BASELINE_WAIT {
            return None;
        }
        let (gap, ratio) = match self.episode {
            Some(_) => (Duration::from_secs(1), 200),
            None => (BASELINE_WAIT, 10),
        };
        if (self.baseline.is_none() || wait >= LONG_POOL_WAIT)
            && let Some(scan) = self.scan_limit.run(gap, ratio, &mut inputs.scan)
        {
            let baseline = self.baseline.get_or_insert_with(|| Baseline {
                cpu: scan.iter().map(|thread| (thread.id, thread.times.cpu)).collect(),
                routes: traffic::read(routes),
            });
            let workers = inputs.runtime.workers;
            if let Some(episode) = &mut self.episode {
                episode.read_threads(&scan, workers);
            } else if wait >= LONG_POOL_WAIT && all_runnable_threads_have_run(&scan, &baseline.cpu)
            {
                let episode = Episode::new(now - wait, &scan, workers, &baseline.routes, traffic);
                self.episode = Some(episode);
            }
        }
        let episode = self.episode.as_mut().filter(|_| wait >= LONG_POOL_WAIT)?;
        Some(episode.detection(now, wait, &traffic::read(routes)))
    }
}

/// In a pool with room, a thread was woken or started for the canary, and would have taken it.
/// So if every thread that wants a CPU has had one since, there is no room.
fn all_runnable_threads_have_run(
    scan: &[ThreadSample],
    baseline: &HashMap<ThreadId, Duration>,
) -> bool {
    let mut runnable = scan.iter().filter(|thread| thread.is_running());
    runnable.all(|thread| baseline.get(&thread.id).is_some_and(|before| thread.times.cpu > *before))
}
