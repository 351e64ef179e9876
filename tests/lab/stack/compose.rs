use std::process::Command;

use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;

use super::prometheus::Prometheus;
use crate::support::{Finished, K6, Lab, finish, repository, starvelab};

const RECEIVER: &str = "K6_PROMETHEUS_RW_SERVER_URL";

/// `docker-compose.yml` with every profile, as Compose itself reads it.
pub struct Compose(Value);

impl Compose {
    /// `shell` is all that the user's shell has set.
    pub fn read(shell: &[(&str, &str)]) -> Self {
        let mut command = Command::new("docker-compose");
        command
            .args(["--env-file=/dev/null", "--profile=*"])
            .args(["config", "--format=json"])
            .current_dir(repository())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .envs(shell.iter().copied());
        let config = finish(&mut command).exited_with(0);
        assert_eq!(config.stderr, "");
        Self(config.json())
    }

    pub fn services(&self) -> &Map<String, Value> {
        self.0["services"].as_object().unwrap()
    }

    pub fn command(&self, service: &str) -> Vec<&str> {
        let words = self.services()[service]["command"].as_array().unwrap();
        words.iter().map(|word| word.as_str().unwrap()).collect()
    }

    pub fn environment(&self, service: &str) -> Vec<(&str, &str)> {
        let variables = self.services()[service]["environment"].as_object();
        variables
            .into_iter()
            .flatten()
            .filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))
            .collect()
    }

    /// The `lab` service, but on free ports, on the embedded database, and with a scratch folder as
    /// its volume.
    pub fn lab(&self) -> Lab {
        let mut serve = starvelab();
        let command = self.command("lab");
        serve.args(command.iter().map(|word| word.trim_start_matches('/')));
        for (name, value) in self.environment("lab") {
            serve.env(name, value.replace(":8080", ":0").replace(":9464", ":0"));
        }
        Lab::start_with(serve.env("STARVELAB_DATABASE", ""))
    }

    /// Runs one of the k6 services, which finds the lab by its name in compose.
    /// `script` replaces the service's own.
    pub async fn k6(
        &self,
        service: &str,
        script: Option<&str>,
        lab: &Lab,
        prometheus: &Prometheus,
    ) -> Finished {
        let config = NamedTempFile::new().unwrap();
        let hosts = json!({"lab:8080": lab.addresses.server, "lab:9464": lab.addresses.control});
        serde_json::to_writer(&config, &json!({"hosts": hosts})).unwrap();

        let command = self.command(service);
        let ["run", flags @ .., own_script] = &command[..] else {
            panic!("{service} runs {command:?}");
        };
        let environment = self.environment(service);
        let receiver = environment
            .iter()
            .find(|(name, _)| *name == RECEIVER)
            .map(|(_, url)| url.replace("http://prometheus:9090", &prometheus.url));
        let manual = std::fs::read_to_string(repository().join("docs/k6.md")).unwrap();
        let mut k6 = K6::new(script.unwrap_or(own_script), lab, &environment);
        k6.command
            .args(flags)
            .arg("--config")
            .arg(config.path())
            .envs(documented_settings(&manual))
            .env(RECEIVER, receiver.unwrap())
            .env("NO_PROXY", "lab");
        let finished = k6.run().await.finished;
        // Prometheus refuses the samples of runners whose series collide.
        let said = &finished.stderr;
        assert!(!said.contains("Failed to send"), "{said}");
        finished
    }
}

/// What docs/k6.md has users export. The k6 that is tested needs more than the pinned image does.
fn documented_settings(manual: &str) -> impl Iterator<Item = (&str, &str)> {
    let exports = manual.lines().filter_map(|line| line.strip_prefix("export "));
    exports.flat_map(str::split_whitespace).filter_map(|setting| setting.split_once('='))
}
