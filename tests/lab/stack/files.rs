//! What can be told from the files, and from a lab started by them.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::compose::Compose;
use super::dashboard::Dashboard;
use crate::support::{Workspace, finish, repository, starvelab};

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

fn succeeds(program: &str, arguments: &[&str]) {
    let mut command = Command::new(program);
    finish(command.args(arguments).current_dir(repository())).exited_with(0);
}

#[test]
#[ignore = "needs docker-compose"]
fn images_are_pinned_ports_are_local_and_mounted_files_exist() {
    for (name, service) in Compose::read(&[]).services() {
        let list = |key: &str| service[key].as_array().into_iter().flatten();
        if service["build"].is_null() {
            let (_, tag) = service["image"].as_str().unwrap().split_once(':').unwrap();
            // PostgreSQL's releases have two numbers.
            let numbers = if name == "postgres" { 2 } else { 3 };
            assert!(tag.split('.').count() >= numbers, "{name} has the tag {tag}");
        }
        for port in list("ports") {
            assert_eq!(port["host_ip"], "127.0.0.1", "{name}");
        }
        for mount in list("volumes").filter(|mount| mount["type"] == "bind") {
            let source = Path::new(mount["source"].as_str().unwrap());
            assert!(source.exists(), "{name}: {mount}");
            assert_eq!(mount["read_only"], true, "{name}: {mount}");
        }
    }
}

#[test]
#[ignore = "needs docker-compose"]
fn the_binary_knows_each_flag_and_variable_that_compose_gives_it() {
    let compose = Compose::read(&[]);
    let built = compose.services().iter();
    for (name, _) in built.filter(|(_, service)| service["build"].is_object()) {
        let help = finish(starvelab().args(compose.command(name)).arg("--help")).exited_with(0);
        for (variable, _) in compose.environment(name) {
            let flag = variable.replace("STARVELAB_", "--").replace('_', "-").to_lowercase();
            let mut words = help.stdout.split_whitespace();
            assert!(words.any(|word| word == flag), "{name}: {variable}");
        }
    }
}

