//! `blocking-pool-full`: the canary waits for a thread, and not merely for a CPU.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::wording::{advice, count, doing, time};
use super::{Inputs, Report};
use crate::platform::ThreadId;
use crate::requests::Routes;
use crate::stacks::Asleep;
use crate::watch::{Census, Pace};
use crate::{Finding, Kind};

/// When the canary has waited this long, the threads' CPU times are noted for comparison.
const SUSPICIOUS: Duration = Duration::from_millis(100);
const LONG_WAIT: Duration = Duration::from_millis(250);
/// After a pool was found full, a long wait within this time needs no second proof.
const TRUSTED: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct BlockingPool {
    /// Each thread's CPU time when the current canary became suspicious.
    baseline: Option<HashMap<ThreadId, Duration>>,
    last_wait: Duration,
    episode: Option<Episode>,
    /// The most requests that one route has had waiting in this episode, and that route. A closure
    /// does not say whose it is, so this is the likeliest route and no more.
    busiest: Option<(u32, &'static str)>,
    pace: Pace,
}

struct Episode {
    since: Instant,
    seen: Instant,
    threads: usize,
    /// The commonest place in the pool, how many stacks show it, and how many were read.
    commonest: Option<(Asleep, usize, usize)>,
}

impl BlockingPool {
    pub fn judge(&mut self, inputs: &mut Inputs, routes: &'static Routes) -> Vec<Report> {
        let (now, wait) = (inputs.sample.at, inputs.blocking_wait);
        if self.episode.take_if(|episode| now - episode.seen > TRUSTED).is_some() {
            self.busiest = None;
        }
        if wait < std::mem::replace(&mut self.last_wait, wait) {
            self.baseline = None;
        }
        if wait < SUSPICIOUS {
            return Vec::new();
        }
        let (gap, ratio) = match self.episode {
            Some(_) => (Duration::from_secs(1), 200),
            None => (SUSPICIOUS, 10),
        };
        if self.baseline.is_none() || wait >= LONG_WAIT {
            self.pace.run(gap, ratio, || {
                (inputs.census)(&mut |census| {
                    let times =
                        || census.threads.iter().map(|(&id, thread)| (id, thread.cpu)).collect();
                    let baseline = self.baseline.get_or_insert_with(times);
                    if self.episode.is_some()
                        || (wait >= LONG_WAIT && all_have_had_a_turn(census, baseline))
                    {
                        let since =
                            self.episode.as_ref().map_or(now - wait, |episode| episode.since);
                        self.episode =
                            Some(Episode::new(census, inputs.sample.workers.len(), since, now));
                    }
                });
            });
        }
        let Some(episode) = self.episode.as_mut().filter(|_| wait >= LONG_WAIT) else {
            return Vec::new();
        };
        let waiting =
            routes.iter().map(|stats| (stats.totals().in_flight.iter().sum(), &*stats.template));
        self.busiest = waiting.filter(|(requests, _)| *requests > 0).max().max(self.busiest);
        vec![episode.report(now, wait, self.busiest)]
    }
}

/// In a pool with room, a thread was woken or started for the canary, and would have taken it.
/// So if every thread that wants a CPU has had one since, there is no room.
fn all_have_had_a_turn(census: &Census, baseline: &HashMap<ThreadId, Duration>) -> bool {
    let mut runnable = census.threads.iter().filter(|(_, thread)| thread.runnable);
    runnable.all(|(id, thread)| baseline.get(id).is_some_and(|before| thread.cpu > *before))
}

impl Episode {
    fn new(census: &Census, workers: usize, since: Instant, now: Instant) -> Self {
        let mut places: HashMap<_, Vec<&Asleep>> = HashMap::new();
        for asleep in census.offloaded() {
            let line = asleep.stack.site().map(|frame| (&frame.file, frame.line));
            places.entry(line).or_default().push(asleep);
        }
        let commonest = places.into_iter().max_by_key(|(line, threads)| (threads.len(), *line));
        let read = census.offloaded().count();
        Self {
            since,
            seen: now,
            threads: census.threads.len().saturating_sub(workers).max(read),
            commonest: commonest.map(|(_, threads)| (threads[0].clone(), threads.len(), read)),
        }
    }

    fn report(&mut self, now: Instant, wait: Duration, busiest: Option<(u32, &str)>) -> Report {
        self.seen = now;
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
                "{alike} of {} read there show this place, in {}.",
                count(*read, "stack"),
                asleep.call
            ));
        }
        evidence.extend(busiest.map(|(requests, route)| {
            format!("{route} has had the most requests waiting: {requests}.")
        }));
        let commonest = self.commonest.as_ref().map(|(asleep, ..)| asleep);
        Report {
            key: String::new(),
            since: self.since,
            stack: commonest.map(|asleep| asleep.stack.clone()),
            finding: Finding {
                kind: Kind::BlockingPoolFull,
                route: busiest.map(|(_, route)| route.to_owned()),
                waits_on: commonest.map(|asleep| asleep.wait),
                headline,
                evidence,
                advice: advice(Kind::BlockingPoolFull, None).into(),
                threads: self.threads,
                time_lost_ms: (now - self.since).as_millis() as u64 * self.threads.max(1) as u64,
                ..Finding::default()
            },
        }
    }
}
