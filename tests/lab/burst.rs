use serde_json::Value;

use crate::support::{Finished, finish, machine, starvelab};

fn run(flags: &str) -> Finished {
    finish(starvelab().arg("burst").args(flags.split(' ')))
}

fn burst(flags: &str) -> Value {
    serde_json::from_str(&run(&format!("--json {flags}")).exited_with(0).stdout).unwrap()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

#[tokio::test]
async fn blocking_makes_the_pool_grow_and_awaiting_does_not() {
    let _machine = machine().await;
    let blocking = burst("--style result --items 30 --processors 2");
    assert!(number(&blocking["peak_threads"]) > 8, "{blocking}");
    assert!(number(&blocking["total_ms"]) >= 400, "{blocking}");
    assert_eq!(blocking["goal_changes"][0]["reason"], "cooperative-blocking");
    assert_eq!(blocking["timeline"][9]["items_done"], 30);

    let awaiting = burst("--style await --items 30 --processors 2");
    assert!(number(&awaiting["peak_threads"]) <= 4, "{awaiting}");
}

#[tokio::test]
async fn without_cooperation_the_gate_ends_the_burst() {
    let _machine = machine().await;
    let result = burst("--items 2 --processors 2 --no-cooperative");
    assert!(number(&result["injections"]["starvation"]) >= 1, "{result}");
    assert_eq!(result["injections"]["cooperative-blocking"], Value::Null);
}

#[tokio::test]
async fn offloading_finds_more_threads_on_tokio_only() {
    let _machine = machine().await;
    let threads = |executor| {
        let flags = format!("--executor {executor} --style offload-sleep --items 20 --delay 300ms");
        number(&burst(&flags)["peak_threads"])
    };
    assert!(threads("tokio") > 12);
    assert!(threads("dotnet") < 12);
}

#[test]
fn blocked_tokio_workers_take_the_items_in_turn() {
    let result = burst("--executor tokio --processors 2 --items 10 --delay 20ms");
    assert_eq!(result["peak_threads"], 2);
    assert!(number(&result["total_ms"]) >= 100, "{result}");
}

#[test]
fn the_summary_compares_with_the_ideal() {
    let stdout = run("--style await --delay 10ms").exited_with(0).stdout;
    for words in ["200 items that each await a timer for 10 ms", "total", "ideal", "ratio"] {
        assert!(stdout.contains(words), "{stdout}");
    }
}

#[test]
fn bad_flags_and_a_deadlock_are_named() {
    for (flags, cause) in [
        ("--min-threads 9 --max-threads 8", "--min-threads 9 is above --max-threads 8"),
        ("--delay 200", "from 1ms to 60s, with its unit"),
        ("--processors 0", "--processors"),
        ("--max-threads 1 --delay 1s", "deadlocked after 0 of 200 items"),
    ] {
        let stderr = run(flags).exited_with(2).stderr;
        assert!(stderr.contains(cause), "{stderr}");
    }
}
