use std::fs::{self, File};
use std::process::Command;
use std::time::SystemTime;

use serde_json::{Value, json};
use url::Url;

use super::compose::Compose;
use crate::support::{Lab, Process, Workspace, client, eventually, repository};

/// The `prometheus` service with its flags, settings and rules, but scraping the given labs.
pub struct Prometheus {
    pub url: String,
    began: u64,
    _process: Process,
    folder: Workspace,
}

/// The labels of a series, and its values a second apart, without those that are not numbers.
pub struct Series {
    pub labels: Value,
    pub values: Vec<f64>,
}

impl Prometheus {
    pub async fn start(compose: &Compose, labs: &[&Lab]) -> Self {
        let folder = Workspace::new();
        let shipped = |name| fs::read_to_string(repository().join("deploy/prometheus").join(name));
        let config = shipped("prometheus.yml").unwrap();
        let (settings, _) = config.split_once("scrape_configs:").unwrap();
        let targets: Vec<_> = labs.iter().map(|lab| lab.addresses.control).collect();
        let scrapes = json!([{"job_name": "starvelab", "static_configs": [{"targets": targets}]}]);
        folder.write("prometheus.yml", &format!("{settings}scrape_configs: {scrapes}"));
        folder.write("alerts.yml", &shipped("alerts.yml").unwrap());

        let flags = compose.command("prometheus").into_iter();
        let _process = Process::spawn(
            Command::new("prometheus")
                .args(flags.map(|flag| flag.replace("=/etc/prometheus/", "=").replace("=/", "=")))
                .arg("--web.listen-address=127.0.0.1:0")
                // Always on since Prometheus 3.9.
                .arg("--enable-feature=native-histograms")
                .current_dir(folder.path())
                .stderr(File::create(folder.path().join("log")).unwrap()),
        );
        let mut prometheus = Self { url: String::new(), began: unix_time(), _process, folder };
        prometheus.url = eventually("Prometheus is ready", async || prometheus.ready_at()).await;
        let scrapes_all = async || {
            let up = prometheus.history("up == 1").await;
            (up.len() == labs.len()).then_some(())
        };
        eventually("Prometheus scrapes each lab", scrapes_all).await;
        prometheus
    }

    fn ready_at(&self) -> Option<String> {
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap();
        let (_, rest) = log.split_once(r#""Listening on""#)?;
        let address = rest.split_once("address=")?.1.split_whitespace().next()?;
        log.contains("Server is ready").then(|| format!("http://{address}"))
    }

    /// What a query gave from the start until now.
    pub async fn history(&self, query: &str) -> Vec<Series> {
        let (start, end) = (self.began.to_string(), unix_time().to_string());
        let range = [("query", query), ("start", &start), ("end", &end), ("step", "1")];
        let url = Url::parse_with_params(&format!("{}/api/v1/query_range", self.url), range);
        let response = client().get(url.unwrap()).send().await.unwrap();
        let answer: Value = response.json().await.unwrap();
        let found = answer["data"]["result"].as_array();
        let series = |series: &Value| Series {
            labels: series["metric"].clone(),
            values: (series["values"].as_array().into_iter().flatten())
                .map(|point| point[1].as_str().unwrap().parse::<f64>().unwrap())
                .filter(|value| value.is_finite())
                .collect(),
        };
        (found.unwrap_or_else(|| panic!("{query}: {answer}")).iter())
            .map(series)
            .filter(|series| !series.values.is_empty())
            .collect()
    }
}

fn unix_time() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}
