//! `apalis-peer FILE TASKS SECONDS` prints how many jobs a second apalis-sqlite enqueues,
//! in-process and with its default settings.

use std::error::Error;
use std::time::{Duration, Instant};

use apalis_core::backend::TaskSink;
use apalis_sqlite::{SqlitePool, SqliteStorage};
use serde_json::{Value, json};
use tokio::task::JoinSet;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [file, tasks, seconds] = &arguments[..] else {
        return Err("usage: apalis-peer FILE TASKS SECONDS".into());
    };
    let pool = SqlitePool::connect(&format!("sqlite://{file}?mode=rwc")).await?;
    SqliteStorage::setup(&pool).await?;

    let start = Instant::now();
    let end = start + Duration::from_secs(seconds.parse()?);
    let clients: JoinSet<u32> =
        (0..tasks.parse()?).map(|_: u32| enqueue_until(SqliteStorage::new(&pool), end)).collect();
    let enqueued: u32 = clients.join_all().await.into_iter().sum();
    println!("{:.0}", f64::from(enqueued) / start.elapsed().as_secs_f64());
    Ok(())
}

async fn enqueue_until(mut storage: SqliteStorage<Value>, end: Instant) -> u32 {
    let mut enqueued = 0;
    while Instant::now() < end {
        let job = json!({"steps": 1, "step": "0s"});
        enqueued += u32::from(storage.push(job).await.is_ok());
    }
    enqueued
}
