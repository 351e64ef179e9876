//! Each rule on a case that earns its sentence, and on look-alikes that do not.

use serde_json::{Value, json};
use starvelab_load::LoadResult;

use super::*;
use crate::measure::report::{ScenarioResult, conclude};

fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

/// A hundred requests with a timeout of 1 s, which all succeed unless `changes` say otherwise.
fn load(changes: Value) -> Value {
    let sound = json!({
        "name": "orders", "timeout_ms": 1000, "scheduled": 100, "attempts": 100, "ok": 100,
        "amplification": 1, "p50_ms": 200, "max_ms": 210,
    });
    with(with(json!(LoadResult::default()), sound), changes)
}

fn failing(cause: &str, changes: Value) -> Value {
    let failed = json!({ "ok": 25, "failed": 75, "failed_percent": 75, "failures": { cause: 75 } });
    load(with(failed, changes))
}

fn counter(increase: f64, standard: bool) -> Value {
    json!({ "peak": increase, "last": increase, "increase": increase, "standard": standard })
}

/// Three quarters of its one load time out, unless `changes` say otherwise.
fn variant(changes: Value) -> VariantResult {
    let usual = json!({
        "name": "default", "loads": [failing("timeout", json!({}))], "diagnosis": [],
        "duration_s": 5,
        "metrics": { "backend_queries": counter(25.0, true), "backend_in_flight": counter(60.0, true) },
    });
    serde_json::from_value(with(with(json!(VariantResult::default()), usual), changes)).unwrap()
}

fn said(changes: Value) -> String {
    draw(&[variant(changes)]).join("\n")
}

#[track_caller]
fn assert_earns(claim: &str, case: Value, look_alikes: &[Value]) {
    let text = said(case.clone());
    assert!(text.contains(claim), "{text}");
    for changes in look_alikes {
        let text = said(with(case.clone(), changes.clone()));
        assert!(!text.contains(claim), "with {changes}: {text}");
    }
}

fn found(kind: &str) -> Value {
    json!({ "diagnosis": [{ "kind": kind, "route": "/orders/{id}", "file": "src/a.rs", "line": 7 }] })
}

fn samples(running: f64, cpu_percent: f64) -> Value {
    let sample =
        json!({ "at_s": 1, "cpu_percent": cpu_percent, "metrics": { "workers_running": running } });
    json!({ "timeline": vec![sample; 6] })
}

#[test]
fn the_backend_is_the_cause_when_its_queries_outlast_the_timeout() {
    let patient = load(json!({ "name": "export", "timeout_ms": 10_000, "max_ms": 4000 }));
    assert_earns(
        "The backend is the cause",
        json!({ "backend_ms": 11, "backend_longest_ms": 4000 }),
        &[
            json!({ "backend_longest_ms": 900 }),
            json!({ "loads": [failing("timeout", json!({})), patient] }),
            json!({ "loads": [load(json!({}))] }),
            found("worker-blocked"),
            retried(3.6, None, 8.0),
            json!({ "metrics": { "backend_in_flight": counter(1.0, true) } }),
        ],
    );
    let starved_too = with(found("worker-blocked"), json!({ "backend_longest_ms": 4000 }));
    assert!(said(starved_too).contains("may not be its only cause"));
}

#[test]
fn the_backend_is_cleared_only_by_its_longest_query() {
    assert_earns(
        "No backend query was slow enough",
        json!({ "backend_ms": 200, "backend_longest_ms": 203 }),
        &[
            json!({ "backend_ms": 11, "backend_longest_ms": 4000 }),
            json!({ "backend_ms": 3000, "backend_longest_ms": 3000 }),
            json!({ "backend_longest_ms": null }),
            json!({ "metrics": { "backend_queries": counter(600.0, true) } }),
        ],
    );
}

#[test]
fn a_slow_backend_hides_the_advice_on_locks() {
    let shown = |longest: u32| {
        let stuck = with(found("requests-stuck"), json!({ "backend_longest_ms": longest }));
        shown_findings(&variant(stuck)).count()
    };
    assert_eq!([shown(4000), shown(50)], [0, 1]);
}

#[test]
fn cpu_is_only_a_little_when_the_threads_were_asleep() {
    assert_earns(
        "used only 12%",
        with(found("worker-blocked"), json!({ "cpu_percent": 12 })),
        &[
            found("cpu-throttled"),
            found("worker-busy"),
            json!({ "diagnosis": null }),
            samples(1.0, 12.0),
        ],
    );
}

#[test]
fn workers_wait_for_a_core_when_they_are_ready_and_get_none() {
    assert_earns("waited for a core", samples(1.0, 30.0), &[samples(1.0, 98.0), samples(0.0, 2.0)]);
}

fn capacity(measured_per_s: f64) -> Value {
    json!({ "backend_longest_ms": 205, "capacity": {
        "pool": "workers", "threads": 4, "latency_ms": 200, "predicted_per_s": 20, "measured_per_s": measured_per_s,
    }})
}

#[test]
fn capacity_is_given_when_the_queries_account_for_the_threads() {
    assert_earns(
        "capacity = 4 workers / 200 ms = 20 queries/s",
        capacity(19.5),
        &[capacity(5.0), capacity(300.0), json!({ "backend_longest_ms": 3000 })],
    );
}

#[test]
fn a_gap_in_capacity_is_a_lock_only_if_one_was_found() {
    let lock = json!({ "diagnosis": [{ "kind": "worker-blocked", "waits_on": "lock" }] });
    assert_earns(
        "also waited for a lock",
        with(capacity(5.0), lock),
        &[found("worker-blocked"), capacity(19.0), json!({ "backend_longest_ms": 3000 })],
    );
    assert!(said(capacity(5.0)).contains("something other than the backend"));
}

