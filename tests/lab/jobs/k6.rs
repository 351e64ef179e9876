use crate::support::{K6, Lab, machine};

const SETTINGS: [(&str, &str); 4] =
    [("RATE", "3"), ("DURATION", "1s"), ("STEPS", "2"), ("STEP", "100ms")];

fn k6(script: &str, lab: &Lab, more: &[(&str, &str)]) -> K6 {
    K6::new(&format!("{script}.js"), lab, &[&SETTINGS, more].concat())
}

#[tokio::test]
#[ignore = "needs k6"]
async fn each_script_follows_its_reports_to_their_end() {
    let _alone = machine().await;
    let lab = Lab::start(&[]);
    let scripts = [
        "inline",
        "fire-and-forget",
        "background-queue",
        "polling",
        "long-polling",
        "webhook",
        "sse",
    ];
    let runs = scripts.map(|script| k6(script, &lab, &[]));
    for run in runs.into_iter().chain([k6("sse", &lab, &[("SOURCE", "job")])]) {
        let run = run.run().await.exited_with(0);
        assert!(run.figure("iterations", "count") >= 3.0);
        assert!(run.figure("job_duration", "min") >= 200.0);
    }
}

#[tokio::test]
#[ignore = "needs k6"]
async fn a_report_that_fails_crosses_the_threshold_though_every_call_succeeds() {
    let _alone = machine().await;
    let lab = Lab::start(&[]);
    for (script, patience) in
        [("fire-and-forget", "2s"), ("long-polling", "20s"), ("webhook", "20s"), ("sse", "20s")]
    {
        let run = k6(script, &lab, &[("FAIL_AT", "1"), ("PATIENCE", patience)]).run().await;
        let run = run.exited_with(K6::THRESHOLDS_CROSSED);
        assert_eq!(
            (run.figure("job_failed", "value"), run.figure("call_failed", "value")),
            (1.0, 0.0),
            "{script}"
        );
    }
}

#[tokio::test]
#[ignore = "needs k6"]
async fn a_sink_behind_a_token_is_read_with_it() {
    let _alone = machine().await;
    let lab = Lab::start(&["--control", "0.0.0.0:0", "--token", "opensesame"]);
    k6("webhook", &lab, &[]).run().await.exited_with(K6::ABORTED);
    k6("webhook", &lab, &[("TOKEN", "opensesame")]).run().await.exited_with(0);
}
