use starvelab_common::Nats;
use tokio::time::timeout;

use super::*;
use crate::model::Status;
use crate::store::behaviour::{self, LIMITS, SHORT_LEASE, SMALL_QUEUE, claim_one, job, keyed};

async fn open(nats: &Nats, limits: StoreLimits) -> anyhow::Result<NatsStore> {
    let broker = Broker { nats: Some(nats.url()), ..Default::default() };
    NatsStore::open(&broker, limits).await
}

async fn fresh(limits: StoreLimits) -> (Arc<NatsStore>, Nats) {
    let nats = Nats::start("");
    (Arc::new(open(&nats, limits).await.unwrap()), nats)
}

behaviour::suite!(fresh, #[ignore = "needs nats-server"]);

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_ticket_whose_submitter_died_makes_one_job_for_its_key() {
    let (store, _nats) = fresh(LIMITS).await;
    let first = keyed("k");
    for job in [&first, &keyed("k")] {
        store.tickets.issue(job).await.unwrap();
    }
    assert_eq!(claim_one(&*store, Queue::Run).await.id, first.id);
    assert_eq!(store.submit(keyed("k")).await.unwrap().id, first.id);
    assert_eq!(store.take(Phase::Run, 1).await, Ok(vec![]));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_webhook_is_owed_though_the_worker_died_before_it_passed_the_ticket_on() {
    let (store, _nats) = fresh(SHORT_LEASE).await;
    store.submit(behaviour::with_webhook()).await.unwrap();
    let lease = claim_one(&*store, Queue::Run).await.lease();
    let complete = Change::Complete { csv: String::new() };
    store.records.edit(lease.id, |record| Ok(record.job.apply(lease, &complete)?)).await.unwrap();

    let owed = async {
        tokio::select! {
            again = claim_one(&*store, Queue::Run) => panic!("{again:?}"),
            owed = claim_one(&*store, Queue::Deliver) => owed,
        }
    };
    let owed = timeout(behaviour::TIME_LIMIT, owed).await.unwrap();
    assert_eq!((owed.id, owed.status), (lease.id, Status::Completed));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_spare_ticket_takes_no_lease_away() {
    let (store, _nats) = fresh(LIMITS).await;
    let job = store.submit(job()).await.unwrap();
    store.tickets.issue(&job).await.unwrap();
    let lease = claim_one(&*store, Queue::Run).await.lease();
    assert_eq!(store.take(Phase::Run, 1).await, Ok(vec![]));
    store.renew(lease).await.unwrap();
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_cancelled_job_frees_its_place_with_no_worker() {
    let (store, _nats) = fresh(SMALL_QUEUE).await;
    for _ in 0..=SMALL_QUEUE.capacity {
        store.cancel(store.submit(job()).await.unwrap().id).await.unwrap();
    }
    assert_eq!(store.backlog(Queue::Run).await.unwrap().depth, 0);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_lower_limit_drops_no_job() {
    let (store, nats) = fresh(LIMITS).await;
    for _ in 0..5 {
        store.submit(job()).await.unwrap();
    }
    let lowered = open(&nats, SMALL_QUEUE).await.unwrap();
    assert_eq!(lowered.claim(Queue::Run, 10).await.unwrap().len(), 5);
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_newer_format_is_refused() {
    let (store, nats) = fresh(LIMITS).await;
    let context = store.streams.connected().unwrap();
    context.publish("starvelab.record.format", "2".into()).await.unwrap().await.unwrap();
    let error = open(&nats, LIMITS).await.err().unwrap();
    assert!(error.to_string().contains("newer starvelab"), "{error}");
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_worker_learns_that_another_process_cancelled_its_job() {
    let (store, nats) = fresh(LIMITS).await;
    let other = open(&nats, LIMITS).await.unwrap();
    for change in [Change::Progress { steps_done: 0 }, Change::Complete { csv: String::new() }] {
        store.submit(job()).await.unwrap();
        let lease = claim_one(&*store, Queue::Run).await.lease();
        other.cancel(lease.id).await.unwrap();
        assert_eq!(store.update(lease, change).await, Err(StoreError::LeaseLost));
        assert_eq!(store.get(lease.id).await.unwrap().status, Status::Cancelled);
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_lone_leaf_node_keeps_one_copy() {
    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let remote = format!("url: \"nats://{}\"", hub.local_addr().unwrap());
    let nats =
        Nats::start(&format!("server_name: leaf\nleafnodes {{ remotes: [{{ {remote} }}] }}"));
    let store = open(&nats, LIMITS).await.unwrap();
    assert!(store.streams.clustered, "it gives a cluster's name");
    behaviour::a_job_runs_to_its_result(&store).await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn an_account_may_require_a_size_and_a_full_stream_drops_no_job() {
    let account = "jetstream { max_bytes_required: true, max_file: 10MB }, users: [{ user: lab }]";
    let nats = Nats::start(&format!("accounts {{ LAB {{ {account} }} }}\nno_auth_user: lab"));
    let open_with = async |nats_stream_mb| {
        let broker = Broker { nats: Some(nats.url()), nats_stream_mb, ..Default::default() };
        NatsStore::open(&broker, LIMITS).await
    };
    for (size, advice) in [(None, "set one with --nats-stream-mb"), (Some(20), "must have room")] {
        let error = open_with(size).await.err().unwrap().to_string();
        assert!(error.contains(advice), "{error}");
    }

    let store = open_with(Some(1)).await.unwrap();
    let mut stored = Vec::new();
    let large = Change::Complete { csv: "x".repeat(300_000) };
    let (refusal, lease) = loop {
        stored.push(store.submit(job()).await.unwrap().id);
        let lease = claim_one(&store, Queue::Run).await.lease();
        if let Err(refusal) = store.update(lease, large.clone()).await {
            break (refusal, lease);
        }
        assert!(stored.len() < 10, "old jobs are being dropped");
    };
    assert!(refusal.to_string().contains("maximum bytes"), "{refusal}");
    for id in stored {
        store.get(id).await.unwrap();
    }
    open_with(Some(2)).await.unwrap().update(lease, large).await.unwrap();
}
