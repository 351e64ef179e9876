//! Watching a subject from outside, through its probe's `/metrics` and `/diagnosis`.

mod exposition;
mod probe_client;
mod sampler;
mod summary;
mod watcher;

use std::collections::BTreeMap;

pub use self::exposition::{Scrape, Selector};
pub use self::probe_client::{MAX_SLOWDOWN, ProbeClient};
pub use self::sampler::Sampler;
pub use self::watcher::Watcher;

/// What every run records, under the names that results and expectations use.
pub const STANDARD_METRICS: &[(&str, &str)] = &[
    ("cpu_seconds", "process_cpu_seconds_total"),
    ("threads", "process_threads"),
    ("memory_bytes", "process_resident_memory_bytes"),
    ("context_switches", "process_context_switches_total"),
    ("workers", "starvelab_workers"),
    ("workers_blocked", "starvelab_workers_blocked"),
    ("accept_queue", "starvelab_accept_queue_length"),
    ("requests_in_flight", "starvelab_http_requests_in_flight"),
    ("offloads_running", "starvelab_offloads_running"),
    ("offloads_waiting", "starvelab_offloads_waiting"),
    ("backend_in_flight", "starvelab_backend_queries_in_flight"),
    ("backend_queries", "starvelab_backend_query_duration_seconds_count"),
    ("backend_seconds", "starvelab_backend_query_duration_seconds_sum"),
    ("pool_threads", "starvelab_pool_threads"),
    ("pool_goal", "starvelab_pool_thread_goal"),
    ("pool_queue", "starvelab_pool_queue_length"),
    ("injected_for_blocking", r#"starvelab_pool_injections_total{reason="cooperative-blocking"}"#),
    ("injected_for_starvation", r#"starvelab_pool_injections_total{reason="starvation"}"#),
    ("injected_by_hill_climbing", r#"starvelab_pool_injections_total{reason="hill-climbing"}"#),
];

/// The standard metrics, and a scenario's own.
fn selectors(own: &BTreeMap<String, Selector>) -> BTreeMap<String, Selector> {
    let standard = STANDARD_METRICS
        .iter()
        .map(|(name, text)| (name.to_string(), text.parse().expect("a selector")));
    standard.chain(own.clone()).collect()
}
