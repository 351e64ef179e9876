//! `blocking-pool-full`: the canary, an empty `spawn_blocking` call, waits for a thread, and
//! not merely for a CPU.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{Detection, RateLimit, ThreadSample};
use starvelab_inspect::wording::{count, doing, time};
use starvelab_inspect::{Kind, ThreadState};

use super::inputs::Inputs;
use crate::requests::Routes;
use crate::samples::{SleepDetail, ThreadId};

/// When the canary has waited this long, the threads' CPU times are saved for comparison.
const BASELINE_WAIT: Duration = Duration::from_millis(100);
const LONG_WAIT: Duration = Duration::from_millis(250);
/// After a pool was found full, a long wait within this time needs no second proof.
const EPISODE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct BlockingPool {
    /// Each thread's CPU time when the current canary had waited for `BASELINE_WAIT`.
    baseline: Option<HashMap<ThreadId, Duration>>,
    last_wait: Duration,
    episode: Option<Episode>,
    /// The most requests that one route has had waiting in this episode, and that route. A closure
    /// does not say which route it is from, so this is only the likeliest one.
    busiest: Option<(u32, &'static str)>,
    scan_limit: RateLimit,
}

struct Episode {
    since: Instant,
    last_seen: Instant,
    threads: usize,
    /// The commonest place in the pool, how many stacks show it, and how many were read.
    commonest: Option<(SleepDetail, usize, usize)>,
}

impl BlockingPool {
    pub fn judge(&mut self, inputs: &mut Inputs, routes: &'static Routes) -> Vec<Detection> {
        let (now, wait) = (inputs.sample.at, inputs.blocking_wait);
        if self.episode.take_if(|episode| now - episode.last_seen > EPISODE_TIMEOUT).is_some() {
            self.busiest = None;
        }
        if wait < std::mem::replace(&mut self.last_wait, wait) {
            self.baseline = None;
        }
        if wait < BASELINE_WAIT {
            return Vec::new();
        }
        let (gap, ratio) = match self.episode {
            Some(_) => (Duration::from_secs(1), 200),
            None => (BASELINE_WAIT, 10),
        };
        if self.baseline.is_none() || wait >= LONG_WAIT {
            self.scan_limit.run(gap, ratio, || {
                let scan = (inputs.scan)();
                let times = || scan.iter().map(|thread| (thread.id, thread.times.cpu)).collect();
                let baseline = self.baseline.get_or_insert_with(times);
                if self.episode.is_some()
                    || (wait >= LONG_WAIT && all_runnable_threads_have_run(&scan, baseline))
                {
                    let since = self.episode.as_ref().map_or(now - wait, |episode| episode.since);
                    self.episode =
                        Some(Episode::new(&scan, inputs.sample.workers.len(), since, now));
                }
            });
        }
        let Some(episode) = self.episode.as_mut().filter(|_| wait >= LONG_WAIT) else {
            return Vec::new();
        };
        let waiting =
            routes.iter().map(|stats| (stats.totals().in_flight.iter().sum(), &*stats.template));
        self.busiest = waiting.filter(|(requests, _)| *requests > 0).max().max(self.busiest);
        vec![episode.detection(now, wait, self.busiest)]
    }
}

/// In a pool with room, a thread was woken or started for the canary, and would have taken it.
/// So if every thread that wants a CPU has had one since, there is no room.
fn all_runnable_threads_have_run(
    scan: &[ThreadSample],
    baseline: &HashMap<ThreadId, Duration>,
) -> bool {
    let mut runnable = scan.iter().filter(|thread| thread.state == ThreadState::Running);
    runnable.all(|thread| baseline.get(&thread.id).is_some_and(|before| thread.times.cpu > *before))
}

impl Episode {
    fn new(scan: &[ThreadSample], workers: usize, since: Instant, now: Instant) -> Self {
        let offloaded = scan.iter().filter_map(ThreadSample::offloaded);
        let mut places: HashMap<_, Vec<&SleepDetail>> = HashMap::new();
        for asleep in offloaded.clone() {
            let line = asleep.stack.line();
            places.entry(line).or_default().push(asleep);
        }
        let commonest = places.into_iter().max_by_key(|(line, threads)| (threads.len(), *line));
        let read = offloaded.count();
        Self {
            since,
            last_seen: now,
            threads: scan.len().saturating_sub(workers).max(read),
            commonest: commonest.map(|(_, threads)| (threads[0].clone(), threads.len(), read)),
        }
    }

    fn detection(
        &mut self,
        now: Instant,
        wait: Duration,
        busiest: Option<(u32, &str)>,
    ) -> Detection {
        self.last_seen = now;
        let mut headline = "the blocking pool is full".to_owned();
        let mut evidence =
            vec![format!("An empty spawn_blocking call has waited {} for a thread.", time(wait))];
        if self.threads > 0 {
            evidence
                .push(format!("The pool has {}, and none is free.", count(self.threads, "thread")));
        }
        if let Some((asleep, alike, read)) = &self.commonest {
            headline +=
                &format!(", with its threads {}", doing(Kind::WorkerBlocked, Some(asleep.wait)));
            evidence.push(format!(
                "{alike} of {} read from the pool are at this place, waiting in {}.",
                count(*read, "stack"),
                asleep.call
            ));
        }
        evidence.extend(busiest.map(|(requests, route)| {
            format!("{route} has had the most requests waiting: {requests}.")
        }));
        let commonest = self.commonest.as_ref().map(|(asleep, ..)| asleep);
        let mut detection = Detection::new(Kind::BlockingPoolFull, self.since, headline, evidence);
        detection.stack = commonest.map(|asleep| asleep.stack.clone());
        let finding = &mut detection.finding;
        finding.route = busiest.map(|(_, route)| route.to_owned());
        finding.waits_on = commonest.map(|asleep| asleep.wait);
        finding.threads = self.threads;
        finding.time_lost_ms = (now - self.since).as_millis() as u64 * self.threads.max(1) as u64;
        detection
    }
}
