//! Stores that starvelab 0.1.0 wrote, and was killed over, must open whole.
//!
//! `fixtures/` has them, and in `*-jobs.json` what that server answered about each job, under the
//! job's idempotency key.

#![allow(clippy::disallowed_methods, reason = "the test has nothing else to do")]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use starvelab_common::Nats;
use tokio::time::timeout;

use super::behaviour::{LIMITS, TIME_LIMIT, claim_one, keyed};
use super::{Broker, NatsStore, SqliteStore, Store, StoreLimits};
use crate::model::{Change, DeliveryStatus, JobId, Queue, Status};
use crate::webhook::secret;

const KEEP_FOR_EVER: StoreLimits =
    StoreLimits { retention: Duration::from_secs(1000 * 366 * 24 * 3600), ..LIMITS };

#[derive(Debug, PartialEq, Deserialize)]
struct Answers {
    id: JobId,
    status: Status,
    webhook: Option<DeliveryStatus>,
    result: Option<String>,
    events: Vec<Value>,
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

async fn assert_whole(store: &dyn Store, answers: &str) {
    let jobs: BTreeMap<String, Answers> =
        serde_json::from_slice(&fs::read(fixture(answers)).unwrap()).unwrap();
    for (key, then) in &jobs {
        let job = store.submit(keyed(key)).await.unwrap();
        let mut now = Answers {
            id: job.id,
            status: job.status,
            webhook: job.delivery.as_ref().map(|delivery| delivery.status),
            result: store.result(job.id).await.ok(),
            events: job.events().map(|event| json!([event.name(), event])).collect(),
        };
        // A store may have put the job that the crash cut off back in the queue.
        if key == "running" && now.status == Status::Queued {
            assert_eq!(now.events.pop().unwrap()[0], "retrying");
            now.status = Status::Running;
        }
        assert_eq!(&now, then, "{key}");
    }

    let mut finished = Vec::new();
    for _ in 0..2 {
        let lease = claim_one(store, Queue::Run).await.lease();
        let job = store.update(lease, Change::Complete { csv: String::new() }).await.unwrap();
        finished.push((job.idempotency_key.clone().unwrap(), job.attempts.len()));
    }
    finished.sort();
    assert_eq!(finished, [("queued".into(), 1), ("running".into(), 2)]);

    let owed = claim_one(store, Queue::Deliver).await;
    assert_eq!(owed.id, jobs["webhook-pending"].id);
    assert_eq!(owed.delivery.as_ref().unwrap().attempts[0].status, Some(500));
}

#[tokio::test]
async fn a_data_folder_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["jobs.sqlite", "jobs.sqlite-wal", "webhook-secret"] {
        fs::copy(fixture(name), folder.path().join(name)).unwrap();
    }
    let store = SqliteStore::open(folder.path(), KEEP_FOR_EVER).unwrap();
    timeout(TIME_LIMIT, assert_whole(&store, "sqlite-jobs.json")).await.unwrap();

    let written = fs::read_to_string(fixture("webhook-secret")).unwrap();
    let signature = async |given| {
        secret::load(given, folder.path(), &store).await.unwrap().sign("id", 1, b"").unwrap()
    };
    assert_eq!(signature(None).await, signature(Some(&written)).await);
}

#[tokio::test]
#[ignore = "needs nats-server and tar"]
async fn a_nats_store_opens_whole() {
    let nats = Nats::start_from(&fixture("nats-store.tar.gz"));
    let broker = Broker { nats: Some(nats.url()), ..Default::default() };
    let store = NatsStore::open(&broker, KEEP_FOR_EVER).await.unwrap();
    timeout(TIME_LIMIT, assert_whole(&store, "nats-jobs.json")).await.unwrap();

    let written = fs::read_to_string(fixture("webhook-secret")).unwrap();
    assert_eq!(store.agree_on_secret("another".into()).await.unwrap(), written.trim());
}
