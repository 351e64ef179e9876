//! `starvelab check` against servers that starve, and against ones that only look as if they did.

use std::process::Command;

use serde_json::{Value, json};

use super::fixture::{Fixture, python};
use super::verdict;
use crate::support::{Process, finish, machine};

/// The behaviour of tests/fixtures/server.py, flags, the exit code, and fields of the result.
type Case = (&'static str, &'static str, i32, Value);

fn judge(server: &Fixture, (behaviour, flags, exit_code, fields): Case) -> Value {
    let flags = format!("--pid {} {flags}", server.pid());
    let result = verdict(&server.url("/work"), &flags, exit_code);
    for (field, expected) in fields.as_object().unwrap() {
        assert_eq!(
            &result[field], expected,
            "{behaviour}: {} {}",
            result["conclusions"], result["steps"]
        );
    }
    result
}

/// Side by side, since at these rates both the servers and the checks are mostly idle.
async fn judge_all<const N: usize>(cases: [Case; N]) -> [Value; N] {
    let _machine = machine().await;
    let servers = cases.map(|case| (Fixture::start(&mut python(case.0)), case));
    std::thread::scope(|scope| {
        let checks = servers.map(|(server, case)| scope.spawn(move || judge(&server, case)));
        checks.map(|check| check.join().unwrap())
    })
}

fn number(result: &Value, field: &str) -> f64 {
    result[field].as_f64().unwrap()
}

#[tokio::test]
#[ignore = "needs Python"]
async fn blocking_is_found_be_it_steady_brief_occasional_or_in_a_pool() {
    let [_, brief, occasional, _] = judge_all([
        ("Blocks", "", 1, json!({ "cause": "starvation", "pool_size": 1, "runtime": "python" })),
        ("BlocksBriefly", "", 1, json!({ "cause": "starvation" })),
        (
            "BlocksOnACacheMiss",
            "--must-hold 30",
            1,
            json!({ "cause": "starvation", "pool_size": null }),
        ),
        ("SharesAThreadPool", "", 1, json!({ "cause": "starvation", "pool_size": 3 })),
    ])
    .await;
    assert!(
        brief["pool_size"].is_null()
            || (brief["pool_size"] == 1 && number(&brief, "hold_ms") < 60.0),
        "{brief}"
    );
    assert!(number(&occasional, "bystander_longest_stall_ms") > 150.0, "{occasional}");
}

#[tokio::test]
#[ignore = "needs Python"]
async fn a_limit_on_concurrency_is_not_starvation() {
    judge_all([
        ("SharesASemaphore", "", 1, json!({ "cause": "shared-limit", "pool_size": null })),
        ("DropsConnections", "", 1, json!({ "cause": "connection-limit", "pool_size": null })),
        ("FailsHealthChecks", "--must-hold 60", 1, json!({ "cause": "refusal" })),
        ("Redirects", "--must-hold 60", 1, json!({ "verdict": "isolated" })),
        ("ApologisesWith200", "--must-hold 60", 1, json!({ "verdict": "isolated" })),
    ])
    .await;
}

#[tokio::test]
#[ignore = "needs Python"]
async fn a_route_is_not_blamed_for_what_it_does_not_do() {
    judge_all([
        ("Awaits", "--must-hold 100", 0, json!({ "verdict": "held", "pool_size": null })),
        ("Streams", "--must-hold 20", 0, json!({ "route_is_stream": true })),
        ("SlowsByItself", "--must-hold 20", 2, json!({ "stopped_by": "hurt-at-rest" })),
        ("StallsByItself", "--must-hold 20", 0, json!({ "verdict": "held" })),
    ])
    .await;
}

#[tokio::test]
#[ignore = "needs Python and taskset"]
async fn computing_on_the_loop_is_told_from_waiting_for_a_core() {
    let _machine = machine().await;
    let server = Fixture::start(&mut python("Computes"));
    judge(&server, ("Computes", "--max-rate 25", 1, json!({ "cause": "computing" })));

    let spin = ["-c", "0", "python3", "-c", "import time\nwhile time.process_time() < 60: pass"];
    let _crowd = [(); 2].map(|()| Process::spawn(Command::new("taskset").args(spin)));
    finish(Command::new("taskset").args(["-cp", "0", &server.pid().to_string()])).exited_with(0);
    judge(&server, ("Computes", "--max-rate 10", 1, json!({ "cause": "overload" })));
}