#[test]
fn blocking_is_timed_by_its_own_route_in_a_mixed_load() {
    let mixed = json!({
        "loads": [load(json!({}))], "backend_ms": 3.6, "blocked_ms_each": 35,
        "headroom": { "workers": 8, "needed": 7, "rate_per_s": 2000, "full_at_per_s": 2286 },
    });
    let mixed = with(found("worker-blocked"), mixed);
    assert!(said(mixed.clone()).starts_with("At 2,000 requests/s in all, 7 of 8 workers"));
    assert_earns("blocks a worker for 35 ms", mixed, &[json!({ "headroom": null })]);
}

#[test]
fn those_served_have_their_own_median_beside_refusals() {
    let medians = json!({ "p50_ms": 3.3, "served_p50_ms": 203 });
    assert_earns(
        "served took a median of 203 ms",
        json!({ "loads": [failing("http_503", medians.clone())] }),
        &[json!({ "loads": [failing("timeout", medians)] })],
    );
}

#[test]
fn a_target_that_went_down_is_said_to_have() {
    let own_lab = json!({ "server_flags": [] });
    assert_earns(
        "was restarted",
        json!({ "restarted": true }),
        &[own_lab, json!({ "restarted": false })],
    );
    assert_earns(
        "was not listening",
        json!({ "loads": [failing("connection_refused", json!({}))] }),
        &[json!({ "loads": [failing("connection_lost", json!({}))] })],
    );
}

/// The backend recovers at 2 s, and requests arrive until `until_s`.
fn retried(amplification: f64, recovery_s: Option<f64>, until_s: f64) -> Value {
    let slice = json!({ "at_s": until_s, "ok_per_s": 0, "failed_per_s": 9, "attempts_per_s": 9 });
    let load =
        json!({ "amplification": amplification, "recovery_s": recovery_s, "timeline": [slice] });
    json!({
        "loads": [failing("timeout", load)],
        "events": [{ "at_s": 2, "label": "backend recovers", "ends_fault": true }],
    })
}

#[test]
fn a_storm_leads_with_the_retries_and_the_recovery() {
    let named = |name: &str, changes| variant(with(changes, json!({ "name": name })));
    let text = draw(&[
        named("none", retried(1.0, Some(1.5), 8.0)),
        named("eager", retried(3.6, None, 8.0)),
    ]);
    let lead = "With `eager`, retries turned each request of `orders` into 3.6 attempts on average. The failures did not stop";
    assert!(text[0].starts_with(lead), "{text:?}");
    assert!(
        text[1].contains("stopped failing 1.5 s after") && !text[1].contains("etries"),
        "{text:?}"
    );
}

#[test]
fn a_load_fails_to_recover_only_if_it_outlasted_the_fault() {
    assert_earns(
        "did not stop",
        retried(3.6, None, 8.0),
        &[retried(3.6, None, 1.0), json!({ "events": [{ "at_s": 2, "label": "backend +5s" }] })],
    );
}

#[test]
fn variants_that_fail_alike_are_told_apart_by_the_scenarios_own_metrics() {
    let wasting = |seconds| variant(json!({ "metrics": { "wasted": counter(seconds, false) } }));
    let text = draw(&[wasting(40.0), wasting(1.0)]).join("\n");
    assert!(
        text.starts_with("The same requests failed") && text.contains("`wasted` (from 1 with"),
        "{text}"
    );
    assert!(!draw(&[wasting(40.0), wasting(38.0)]).concat().contains("`wasted`"));
}

#[test]
fn the_probes_silence_comes_with_what_it_could_not_see() {
    let note = |changes| what_was_not_found(&[variant(changes)]).concat();
    let quiet = note(json!({ "probe_limits": ["No stacks."] }));
    assert!(quiet.contains("not a slow dependency") && quiet.contains("No stacks."), "{quiet}");
    let noted = note(json!({ "notes": [{ "kind": "tasks-growing", "summary": "Tasks grow." }] }));
    assert!(noted.starts_with("Worth a look") && noted.contains("Tasks grow."), "{noted}");
    assert_eq!(note(found("worker-blocked")) + &note(json!({ "diagnosis": null })), "");
}

#[test]
fn the_next_step_follows_the_evidence() {
    let missed = json!({ "loads": [load(json!({}))], "expectations": [
        { "figure": "cpu_percent", "expected": "< 5", "measured": 9, "held": false },
    ]});
    for (changes, step) in [
        (json!({ "restarted": true }), "server's log for why it stopped"),
        (with(retried(3.6, None, 8.0), json!({ "backend_longest_ms": 4000 })), "retry budget"),
        (with(found("requests-stuck"), json!({ "backend_longest_ms": 4000 })), "backend's queries"),
        (found("requests-stuck"), "handler of /orders/{id}"),
        (found("worker-blocked"), "at src/a.rs:7"),
        (with(found("worker-busy"), samples(1.0, 30.0)), "more CPU"),
        (json!({ "diagnosis": null }), "add --pid or --probe"),
        (json!({}), "what the route calls"),
        (json!({ "loads": [failing("http_404", json!({}))] }), "Check the load's url"),
        (missed, "Open the report"),
        (json!({ "loads": [load(json!({}))] }), "nothing"),
    ] {
        let mut result = ScenarioResult { variants: vec![variant(changes)], ..Default::default() };
        conclude(&mut result);
        let given = result.what_to_do.unwrap_or("nothing".into());
        assert!(given.contains(step), "{step}: {given}");
    }
}
