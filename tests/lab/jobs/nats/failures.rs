use std::cell::RefCell;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;
use tokio::time::sleep;

use super::{Worker, api};
use crate::jobs::receiver::Receiver;
use crate::jobs::{expect, expect_json, get_job, job_when, post, quick, submit};
use crate::support::{Lab, Nats, eventually, machine};

/// An election, a pull that died with its server and a lease that lapses may follow one another.
const RECOVERY: Duration = Duration::from_secs(120);

#[tokio::test]
#[ignore = "needs nats-server"]
async fn killing_a_worker_an_instance_and_a_node_under_load_loses_no_job() {
    let _machine = machine().await;
    let (mut nodes, receiver) = (Nats::cluster(), Receiver::start().await);
    let url = nodes.each_ref().map(Nats::url).join(",");
    let [doomed_lab, lab] = [(); 2].map(|()| api(&url, &receiver));
    let [doomed_worker, _worker] = [(); 2].map(|()| Worker::start(&url));

    let mut report = receiver.report("204");
    report["step"] = "500ms".into();
    let requests = [&doomed_lab, &lab, &doomed_lab, &lab].map(|lab| post(lab, "webhook", &report));
    let accepted = RefCell::new(HashSet::new());
    let clients = requests.iter().map(async |request| {
        while let Ok(reply) = request.try_clone().unwrap().send().await {
            if reply.status() != 503 {
                assert_eq!(reply.status(), 202);
                let location = reply.headers()["location"].to_str().unwrap();
                accepted.borrow_mut().insert(location.replace("/jobs/", ""));
            }
            sleep(Duration::from_millis(40)).await;
        }
    });
    let more_are_accepted = async || {
        let goal = accepted.borrow().len() + 60;
        eventually("more jobs are accepted", async || {
            (accepted.borrow().len() >= goal).then_some(())
        })
        .await;
    };
    let kills = async {
        more_are_accepted().await;
        eventually("the worker is busy", async || {
            (doomed_worker.running("webhook").await > 0).then_some(())
        })
        .await;
        drop(doomed_worker);
        more_are_accepted().await;
        drop(doomed_lab);
        more_are_accepted().await;
        leader_of("STARVELAB_RECORDS", &mut nodes).await.kill();
        more_are_accepted().await;
    };
    tokio::select! {
        _ = join_all(clients) => panic!("both instances are gone"),
        () = kills => {}
    }

    let (accepted, began) = (accepted.into_inner(), Instant::now());
    while !accepted.is_subset(&receiver.completed()) {
        let completed = receiver.completed();
        let lost: Vec<_> = accepted.difference(&completed).collect();
        assert!(began.elapsed() < RECOVERY, "never called back: {lost:?}");
        sleep(Duration::from_millis(200)).await;
    }
    let mut moved = 0;
    for id in &accepted {
        let job = expect_json(200, get_job(&lab, id)).await;
        assert_eq!(job["status"], "completed");
        moved += usize::from(job["attempts"] != 1);
    }
    println!("{} jobs accepted, {moved} moved to another worker, none lost", accepted.len());
    assert!(moved > 0, "the kill hit no running job");
}

async fn leader_of<'a>(stream: &str, nodes: &'a mut [Nats]) -> &'a mut Nats {
    let client = async_nats::connect(nodes[0].url()).await.unwrap();
    let stream = async_nats::jetstream::new(client).get_stream(stream).await.unwrap();
    let leader = stream.cached_info().cluster.clone().unwrap().leader;
    nodes.iter_mut().find(|node| node.name == leader).unwrap()
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_job_longer_than_its_lease_runs_once() {
    let nats = Nats::start("");
    let (lab, _rival) = (Lab::start(&["--nats", &nats.url()]), Worker::start(&nats.url()));
    let id = submit(&lab, "polling", &json!({"steps": 1, "step": "13s"})).await;
    assert_eq!(job_when(&lab, &id, "/status", "completed").await["attempts"], 1);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn without_the_broker_the_answer_is_503_until_it_is_back() {
    let (mut nats, receiver) = (Nats::start(""), Receiver::start().await);
    let lab = api(&nats.url(), &receiver);
    let before = submit(&lab, "polling", &quick()).await;
    let events = expect(200, get_job(&lab, &format!("{before}/events"))).await;

    nats.kill();
    let refused = expect(503, post(&lab, "polling", &quick())).await;
    assert!(refused.headers().contains_key("retry-after"));
    expect(503, get_job(&lab, &before)).await;
    expect(200, lab.client.get(lab.url("/healthz"))).await;

    nats.restart();
    let _worker = Worker::start(&nats.url());
    assert!(events.text().await.unwrap().contains("event: completed"));
    completes_a_new_job(&lab).await;

    nats.kill();
    nats.lose_disk();
    nats.restart();
    completes_a_new_job(&lab).await;
    assert_eq!(Lab::start(&["--nats", &nats.url()]).webhook_secret(), lab.webhook_secret());
}

async fn completes_a_new_job(lab: &Lab) {
    let accepted = eventually("a job is accepted", async || {
        let reply = post(lab, "polling", &quick()).send().await.unwrap();
        reply.error_for_status().ok()
    });
    let job: serde_json::Value = accepted.await.json().await.unwrap();
    job_when(lab, job["id"].as_str().unwrap(), "/status", "completed").await;
}
