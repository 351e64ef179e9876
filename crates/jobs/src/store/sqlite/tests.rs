#![allow(clippy::disallowed_methods, reason = "the test has nothing else to do")]

use std::fs;

use rusqlite::Connection;
use tempfile::{TempDir, tempdir};

use super::*;
use crate::model::Status;
use crate::store::StoreError;
use crate::store::behaviour::{self, LIMITS, claim_one, job, keyed};

async fn fresh(limits: StoreLimits) -> (Arc<dyn Store>, TempDir) {
    let folder = tempdir().unwrap();
    (Arc::new(SqliteStore::open(folder.path(), limits).unwrap()), folder)
}

behaviour::suite!(fresh);

fn open(folder: &TempDir) -> SqliteStore {
    SqliteStore::open(folder.path(), LIMITS).unwrap()
}

/// Why the store does not open, having checked that the attempt changed nothing.
fn refusal(folder: &TempDir) -> String {
    let contents = || fs::read(folder.path().join(file::NAME)).unwrap();
    let before = contents();
    let error = SqliteStore::open(folder.path(), LIMITS).err().expect("a refusal");
    assert!(contents() == before, "the file was changed");
    format!("{error:#}")
}

fn run_sql(folder: &TempDir, sql: &str) {
    Connection::open(folder.path().join(file::NAME)).unwrap().execute_batch(sql).unwrap();
}

#[tokio::test]
async fn the_next_process_takes_over_at_once_and_knows_the_keys() {
    let folder = tempdir().unwrap();
    let store = open(&folder);
    let id = store.submit(keyed("k")).await.unwrap().id;
    claim_one(&store, Queue::Run).await;
    drop(store);

    let store = open(&folder);
    assert_eq!(store.get(id).await.unwrap().status, Status::Queued);
    assert_eq!(store.submit(keyed("k")).await.unwrap().id, id);
    let again = claim_one(&store, Queue::Run).await;
    assert_eq!((again.id, again.attempts.len(), again.retries()), (id, 2, 0));
}

#[test]
fn a_second_store_on_one_folder_is_refused() {
    let folder = tempdir().unwrap();
    let _first = open(&folder);
    assert!(refusal(&folder).contains("in use by another starvelab"));
}

#[test]
fn a_newer_schema_is_refused() {
    let folder = tempdir().unwrap();
    drop(open(&folder));
    run_sql(&folder, "PRAGMA user_version = 2");
    assert!(refusal(&folder).contains("schema version 2"));
}

#[test]
fn a_foreign_database_is_refused() {
    let folder = tempdir().unwrap();
    run_sql(&folder, "CREATE TABLE accounts (name)");
    for version in [0, 1] {
        run_sql(&folder, &format!("PRAGMA user_version = {version}"));
        assert!(refusal(&folder).contains("another program's database"));
    }
}

#[tokio::test]
async fn a_damaged_file_is_refused() {
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes[..100].fill(b'x'),
        |bytes| bytes[4096..4200].fill(b'x'),
        |bytes| bytes.truncate(6000),
    ];
    for damage in damages {
        let folder = tempdir().unwrap();
        open(&folder).submit(job()).await.unwrap();
        let path = folder.path().join(file::NAME);
        let mut bytes = fs::read(&path).unwrap();
        damage(&mut bytes);
        fs::write(&path, bytes).unwrap();
        let refusal = refusal(&folder);
        assert!(refusal.contains("it is damaged"), "{refusal}");
    }
}

#[tokio::test]
async fn a_damaged_job_holds_up_no_other() {
    let folder = tempdir().unwrap();
    let damaged = open(&folder).submit(job()).await.unwrap();
    run_sql(&folder, "UPDATE jobs SET job = '{'");
    let store = open(&folder);
    let sound = store.submit(job()).await.unwrap();
    assert_eq!(claim_one(&store, Queue::Run).await.id, sound.id);
    assert!(matches!(store.get(damaged.id).await, Err(StoreError::Damaged(_))));
}

#[tokio::test]
async fn a_full_disk_refuses_new_jobs_and_keeps_the_old() {
    let folder = tempdir().unwrap();
    let store = open(&folder);
    let allow_pages = |pages: u32| {
        store.writer.read(move |table| Ok(table.db.pragma_update(None, "max_page_count", pages)?))
    };
    allow_pages(12).await.unwrap();
    let (mut stored, mut refusals) = (Vec::new(), Vec::new());
    for _ in 0..30 {
        for outcome in futures_util::future::join_all((0..8).map(|_| store.submit(job()))).await {
            match outcome {
                Ok(job) => stored.push(job),
                Err(error) => refusals.push(error.to_string()),
            }
        }
    }
    assert!(!stored.is_empty() && !refusals.is_empty());
    assert!(refusals.iter().all(|refusal| refusal.contains("disk is full")), "{refusals:?}");
    assert_eq!(store.backlog(Queue::Run).await.unwrap().depth, stored.len() as u64);
    for job in stored {
        assert_eq!(store.get(job.id).await, Ok(job));
    }

    allow_pages(1000).await.unwrap();
    store.submit(job()).await.unwrap();
}

#[test]
fn a_job_of_schema_version_1_still_reads() {
    let stored = r#"{"id":"01a3b0c2-7d00-7000-8000-000000000001","pattern":"webhook",
        "report":{"steps":2,"step":"1s 500ms","fail_at":2,"fail_times":1},"idempotency_key":"k",
        "status":"completed","attempts":[{"steps_done":1,"setback":{"failed":"no"}},
        {"steps_done":0,"setback":"interrupted"},{"steps_done":2}],
        "delivery":{"callback":{"url":"http://127.0.0.1:1/"},"status":"pending",
        "attempts":[{"at":3,"status":500}]},
        "created_at":1,"finished_at":2,"due_at":4,"fence":4,"leased":false}"#;
    let job: Job = serde_json::from_str(stored).unwrap();
    assert_eq!((job.due(), job.retries()), (Some(Queue::Deliver), 1));
}
