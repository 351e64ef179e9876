//! The incident's k6 scripts, run by the real k6.

use crate::support::{K6, Lab, machine};

const ORDERS_FAILED: &str = "call_failed{load:orders}";
const HEALTH_FAILED: &str = "call_failed{load:health}";
const ORDERS_TIME: &str = "call_duration{load:orders}";

#[tokio::test]
#[ignore = "needs k6"]
async fn blocking_fails_orders_and_health_checks() {
    let _machine = machine().await;
    let lab = Lab::start(&[]);
    let run = K6::new("incident.js", &lab, &[("DURATION", "6s")]).run();
    let run = run.await.exited_with(K6::THRESHOLDS_CROSSED);
    assert!(run.figure(ORDERS_FAILED, "value") > 0.8);
    assert!(run.figure(HEALTH_FAILED, "value") > 0.5);
    assert!(run.figure(ORDERS_TIME, "med") >= 1900.0);
}

#[tokio::test]
#[ignore = "needs k6"]
async fn a_timeout_while_connecting_counts_at_its_full_length() {
    let _machine = machine().await;
    // Never accepts, so once its queue is full, connecting hangs.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let deaf = socket.listen(1).unwrap();
    let url = format!("http://{}", deaf.local_addr().unwrap());
    let settings = [("BASE_URL", url.as_str()), ("DURATION", "1s"), ("TIMEOUT", "500ms")];
    let run = K6::new("incident.js", &Lab::start(&[]), &settings).run();
    let run = run.await.exited_with(K6::THRESHOLDS_CROSSED);
    assert_eq!(run.figure("http_req_duration", "med"), 0.0);
    assert!(run.figure(ORDERS_TIME, "min") >= 490.0);
}

#[tokio::test]
#[ignore = "needs k6"]
async fn compare_does_not_blame_a_style_for_the_one_before() {
    let _machine = machine().await;
    let lab = Lab::start(&[]);
    let settings = [("STYLES", "deadlock, Async"), ("DURATION", "2s"), ("TIMEOUT", "1s")];
    let run = K6::new("compare.js", &lab, &settings).run().await;
    let failed = |style| format!("call_failed{{style:{style},load:orders}}");
    assert!(run.figure(&failed("deadlock"), "value") > 0.8);
    assert_eq!(run.figure(&failed("async"), "value"), 0.0);

    let mut cannot_reset = K6::new("compare.js", &lab, &settings);
    cannot_reset.command.env_remove("CONTROL_URL");
    let run = cannot_reset.run().await.exited_with(K6::ABORTED);
    assert!(run.finished.stderr.contains("still starved"));
}

#[tokio::test]
#[ignore = "needs k6"]
async fn two_segments_together_deliver_the_rate_of_one_whole_run() {
    let _machine = machine().await;
    let lab = Lab::start(&[]);
    let settings = [("STYLE", "async"), ("DURATION", "3s")];
    let runner = |segment| {
        let mut k6 = K6::new("incident.js", &lab, &settings);
        k6.command.args(["--execution-segment", segment]);
        k6.command.args(["--execution-segment-sequence", "0,1/2,1"]);
        k6.run()
    };
    let whole = K6::new("incident.js", &lab, &settings).run().await;
    assert_eq!(whole.figure(ORDERS_FAILED, "value"), 0.0);
    assert_eq!(whole.figure(HEALTH_FAILED, "value"), 0.0);

    let (first, second) = tokio::join!(runner("0:1/2"), runner("1/2:1"));
    let [whole, first, second] =
        [whole, first, second].map(|run| run.exited_with(0).figure("calls", "count"));
    // 100 orders and 10 health checks a second. An arrival due at the very end may or may not start.
    for (calls, expected) in [(whole, 330.0), (first + second, whole), (first, second)] {
        assert!((calls - expected).abs() <= 15.0, "{whole} {first} {second}");
    }
}

#[tokio::test]
#[ignore = "needs k6"]
async fn a_bad_setting_is_named() {
    let _machine = machine().await;
    let lab = Lab::start(&[]);
    for (setting, message) in [
        (("RATE", "fast"), "expected a whole number above zero"),
        (("LATENCY", "200"), "expected a number and a unit"),
        (("BASE_URL", "lab:8080"), "expected a URL"),
        (("STYLE", "asink"), "one of async, blocking"),
    ] {
        let run = K6::new("incident.js", &lab, &[setting]).run().await;
        assert_ne!(run.finished.code, Some(0));
        let said = run.finished.stderr;
        assert!(said.contains(message), "{said}");
    }
}
