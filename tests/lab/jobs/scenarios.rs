use serde_json::json;

use crate::support::{Workspace, finish, machine};

/// Two reports, sent at 0 and 100 ms.
fn load(name: &str, pattern: &str, body: &str, by: &str) -> String {
    format!(
        "[[load]]\nname = '{name}'\nurl = '/reports/{pattern}'\nbody = '{body}'\n\
         rate = 10\nduration = '200ms'\nfollow.by = '{by}'\n"
    )
}

#[tokio::test]
async fn the_restart_scenario_tells_lost_from_finished() {
    let _alone = machine().await;
    let run = finish(&mut Workspace::new().starvelab(["run", "restart"])).exited_with(0);
    assert!(run.stdout.contains("accepted jobs were lost"), "{}", run.stdout);
}

#[tokio::test]
async fn every_way_of_following_outlasts_a_restart() {
    let _alone = machine().await;
    let report = r#"{"steps": 3, "step": "1s"}"#;
    let calling_back = r#"{"steps": 3, "step": "1s", "callback_url": "{callback}"}"#;
    let scenario = ["polling", "long-polling", "events"]
        .map(|by| load(&format!("by-{by}"), "polling", report, by))
        .concat()
        + &load("by-callback", "webhook", calling_back, "callback")
        + "[[event]]\nat = '2s'\naction = 'restart'";

    let result = Workspace::new()
        .run_scenario(&format!("linger = '2s'\n{scenario}"), &[])
        .exited_with(0)
        .json();
    let loads = result["variants"][0]["loads"].as_array().unwrap();
    assert_eq!(loads.len(), 4);
    for load in loads {
        assert_eq!((&load["ok"], &load["jobs"]["finished"]), (&json!(2), &json!(2)), "{load}");
        assert!(load["p50_ms"].as_f64() > Some(4000.0), "it did not run again: {load}");
        assert!(load["jobs"]["delay_p50_ms"].is_number(), "{load}");
    }
}

#[tokio::test]
async fn a_202_is_no_success_if_its_job_fails_or_cannot_be_followed() {
    let _alone = machine().await;
    let failing = r#"{"step": "0", "fail_at": 1}"#;
    let scenario =
        load("a", "polling", failing, "events") + &load("b", "fire-and-forget", failing, "polling");
    let result = Workspace::new().run_scenario(&scenario, &[]).exited_with(0).json();
    let loads = &result["variants"][0]["loads"];
    assert_eq!(loads[0]["failures"], json!({"job_failed": 2}));
    assert_eq!(loads[1]["failures"], json!({"job_unnamed": 2}));
    assert_eq!(result["conclusions"][0], "2 of 2 accepted jobs failed.");
}

#[test]
fn waiting_for_a_callback_that_was_never_asked_for_is_refused() {
    let run =
        Workspace::new().run_scenario(&load("a", "webhook", "{}", "callback"), &[]).exited_with(2);
    assert!(run.stderr.contains("must pass on {callback}"), "{}", run.stderr);
}
