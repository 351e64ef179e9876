//! `--database`, judged by what the database itself shows.

mod address;
mod server;

use reqwest::Response;
use serde_json::Value;
use starvelab::internals::STYLES;
use tokio::task::JoinHandle;

use self::server::{PASSWORD, Postgres};
use crate::support::{Lab, Workspace, eventually, finish, machine, repository};

const BOTH_DRIVERS: [&str; 2] = ["async", "spawn-blocking"];

fn send(lab: &Lab, path: &str) -> JoinHandle<reqwest::Result<Response>> {
    tokio::spawn(lab.client.get(lab.url(path)).send())
}

fn slow_orders(lab: &Lab) -> [JoinHandle<reqwest::Result<Response>>; 2] {
    BOTH_DRIVERS.map(|style| send(lab, &format!("/orders/{style}/1?latency=60s")))
}

async fn assert_refused(request: JoinHandle<reqwest::Result<Response>>, cause: &str) {
    let reply = request.await.unwrap().unwrap();
    assert_eq!(reply.status(), 503);
    let problem = reply.text().await.unwrap();
    assert!(problem.contains(cause) && !problem.contains(PASSWORD), "{problem}");
}

async fn assert_serves_again(lab: &Lab) {
    for style in BOTH_DRIVERS {
        let url = lab.url(&format!("/orders/{style}/1?latency=0"));
        let serves = async || (lab.get(url.clone()).await.status() == 200).then_some(());
        eventually(&format!("{style} is served"), serves).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_style_reads_its_order_from_a_schema_of_the_labs_own() {
    let database = Postgres::start(100).await;
    let (embedded, client) = (Lab::start(&[]), database.client().await);
    let labs = [database.lab(&[]), database.lab(&["--executor=dotnet"])];
    let order = async |lab: &Lab, style: &str, id: u64| -> Value {
        lab.get(lab.url(&format!("/orders/{style}/{id}?latency=0"))).await.json().await.unwrap()
    };
    for id in (0..13).chain([u64::MAX]) {
        assert_eq!(order(&labs[0], "async", id).await, order(&embedded, "async", id).await);
    }
    client.batch_execute("UPDATE starvelab.orders SET item = 'tea'").await.unwrap();
    for lab in &labs {
        for style in STYLES.into_iter().filter(|style| *style != "deadlock") {
            assert_eq!(order(lab, style, 42).await["item"], "tea", "{style}");
        }
    }

    let schemas = "SELECT DISTINCT schemaname::text FROM pg_stat_user_tables";
    assert_eq!(client.query_one(schemas, &[]).await.unwrap().get::<_, &str>(0), "starvelab");
    let dashboard = std::fs::read_to_string(repository().join("dashboards/incident.json")).unwrap();
    let metrics = labs[0].metrics().await;
    for query in dashboard.split("starvelab_database_").skip(1) {
        let (name, _) = query.split_once('{').unwrap();
        assert!(metrics.contains(&format!("\nstarvelab_database_{name}")), "{name}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_abandoned_query_runs_on_and_a_cancelled_one_does_not() {
    let database = Postgres::start(100).await;
    let lab = database.lab(&["--max-hold=10m"]);
    let abandoned = lab.get(lab.url("/timeouts/stop-waiting?latency=60s&deadline=10ms")).await;
    assert_eq!(abandoned.status(), 504);
    database.runs(1).await;

    let leaves = send(&lab, "/timeouts/cancel?latency=60s&deadline=60s");
    lab.wait_for_metric(r#"starvelab_database_connections{state="active"} 2"#).await;
    leaves.abort();
    database.runs(1).await;
    assert_serves_again(&lab).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_reset_max_hold_or_a_crash_ends_the_queries_of_that_lab_alone() {
    let database = Postgres::start(100).await;
    let [reset, mut other] = [(); 2].map(|()| database.lab(&["--max-hold=10m"]));
    let (ended, others) = (slow_orders(&reset), slow_orders(&other));
    database.runs(4).await;

    reset.client.post(reset.control("/reset")).send().await.unwrap();
    for request in ended {
        assert_refused(request, "reset").await;
    }
    let impatient = database.lab(&["--max-hold=300ms"]);
    for request in slow_orders(&impatient) {
        assert_refused(request, "--max-hold").await;
    }
    assert_serves_again(&reset).await;
    database.runs(2).await;
    assert!(!others.iter().any(JoinHandle::is_finished));

    other.end_with("KILL").await;
    database.runs(0).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_is_down_or_full_gives_503_until_it_is_back() {
    let mut database = Postgres::start(10).await;
    let lab = database.lab(&[]);
    let cut_off = slow_orders(&lab);
    database.runs(2).await;

    database.stop();
    for request in cut_off.into_iter().chain(slow_orders(&lab)) {
        assert_refused(request, "the database is not available").await;
    }
    lab.wait_for_metric("starvelab_database_up 0").await;
    assert!(!lab.metrics().await.contains("starvelab_database_connections"));

    database.start_again().await;
    lab.wait_for_metric("starvelab_database_up 1").await;
    let mut all_the_rest = Vec::new();
    // A session that has just ended may still hold its place.
    while all_the_rest.len() < 9 {
        all_the_rest.push(database.client().await);
    }
    for request in slow_orders(&lab) {
        assert_refused(request, "too many clients").await;
    }
    drop(all_the_rest);
    assert_serves_again(&lab).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_synchronous_driver_waits_on_a_socket_and_no_output_has_the_password() {
    let _alone = machine().await;
    let (database, folder) = (Postgres::start(100).await, Workspace::new());
    let run = |url: &str| {
        let mut run = folder.starvelab(["run", "sync-driver", "--out=.", "--database", url]);
        finish(run.env("RUST_LOG", "trace"))
    };
    let ran = run(&database.url).exited_with(0);
    let finding = &folder.read_json("result.json")["variants"][0]["diagnosis"][0];
    assert_eq!(finding["waits_on"], "socket", "{finding:#}");
    assert!(finding["file"].as_str().unwrap().ends_with("lessons/orders/sync.rs"), "{finding:#}");
    assert!(ran.stdout.contains("PostgreSQL's own account"), "{}", ran.stdout);

    let wrong = run(&database.url.replace(PASSWORD, &PASSWORD.repeat(2))).exited_with(2);
    assert!(wrong.stderr.contains("password authentication failed"), "{}", wrong.stderr);
    let mut outputs = vec![ran.stdout, ran.stderr, wrong.stderr];
    for command in ["serve", "run", "demo"] {
        let mut help = folder.starvelab([command, "--help"]);
        outputs.push(finish(help.env("STARVELAB_DATABASE", &database.url)).stdout);
    }
    for file in ["result.json", "report.html"] {
        outputs.push(std::fs::read_to_string(folder.path().join(file)).unwrap());
    }
    assert_eq!(outputs.iter().find(|output| output.contains(PASSWORD)), None);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_live_pages_lab_inherits_the_database_off_its_command_line() {
    let _alone = machine().await;
    let database = Postgres::start(100).await;
    let lab = database.lab(&[]);
    let choice = serde_json::json!({"scenario": "incident", "variant": "blocking"});
    lab.client.post(lab.control("/live/load")).json(&choice).send().await.unwrap();
    database.runs(4).await;

    let children = |parent: &str| {
        let listed = finish(std::process::Command::new("pgrep").args(["-a", "-P", parent])).stdout;
        assert!(!listed.contains(PASSWORD), "{listed}");
        listed
    };
    let load = children(&lab.pid().to_string());
    assert!(children(load.split(' ').next().unwrap()).contains(" serve "));
}
