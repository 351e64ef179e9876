//! The dashboards and alerts, fed by a real incident.

use std::time::Duration;

use super::compose::Compose;
use super::dashboard::Dashboard;
use super::prometheus::{Prometheus, Series};
use crate::support::{K6, eventually, machine};

#[tokio::test]
#[ignore = "needs docker-compose, Prometheus and k6"]
async fn under_blocking_the_alert_fires_and_every_panel_has_data() {
    let _machine = machine().await;
    let compose = Compose::read(&[("DURATION", "22s"), ("CALM", "0s")]);
    let gentle = [("DURATION", "8s"), ("CALM", "0s"), ("RATE", "20")];
    let dotnet = Compose::read(&[&gentle[..], &[("STARVELAB_EXECUTOR", "dotnet")]].concat());
    let reports = Compose::read(&[("DURATION", "6s"), ("RATE", "4")]);
    let [starved, growing, reporting] = [&compose, &dotnet, &reports].map(Compose::lab);
    let prometheus = Prometheus::start(&compose, &[&starved, &growing, &reporting]).await;

    let (incident, _, polling) = tokio::join!(
        compose.k6("k6", None, &starved, &prometheus),
        dotnet.k6("k6", None, &growing, &prometheus),
        reports.k6("k6", Some("polling.js"), &reporting, &prometheus),
    );
    incident.exited_with(K6::THRESHOLDS_CROSSED);
    polling.exited_with(0);

    let instance = starved.addresses.control;
    let firing = format!(
        r#"ALERTS{{alertname="WorkersStarved",alertstate="firing",instance="{instance}"}}"#
    );
    let fires = async || prometheus.history(&firing).await.pop();
    eventually("WorkersStarved fires", fires).await;

    let mut empty = Vec::new();
    for dashboard in Dashboard::NAMES.map(Dashboard::read) {
        for panel in dashboard.panels() {
            for target in panel["targets"].as_array().unwrap() {
                let found = dashboard.ask(target, &prometheus).await;
                let legend = target["legendFormat"].as_str().unwrap_or_default();
                // These labs have no PostgreSQL. Its own tests check the names.
                let needs_postgres = target["expr"].to_string().contains("starvelab_database_");
                if !needs_postgres && !found.iter().any(|series| fills(legend, series)) {
                    empty.push(format!("{}: {}", panel["title"], target["expr"]));
                }
            }
        }
    }
    assert!(empty.is_empty(), "no data in\n{}", empty.join("\n"));

    let incident = Dashboard::read("incident.json");
    let workers = incident.shows("Workers", &prometheus).await;
    assert!(peak(&workers[0]) > 12.0, "three labs of four, and a pool");
    let findings = incident.shows("Diagnosis", &prometheus).await;
    let rows: Vec<_> = findings.iter().map(|row| &row.labels).collect();
    let names_the_line = rows.iter().any(|row| {
        let location = row["location"].as_str().unwrap_or_default();
        row["kind"] == "worker-blocked"
            && row["route"] == "/orders/blocking/{id}"
            && location.starts_with("src/lessons/orders/blocking.rs:")
    });
    // Other systems have no stack to read.
    assert!(names_the_line || !cfg!(target_os = "linux"), "{rows:?}");
}

#[tokio::test]
#[ignore = "needs docker-compose, Prometheus and k6"]
async fn under_async_no_alert_fires_runners_add_up_and_latency_shows_a_recovery() {
    let _machine = machine().await;
    let compose = Compose::read(&[("STYLE", "async"), ("DURATION", "20s"), ("CALM", "0s")]);
    let lab = compose.lab();
    let prometheus = Prometheus::start(&compose, &[&lab]).await;
    let incident = Dashboard::read("incident.json");
    let latency = async || {
        let lines = incident.shows("Latency", &prometheus).await;
        lines.into_iter().find(|it| it.labels["load"] == "orders")
    };

    // Over half of the run is slow, so the median of the whole run never comes back down.
    let slow_then_healthy = async {
        let backend = async |extra| {
            let url = lab.control(&format!("/slow-backend?extra={extra}"));
            let token = lab.addresses.token.as_ref().unwrap();
            let response = lab.client.post(url).bearer_auth(token).send().await;
            assert_eq!(response.unwrap().status(), 204);
        };
        backend("1s").await;
        eventually("k6's orders show", latency).await;
        tokio::time::sleep(Duration::from_secs(8)).await;
        backend("0").await;
    };
    tokio::join!(
        compose.k6("k6-first", None, &lab, &prometheus),
        compose.k6("k6-second", None, &lab, &prometheus),
        slow_then_healthy,
    );

    let medians = latency().await.unwrap().values;
    let (first, last) = (medians[0], medians[medians.len() - 1]);
    assert!(first > 1.0 && last < 0.5, "{medians:?}");

    // 100 orders and 10 health checks a second.
    let together = incident.shows("Calls by outcome", &prometheus).await;
    let ok = together.iter().find(|it| it.labels["outcome"] == "ok");
    let total = median(ok.unwrap());
    assert!((90.0..130.0).contains(&total), "{total}");
    let runners = incident.shows("Calls by runner", &prometheus).await;
    let each: Vec<_> = runners.iter().map(median).collect();
    assert!(each.len() == 2 && each.iter().all(|rate| (45.0..65.0).contains(rate)), "{each:?}");

    let alerts = r#"ALERTS{alertname="WorkersStarved"} or ALERTS{alertstate="firing"}"#;
    let raised = prometheus.history(alerts).await;
    assert_eq!(raised.first().map(|alert| &alert.labels), None);
}

/// A sum by a label that does not exist has data too, but no name in the legend.
fn fills(legend: &str, series: &Series) -> bool {
    let mut labels = series.labels.as_object().unwrap().keys();
    !legend.contains("{{") || labels.any(|label| legend.contains(&format!("{{{{{label}}}}}")))
}

fn peak(series: &Series) -> f64 {
    series.values.iter().copied().fold(0.0, f64::max)
}

fn median(series: &Series) -> f64 {
    let mut values = series.values.clone();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
