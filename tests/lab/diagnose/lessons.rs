//! The line in each lesson that holds a worker. The lab's own probe has no part in this.

use super::support::{diagnose, named_code, send};
use crate::support::{Lab, finish, machine};

/// A request, the lesson's file, and the code at the line that blocks.
const BLOCKING: [(&str, &str, &str); 7] = [
    ("/orders/blocking/1?latency=20s", "orders/blocking.rs", "block_on("),
    ("/orders/sync/1?latency=20s", "orders/sync.rs", "fetch_sync("),
    ("/orders/deadlock/1?latency=1s", "orders/deadlock.rs", "block_on("),
    ("/faults/block-on-timer/faulty/1?latency=20s", "block_on_timer.rs", "block_on(timer"),
    ("/faults/convoy/faulty/1?latency=20s", "convoy.rs", "fetch_sync("),
    ("/faults/lifo/faulty/1?latency=20s", "lifo.rs", "query_sync("),
    ("/faults/stalled-io/faulty/1?latency=20s", "stalled_io.rs", "fetch_sync("),
];

#[tokio::test]
async fn it_names_the_line_in_each_blocking_lesson() {
    let _alone = machine().await;
    for (path, file, code) in BLOCKING {
        let lab = Lab::start(&[]);
        let _requests = send(&lab, path, 1).await;
        let findings = &finish(diagnose(lab.pid()).arg("--json")).exited_with(1).json()["findings"];
        assert_eq!(findings[0]["kind"], "worker-blocked", "{path}");
        assert!(findings[0]["file"].as_str().unwrap().ends_with(file), "{path}: {findings:#}");
        assert!(named_code(findings)[0].contains(code), "{path}: {findings:#}");
    }
}

#[tokio::test]
async fn those_who_wait_for_a_lock_are_apart_from_its_holder() {
    let _alone = machine().await;
    let lab = Lab::start(&[]);
    let _requests = send(&lab, "/faults/convoy/faulty/1?latency=200ms", 50).await;
    let diagnosis = finish(diagnose(lab.pid()).args(["--json", "--for=2s"])).exited_with(1).json();
    let named = named_code(&diagnosis["findings"]);
    for code in [".lock()", "fetch_sync("] {
        assert!(named.iter().any(|line| line.contains(code)), "{code}: {diagnosis:#}");
    }
}

#[tokio::test]
async fn a_lesson_that_computes_has_its_line_or_the_reason_why_not() {
    let _alone = machine().await;
    for path in ["/cpu/inline?work=10s", "/faults/hash/faulty/1?latency=10s"] {
        let lab = Lab::start(&[]);
        let _requests = send(&lab, path, 1).await;
        let diagnosis = finish(diagnose(lab.pid()).arg("--json")).exited_with(1).json();
        assert_eq!(diagnosis["findings"][0]["kind"], "worker-busy", "{diagnosis:#}");
        match diagnosis["findings"][0]["file"].as_str() {
            Some(file) => assert!(file.contains("src/lessons/"), "{diagnosis:#}"),
            None => assert!(diagnosis["limits"].to_string().contains("perf"), "{diagnosis:#}"),
        }
    }
}

#[tokio::test]
async fn correct_blocking_is_listed_and_raises_no_alarm() {
    let _alone = machine().await;
    for style in ["spawn-blocking", "block-in-place"] {
        let lab = Lab::start(&[]);
        let _requests = send(&lab, &format!("/orders/{style}/1?latency=20s"), 10).await;
        let diagnosis = finish(diagnose(lab.pid()).args(["--json", "--for=1s"]));
        let diagnosis = diagnosis.exited_with(0).json();
        assert!(diagnosis["observed"].to_string().contains(" 10 threads blocked"), "{diagnosis:#}");
        assert!(diagnosis["limits"].to_string().contains(".await"), "{diagnosis:#}");
    }
}
