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
use crate::lab::db::Db;

pub fn counters(registry: &Registry) -> prometheus::Result<IntCounterVec> {
    let help = "Backend calls made by /fanout/, by how they ended.";
    metrics::outcomes(
        "starvelab_fanout_calls_total",
        help,
        &["ok", "failed", "cancelled"],
        registry,
    )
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
    db: Db,
    counters: IntCounterVec,
    began: Instant,
    records: Mutex<Vec<CallRecord>>,
}

impl Timeline {
    pub fn start(db: Db, counters: IntCounterVec, plan: &[PlannedCall]) -> (Arc<Self>, Vec<Call>) {
        let record = |(index, planned): (usize, &PlannedCall)| CallRecord {
            index,
            latency_ms: millis(planned.latency),
            started_ms: None,
            ended_ms: None,
            outcome: "not-started",
        };
        let records = Mutex::new(plan.iter().enumerate().map(record).collect());
        let timeline = Arc::new(Self { db, counters, began: Instant::now(), records });
        let call = |(index, &planned)| Call { index, planned, timeline: timeline.clone() };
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

        let answer = self.timeline.db.query_cancellable(self.planned.latency, cancel).await;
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
        self.timeline.counters.with_label_values(&[outcome]).inc();
        let record = &mut self.timeline.records.lock()[self.index];
        (record.ended_ms, record.outcome) = (Some(self.timeline.elapsed_ms()), outcome);
    }
}
