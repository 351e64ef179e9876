//! One backend call of a fan-out, which writes its own line of the timeline.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use prometheus::{IntCounterVec, Registry};
use serde::Serialize;
use starvelab_common::figures::millis;
use starvelab_common::metrics;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::plan::PlannedCall;
use crate::lab::backend::Backend;

/// The lesson's state: the backend, and a count of the calls to it.
pub struct Fanout {
    backend: Backend,
    calls: IntCounterVec,
}

impl Fanout {
    pub fn new(backend: Backend, registry: &Registry) -> prometheus::Result<Self> {
        let outcomes = ["ok", "failed", "cancelled"];
        let help = "Backend calls made by /fanout/, by how they ended.";
        let calls = metrics::outcomes("starvelab_fanout_calls_total", help, &outcomes, registry)?;
        Ok(Self { backend, calls })
    }
}

/// Times are from the start of the request.
#[derive(Clone, Serialize, ToSchema)]
pub struct CallRecord {
    index: usize,
    latency_ms: f64,
    started_ms: Option<f64>,
    ended_ms: Option<f64>,
    /// `not-started`, `running`, `ok`, `failed` or `cancelled`.
    outcome: &'static str,
}

pub struct Timeline {
    began: Instant,
    records: Mutex<Vec<CallRecord>>,
}

impl Timeline {
    pub fn start(fanout: &Arc<Fanout>, plan: &[PlannedCall]) -> (Arc<Self>, Vec<Call>) {
        let record = |(index, planned): (usize, &PlannedCall)| CallRecord {
            index,
            latency_ms: millis(planned.latency),
            started_ms: None,
            ended_ms: None,
            outcome: "not-started",
        };
        let records = Mutex::new(plan.iter().enumerate().map(record).collect());
        let timeline = Arc::new(Self { began: Instant::now(), records });
        let call = |(index, &planned)| Call {
            index,
            planned,
            fanout: fanout.clone(),
            timeline: timeline.clone(),
        };
        let calls = plan.iter().enumerate().map(call).collect();
        (timeline, calls)
    }

    pub fn elapsed_ms(&self) -> f64 {
        millis(self.began.elapsed())
    }

    pub fn records(&self) -> Vec<CallRecord> {
        self.records.lock().clone()
    }
}

pub struct Call {
    index: usize,
    planned: PlannedCall,
    fanout: Arc<Fanout>,
    timeline: Arc<Timeline>,
}

impl Call {
    /// Answers with the call's index. Dropping the future cancels the query.
    pub async fn run(self) -> Result<usize, String> {
        self.started();
        let mut outcome = scopeguard::guard("cancelled", |outcome| self.ended(outcome));
        let cancel = CancellationToken::new();
        let _cancel_on_leaving = cancel.clone().drop_guard();
        // A call of no latency must not finish before its siblings have started.
        tokio::task::yield_now().await;

        let answer = self.fanout.backend.query_cancellable(self.planned.latency, cancel).await;
        *outcome = if answer.is_ok() && !self.planned.fails { "ok" } else { "failed" };
        match answer {
            Ok(()) if self.planned.fails => Err(format!("call {} failed, as asked", self.index)),
            Ok(()) => Ok(self.index),
            Err(problem) => Err(format!("call {} failed: {problem}", self.index)),
        }
    }

    fn started(&self) {
        let record = &mut self.timeline.records.lock()[self.index];
        (record.started_ms, record.outcome) = (Some(self.timeline.elapsed_ms()), "running");
    }

    fn ended(&self, outcome: &'static str) {
        self.fanout.calls.with_label_values(&[outcome]).inc();
        let record = &mut self.timeline.records.lock()[self.index];
        (record.ended_ms, record.outcome) = (Some(self.timeline.elapsed_ms()), outcome);
    }
}
