use serde_json::{Value, json};

use crate::support::Lab;

async fn fan_out(lab: &Lab, request: &str) -> (u16, Value) {
    let reply = lab.get(lab.url(&format!("/fanout/{request}"))).await;
    (reply.status().as_u16(), reply.json().await.unwrap())
}

fn outcomes(reply: &Value) -> String {
    let calls = reply["calls"].as_array().unwrap().iter();
    calls.map(|call| call["outcome"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn each_mode_ends_as_it_should_and_cancels_the_rest() {
    let lab = Lab::start(&[]);
    for (request, status, results, timeline) in [
        ("sequential?calls=1ms,fail:1ms,1ms", 502, json!([]), "ok failed not-started"),
        ("all?calls=20ms,0ms", 200, json!([0, 1]), "ok ok"),
        ("all?calls=60s,fail:0ms,60s", 502, json!([]), "cancelled failed cancelled"),
        ("all-settled?calls=20ms,fail:0ms,1ms", 200, json!([0, 2]), "ok failed ok"),
        ("any?calls=fail:0ms,60s,20ms", 200, json!([2]), "failed cancelled ok"),
        ("any?calls=fail:0ms,fail:5ms", 502, json!([]), "failed failed"),
        ("race?calls=60s,fail:1ms", 502, json!([]), "cancelled failed"),
        ("limited?calls=60s,fail:1ms,1ms&limit=2", 502, json!([]), "cancelled failed not-started"),
        ("limited?calls=50ms,3x1ms&limit=2", 200, json!([0, 1, 2, 3]), "ok ok ok ok"),
    ] {
        let (answered, reply) = fan_out(&lab, request).await;
        assert_eq!(
            (answered, &reply["results"], &*outcomes(&reply)),
            (status, &results, timeline),
            "{request}"
        );
    }
    lab.wait_for_metric("starvelab_backend_queries_in_flight 0").await;
}

#[tokio::test]
async fn all_fails_at_once_however_many_calls_come_before_the_error() {
    let (status, _) = fan_out(&Lab::start(&[]), "all?calls=100x60s,fail:1ms").await;
    assert_eq!(status, 502);
}

#[tokio::test]
async fn an_empty_list_succeeds_unless_the_mode_needs_a_winner() {
    let lab = Lab::start(&[]);
    for (modes, status) in
        [(&["sequential", "all", "all-settled", "limited"][..], 200), (&["any", "race"], 502)]
    {
        for mode in modes {
            assert_eq!(fan_out(&lab, &format!("{mode}?calls=")).await.0, status, "{mode}");
        }
    }
}

#[tokio::test]
async fn bad_input_names_its_field() {
    let lab = Lab::start(&[]);
    for (request, field) in [
        ("al", "mode"),
        ("all?calls=5", "calls"),
        ("all?calls=1001x1ms", "calls"),
        ("limited?limit=0", "limit"),
    ] {
        assert_eq!(fan_out(&lab, request).await.1["field"], field, "{request}");
    }
}
