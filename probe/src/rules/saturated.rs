//! `cpu-saturated`: every worker runs and yields, and still the queue is long.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::Report;
use super::wording::{advice, time};
use crate::watch::Sample;
use crate::{Finding, Kind, WorkerState};

/// A task must take this long to get through the queue, for this long on end. A service that is
/// fully used and keeps up is healthy.
const SLOW_LAP: Duration = Duration::from_millis(250);
const SUSTAINED: Duration = Duration::from_millis(750);
/// Laps vary, so a quick one ends the episode only after this long without a slow one.
const GRACE: Duration = Duration::from_millis(300);
/// With less, the queue stands still for another reason, such as a runtime that nobody drives.
const MIN_CORES: f64 = 0.05;

#[derive(Default)]
pub(super) struct Saturated(Option<Episode>);

struct Episode {
    since: Instant,
    seen: Instant,
    lap: Duration,
    cores_used: f64,
    samples_by_route: HashMap<String, u32>,
}

impl Saturated {
    pub fn record(&mut self, sample: &Sample) {
        let now = sample.at;
        self.0.take_if(|episode| now - episode.seen > GRACE);
        let blocked = sample.workers.iter().any(|worker| worker.state == WorkerState::Blocked);
        if sample.lap.total < SLOW_LAP || sample.fullness < 0.7 || blocked {
            return;
        }
        let episode = self.0.get_or_insert_with(|| Episode {
            since: now,
            seen: now,
            lap: sample.lap.total,
            cores_used: sample.cores_used,
            samples_by_route: HashMap::new(),
        });
        (episode.seen, episode.lap) = (now, sample.lap.total);
        episode.cores_used += (sample.cores_used - episode.cores_used) / 20.0;
        for route in sample.workers.iter().filter_map(|worker| worker.route.clone()) {
            *episode.samples_by_route.entry(route).or_default() += 1;
        }
    }

    pub fn judge(&self, sample: &Sample) -> Option<Report> {
        let episode = self.0.as_ref().filter(|episode| {
            episode.seen - episode.since >= SUSTAINED && episode.cores_used >= MIN_CORES
        })?;
        let workers = sample.workers.len();
        let cores = std::thread::available_parallelism().map_or(workers, usize::from);
        let mut evidence = vec![
            format!("A task takes {} to get through the queue.", time(episode.lap)),
            format!(
                "No worker is parked or blocked, and the process uses {:.0}% of one core.",
                episode.cores_used * 100.0
            ),
        ];
        if episode.cores_used < 0.7 * cores.min(workers) as f64 {
            evidence.push(
                "That is less than the workers ask for: other processes are taking the CPU.".into(),
            );
        }
        let busiest =
            episode.samples_by_route.iter().max_by_key(|(route, samples)| (**samples, *route));
        evidence.extend(busiest.map(|(route, _)| format!("{route} has the most worker time.")));
        Some(Report {
            key: String::new(),
            since: episode.since,
            stack: None,
            finding: Finding {
                kind: Kind::CpuSaturated,
                route: busiest.map(|(route, _)| route.clone()),
                headline: "there is more work than CPU: every worker is running, and tasks queue"
                    .into(),
                evidence,
                advice: advice(Kind::CpuSaturated, None).into(),
                threads: workers,
                time_lost_ms: (episode.seen - episode.since).as_millis() as u64,
                ..Finding::default()
            },
        })
    }
}
