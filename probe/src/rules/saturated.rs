//! `cpu-saturated`: every worker runs and yields, and still the queue is long.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{ClassifiedSample, Detection};
use starvelab_inspect::wording::time;
use starvelab_inspect::{Kind, WorkerState};

use super::thresholds::{GRACE, LONG_QUEUE_DELAY, MIN_CORES, MOSTLY_FULL_SHARE, SUSTAINED};
use crate::samples::RuntimeSample;

#[derive(Default)]
pub(super) struct Saturated(Option<Episode>);

struct Episode {
    since: Instant,
    last_seen: Instant,
    queue_delay: Duration,
    cores_used: f64,
    samples_by_route: HashMap<String, u32>,
}

impl Saturated {
    pub fn record(&mut self, sample: &ClassifiedSample, runtime: &RuntimeSample) {
        let now = sample.at;
        self.0.take_if(|episode| now - episode.last_seen > GRACE);
        let blocked = sample.workers.iter().any(|worker| worker.state == WorkerState::Blocked);
        if runtime.queue_delay.total < LONG_QUEUE_DELAY
            || runtime.all_unparked_share < MOSTLY_FULL_SHARE
            || blocked
        {
            return;
        }
        let episode = self.0.get_or_insert_with(|| Episode {
            since: now,
            last_seen: now,
            queue_delay: runtime.queue_delay.total,
            cores_used: sample.cores_used,
            samples_by_route: HashMap::new(),
        });
        (episode.last_seen, episode.queue_delay) = (now, runtime.queue_delay.total);
        episode.cores_used += (sample.cores_used - episode.cores_used) / 20.0;
        for route in sample.workers.iter().filter_map(|worker| worker.route.clone()) {
            *episode.samples_by_route.entry(route).or_default() += 1;
        }
    }

    pub fn judge(&self, workers: usize) -> Option<Detection> {
        let episode = self.0.as_ref().filter(|episode| {
            episode.last_seen - episode.since >= SUSTAINED && episode.cores_used >= MIN_CORES
        })?;
        let cores = std::thread::available_parallelism().map_or(workers, usize::from);
        let mut evidence = vec![
            format!(
                "A task that is ready to run waits {} in the queue.",
                time(episode.queue_delay)
            ),
            format!(
                "No worker is idle or blocked, and the process uses {:.0}% of one core.",
                episode.cores_used * 100.0
            ),
        ];
        if episode.cores_used < 0.7 * cores.min(workers) as f64 {
            evidence.push(
                "That is less than the running workers would use, so other processes are taking the CPU.".into(),
            );
        }
        let busiest =
            episode.samples_by_route.iter().max_by_key(|(route, samples)| (**samples, *route));
        evidence.extend(busiest.map(|(route, _)| format!("{route} takes the most worker time.")));
        let headline = "there is more work than CPU: every worker is running, and tasks queue";
        let mut detection =
            Detection::new(Kind::CpuSaturated, episode.since, headline.into(), evidence);
        let finding = &mut detection.finding;
        finding.route = busiest.map(|(route, _)| route.clone());
        finding.threads = workers;
        finding.time_lost_ms = (episode.last_seen - episode.since).as_millis() as u64;
        Some(detection)
    }
}
