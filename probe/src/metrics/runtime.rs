//! Tokio's own figures, through tokio-metrics. They read "idle" during a hang, because a worker
//! publishes them only between polls; they are exported for comparison with the probe's own.

use std::sync::Mutex;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio_metrics::{RuntimeIntervals, RuntimeMonitor, TaskMonitor};

use super::family::Families;
use crate::threads::lock;

/// tokio-metrics reports intervals, and Prometheus wants running totals.
pub(super) struct RuntimeTotals(Mutex<(RuntimeIntervals, Duration, u64)>);

impl RuntimeTotals {
    pub fn new(runtime: &Handle) -> Self {
        let intervals = RuntimeMonitor::new(runtime).intervals();
        Self(Mutex::new((intervals, Duration::ZERO, 0)))
    }

    pub fn collect(&self, out: &mut Families) {
        let (intervals, busy, parks) = &mut *lock(&self.0);
        let Some(interval) = intervals.next() else {
            return;
        };
        *busy += interval.total_busy_duration;
        *parks += interval.total_park_count;
        out.single("tokio_workers", "The runtime's worker threads.", interval.workers_count as f64);
        out.single("tokio_live_tasks", "Tasks that are alive.", interval.live_tasks_count as f64);
        out.single(
            "tokio_global_queue_depth",
            "Tasks in the runtime's global queue.",
            interval.global_queue_depth as f64,
        );
        out.single(
            "tokio_busy_seconds_total",
            "Time that workers have reported as busy. A stuck worker reports nothing.",
            busy.as_secs_f64(),
        );
        out.single("tokio_parks_total", "Times that a worker ran out of work.", *parks as f64);
    }
}

pub(super) fn collect_tasks(tasks: &TaskMonitor, out: &mut Families) {
    let tasks = tasks.cumulative();
    out.single(
        "tokio_task_instrumented_total",
        "Requests sampled for task metrics: up to about 1,000 a second on each thread.",
        tasks.instrumented_count as f64,
    );
    out.single(
        "tokio_task_polls_total",
        "Finished polls of sampled requests.",
        tasks.total_poll_count as f64,
    );
    out.single(
        "tokio_task_slow_polls_total",
        "Polls of sampled requests that took 50 microseconds or more.",
        tasks.total_slow_poll_count as f64,
    );
    out.single(
        "tokio_task_poll_seconds_total",
        "Time spent in polls of sampled requests.",
        tasks.total_poll_duration.as_secs_f64(),
    );
    out.single(
        "tokio_task_scheduled_total",
        "Times that a sampled request was woken and then polled.",
        tasks.total_scheduled_count as f64,
    );
    out.single(
        "tokio_task_scheduled_seconds_total",
        "Time that sampled requests waited for a worker after being woken.",
        tasks.total_scheduled_duration.as_secs_f64(),
    );
    out.single(
        "tokio_task_idle_seconds_total",
        "Time that sampled requests waited to be woken.",
        tasks.total_idle_duration.as_secs_f64(),
    );
}
