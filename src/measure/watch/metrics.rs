//! Which metrics a run records, and their values at one time.

use std::collections::BTreeMap;

use super::exposition::{Scrape, Selector};

pub const REQUESTS_ENDED: &str = "starvelab_http_requests_total";
pub const REQUESTS_IN_FLIGHT: &str = "starvelab_http_requests_in_flight";

/// What every run records, under the names that results and expectations use.
const STANDARD_METRICS: &[(&str, &str)] = &[
    ("cpu_seconds", "process_cpu_seconds_total"),
    ("process_start_time", "process_start_time_seconds"),
    ("threads", "process_threads"),
    ("memory_bytes", "process_resident_memory_bytes"),
    ("context_switches", "process_context_switches_total"),
    ("workers", "starvelab_workers"),
    ("workers_blocked", "starvelab_workers_blocked"),
    ("workers_blocked_seconds", "starvelab_workers_blocked_seconds_total"),
    ("workers_running", "starvelab_workers_running"),
    ("live_tasks", "tokio_live_tasks"),
    ("polls", "tokio_task_polls_total"),
    ("slow_polls", "tokio_task_slow_polls_total"),
    ("wake_ups", "tokio_task_scheduled_total"),
    ("scheduling_delay_seconds", "tokio_task_scheduled_seconds_total"),
    ("accept_queue", "starvelab_accept_queue_length"),
    ("requests_in_flight", REQUESTS_IN_FLIGHT),
    ("http_requests_ended", REQUESTS_ENDED),
    ("offloads_running", "starvelab_offloads_running"),
    ("offloads_waiting", "starvelab_offloads_waiting"),
    ("backend_in_flight", "starvelab_backend_queries_in_flight"),
    ("backend_oldest_query_seconds", "starvelab_backend_oldest_query_seconds"),
    ("backend_queries", "starvelab_backend_query_duration_seconds_count"),
    ("backend_seconds", "starvelab_backend_query_duration_seconds_sum"),
    ("database_active", r#"starvelab_database_connections{state="active"}"#),
    ("database_pool_waiting", "starvelab_database_pool_waiting"),
    ("pool_threads", "starvelab_pool_threads"),
    ("pool_goal", "starvelab_pool_thread_goal"),
    ("pool_queue", "starvelab_pool_queue_length"),
    ("injected_for_blocking", r#"starvelab_pool_injections_total{reason="cooperative-blocking"}"#),
    ("injected_for_starvation", r#"starvelab_pool_injections_total{reason="starvation"}"#),
    ("injected_by_hill_climbing", r#"starvelab_pool_injections_total{reason="hill-climbing"}"#),
];

pub fn standard_metrics() -> BTreeMap<String, Selector> {
    let parse = |(name, text): &(&str, &str)| (name.to_string(), text.parse().expect("a selector"));
    STANDARD_METRICS.iter().map(parse).collect()
}

/// The standard metrics, and a scenario's own.
pub fn with_standard(own: &BTreeMap<String, Selector>) -> BTreeMap<String, Selector> {
    standard_metrics().into_iter().chain(own.clone()).collect()
}

#[derive(Clone)]
pub struct MetricValues {
    pub at_s: f64,
    pub values: BTreeMap<String, f64>,
}

impl MetricValues {
    pub fn new(at_s: f64, scrape: &Scrape, selectors: &BTreeMap<String, Selector>) -> Self {
        let read = |(name, selector): (&String, _)| Some((name.clone(), scrape.read(selector)?));
        let mut values: BTreeMap<_, _> = selectors.iter().filter_map(read).collect();
        // A probe has this where its service has a coarser figure under the usual name.
        values
            .extend(read((&"cpu_seconds".into(), &Selector::named("starvelab_cpu_seconds_total"))));
        Self { at_s, values }
    }

    pub fn get(&self, name: &str) -> Option<f64> {
        self.values.get(name).copied()
    }
}