#[test]
#[ignore = "needs docker-compose"]
fn the_lab_uses_composes_postgres_unless_told_not_to() {
    let database =
        |compose: &Compose| compose.services()["lab"]["environment"]["STARVELAB_DATABASE"].clone();
    let compose = Compose::read(&[]);
    let [(_, password), (_, user)] = compose.environment("postgres")[..] else { panic!() };
    assert_eq!(database(&compose), format!("postgres://{user}:{password}@postgres/{user}"));
    assert_eq!(database(&Compose::read(&[("STARVELAB_COMPOSE_DATABASE", "")])), "");
    let in_the_shell = Compose::read(&[("STARVELAB_DATABASE", "postgres://elsewhere/shop")]);
    assert_eq!(database(&in_the_shell), database(&compose));
    assert!(read("Dockerfile").contains(r#"ARG FEATURES="postgres""#));
}

#[tokio::test]
#[ignore = "needs docker-compose"]
async fn the_lab_answers_to_its_name_in_compose_and_keeps_its_controls_behind_the_token() {
    assert!(read("deploy/prometheus/prometheus.yml").contains("[lab:9464]"));
    let compose = Compose::read(&[("STARVELAB_TOKEN", "opensesame")]);
    assert!(compose.environment("k6").contains(&("TOKEN", "opensesame")));
    let lab = compose.lab();
    for (host, url, status) in [
        ("lab:8080", lab.url("/healthz"), 200),
        ("localhost:8080", lab.url("/healthz"), 200),
        ("lab:9464", lab.control("/metrics"), 200),
        ("lab:9464", lab.control("/diagnosis"), 401),
        ("lab:9464", lab.control("/diagnosis?token=opensesame"), 200),
        ("localhost:9464", lab.control("/diagnosis?token=opensesame"), 200),
    ] {
        let response = lab.client.get(&url).header("host", host).send().await;
        assert_eq!(response.unwrap().status(), status, "{host} {url}");
    }

    let [one, another] = [(); 2].map(|()| Compose::read(&[]).lab().addresses.token.clone());
    assert_ne!(one, another, "a token that is not chosen must be random");
}

#[test]
#[ignore = "needs docker-compose"]
fn grafana_opens_on_the_incident_for_viewing_only() {
    let compose = Compose::read(&[]);
    let settings = compose.environment("grafana");
    let mounts = compose.services()["grafana"]["volumes"].as_array().unwrap();
    let dashboards = repository().join("dashboards");
    let mount = mounts.iter().find(|it| it["source"].as_str() == dashboards.to_str());
    let folder = mount.unwrap()["target"].as_str().unwrap();

    let home = format!("{folder}/{}", Dashboard::NAMES[0]);
    assert!(settings.contains(&("GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH", &home)));
    assert!(settings.contains(&("GF_AUTH_ANONYMOUS_ORG_ROLE", "Viewer")));
    assert!(settings.contains(&("GF_PLUGINS_PREINSTALL_AUTO_UPDATE", "false")));
    let provider = read("deploy/grafana/provisioning/dashboards/starvelab.yml");
    assert!(provider.contains(&format!("path: {folder}\n")));
    let datasource = read("deploy/grafana/provisioning/datasources/prometheus.yml");
    assert!(datasource.contains("timeInterval: 1s\n"));
    assert!(read("deploy/prometheus/prometheus.yml").contains("scrape_interval: 1s\n"));
}

#[test]
fn the_image_has_the_rust_that_the_crate_needs_and_does_not_run_as_root() {
    let dockerfile = read("Dockerfile");
    assert!(dockerfile.starts_with(concat!("FROM rust:", env!("CARGO_PKG_RUST_VERSION"))));
    let (_, last_stage) = dockerfile.rsplit_once("\nFROM ").unwrap();
    assert!(last_stage.contains("\nUSER 10001"));
}

#[test]
fn each_panel_explains_itself_and_works_with_any_datasource() {
    for dashboard in Dashboard::NAMES.map(Dashboard::read) {
        assert!(dashboard.0["__inputs"].is_null());
        for panel in dashboard.panels() {
            assert_eq!(panel["datasource"]["uid"], "$datasource", "{panel}");
            assert!(panel["description"].is_string(), "{panel}");
            assert!(panel["fieldConfig"]["defaults"]["unit"].is_string(), "{panel}");
            assert!(panel["gridPos"]["w"].is_u64(), "{panel}");
        }
    }
}

#[test]
#[ignore = "needs node and `npm ci --prefix tools/js`"]
fn the_dashboards_are_built_from_source_that_fits_grafanas_schema() {
    succeeds("tools/js/node_modules/.bin/tsc", &["-p", "deploy/grafana/src"]);
    let fresh = Workspace::new();
    let folder = fresh.path().to_str().unwrap();
    succeeds("node", &["deploy/grafana/src/build.js", folder]);
    for name in Dashboard::NAMES {
        let up_to_date = fresh.read_json(name) == Dashboard::read(name).0;
        assert!(up_to_date, "{name} is out of date: npm --prefix tools/js run dashboards");
    }
}

#[test]
#[ignore = "needs promtool"]
fn the_alert_rules_pass_their_cases() {
    succeeds("promtool", &["check", "config", "deploy/prometheus/prometheus.yml"]);
    succeeds("promtool", &["check", "config", "deploy/prometheus/local/prometheus.yml"]);
    succeeds("promtool", &["test", "rules", "deploy/prometheus/alerts.test.yml"]);
}

#[test]
fn each_alert_has_a_section_in_the_runbook() {
    let runbook = read("docs/alerts.md");
    for rule in read("deploy/prometheus/alerts.yml").split("- alert: ").skip(1) {
        let name = rule.lines().next().unwrap();
        assert!(runbook.contains(&format!("## {name}\n")), "{name}");
        assert!(rule.contains(&format!("docs/alerts.md#{}\n", name.to_lowercase())));
    }
}
