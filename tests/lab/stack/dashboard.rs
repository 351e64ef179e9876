use serde_json::Value;

use super::prometheus::{Prometheus, Series};
use crate::support::repository;

/// One of the files in `dashboards/`.
pub struct Dashboard(pub Value);

impl Dashboard {
    pub const NAMES: [&str; 2] = ["incident.json", "jobs.json"];

    pub fn read(name: &str) -> Self {
        let text = std::fs::read(repository().join("dashboards").join(name)).unwrap();
        Self(serde_json::from_slice(&text).unwrap())
    }

    pub fn panels(&self) -> impl Iterator<Item = &Value> {
        let panels = self.0["panels"].as_array().unwrap();
        panels.iter().filter(|panel| panel["type"] != "row")
    }

    /// What the first query of a graph or table has given so far.
    pub async fn shows(&self, title: &str, prometheus: &Prometheus) -> Vec<Series> {
        let mut panels = self.panels().filter(|panel| panel["type"] != "stat");
        let panel = panels.find(|panel| panel["title"] == title).unwrap();
        self.ask(&panel["targets"][0], prometheus).await
    }

    /// Runs a panel's query as Grafana would, with "All" chosen and the last five minutes.
    pub async fn ask(&self, target: &Value, prometheus: &Prometheus) -> Vec<Series> {
        let query = target["expr"].as_str().unwrap();
        let variables = self.0["templating"]["list"].as_array().unwrap();
        let mut chosen = Vec::new();
        for variable in variables.iter().filter(|it| it["type"] == "query") {
            let (series, label) = (variable["query"].as_str())
                .and_then(|query| query.strip_prefix("label_values(")?.strip_suffix(')'))
                .and_then(|arguments| arguments.rsplit_once(", "))
                .unwrap();
            let found = prometheus.history(&fill(series, &chosen)).await;
            let values: Vec<_> = found.iter().flat_map(|it| it.labels[label].as_str()).collect();
            chosen.push((variable["name"].as_str().unwrap(), values.join("|")));
        }
        chosen.extend([("__rate_interval", "4s".into()), ("__range", "5m".into())]);
        prometheus.history(&fill(query, &chosen)).await
    }
}

fn fill(query: &str, variables: &[(&str, String)]) -> String {
    let fill_in =
        |query: String, (name, value): &(_, String)| query.replace(&format!("${name}"), value);
    variables.iter().fold(query.to_owned(), fill_in)
}
