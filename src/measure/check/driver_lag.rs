//! Notices when this process itself runs late, which must never be put on the server.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use starvelab_load::{Driver, Progress};
use tokio::time::{Instant, sleep_until};

use super::reply::Reply;

const TICK: Duration = Duration::from_millis(10);
/// If the driver is this far behind for this share of a step, the step says nothing.
const MAX_LAG: Duration = Duration::from_millis(50);
const MAX_LAGGING_SHARE: f64 = 0.25;

#[derive(Default)]
pub struct DriverLag {
    /// When this process did not get to its timers, in seconds from the start of the step.
    pauses: Vec<Range<f64>>,
    lagging_share: f64,
}

impl DriverLag {
    /// Watches a steady `load` for as long as it lasts.
    pub async fn watch(load: Arc<Driver>, rate: f64, duration: Duration, start: Instant) -> Self {
        let (mut lag, ticks) = (Self::default(), duration.div_duration_f64(TICK) as u32);
        for due in (1..=ticks).map(|tick| TICK * tick) {
            sleep_until(start + due).await;
            let now = start.elapsed();
            let is_new = lag.pauses.last().is_none_or(|pause| pause.end < due.as_secs_f64());
            if now > due + TICK && is_new {
                lag.pauses.push(due.as_secs_f64()..now.as_secs_f64());
            }
            let Progress { ok, failed, in_flight } = load.recorder.progress();
            let overdue = (rate * due.saturating_sub(MAX_LAG).as_secs_f64()).floor();
            if now > due + MAX_LAG || ((ok + failed + in_flight) as f64) < overdue {
                lag.lagging_share += 1.0 / f64::from(ticks);
            }
        }
        lag
    }

    pub fn kept_time(&self) -> bool {
        self.lagging_share <= MAX_LAGGING_SHARE
    }

    /// Takes the driver's own pauses out of a latency.
    pub fn correct(&self, reply: Reply) -> Reply {
        let overlap = |pause: &Range<f64>| {
            f64::max(0.0, pause.end.min(reply.ended_at()) - pause.start.max(reply.due))
        };
        Reply { latency: reply.latency - self.pauses.iter().map(overlap).sum::<f64>(), ..reply }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pause_during_a_request_is_taken_out_of_its_latency() {
        let lag = DriverLag { pauses: vec![0.0..0.5, 1.25..1.5], lagging_share: 0.0 };
        assert_eq!(lag.correct(Reply { due: 1.0, latency: 1.0, outcome: Ok(()) }).latency, 0.75);
    }
}
