//! Correct code that keeps threads busy or requests open, and the fixed versions of the faults.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::sync::Semaphore;
use tokio::task::{block_in_place, spawn_blocking, yield_now};
use tokio::time::sleep;

use crate::{Millis, compute, millis};

pub fn routes() -> Router {
    Router::new()
        .route("/healthz", get("ok"))
        .route("/error", get(StatusCode::BAD_GATEWAY))
        .route("/await/{ms}", get(|ms| sleep(millis(ms))))
        .route("/long-poll", get(std::future::pending::<()>))
        .route("/offload-compute/{ms}", get(offloads_computation))
        .route("/in-place-compute/{ms}", get(async |ms| block_in_place(|| compute(millis(ms)))))
        .route("/yielding/{ms}", get(|ms| yields_often(millis(ms), Duration::from_millis(2))))
        .route(
            "/background-yielding/{ms}",
            get(async |ms| drop(tokio::spawn(yields_often(Duration::from_secs(60), millis(ms))))),
        )
        .route("/short-lock", get(locks_briefly))
        .route("/async-lock/{ms}", get(awaits_under_lock))
        .route("/one-connection", get(takes_connections_in_turn))
        .route("/offload-file", get(async || drop(tokio::fs::read("/proc/self/stat").await)))
        .route("/timeout-aborts", get(aborts_after_timeout))
}

async fn offloads_computation(ms: Millis) {
    spawn_blocking(|| compute(millis(ms))).await.unwrap();
}

async fn yields_often(time: Duration, piece: Duration) {
    let until = Instant::now() + time;
    while Instant::now() < until {
        compute(piece);
        yield_now().await;
    }
}

async fn locks_briefly() {
    static LOCK: Mutex<()> = Mutex::new(());
    let _held = LOCK.lock();
    compute(Duration::from_micros(50));
}

async fn awaits_under_lock(ms: Millis) {
    static LOCK: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _held = LOCK.lock().await;
    sleep(millis(ms)).await;
}

async fn takes_connections_in_turn() {
    static CONNECTIONS: Semaphore = Semaphore::const_new(2);
    for _ in 0..2 {
        let _connection = CONNECTIONS.acquire().await;
        sleep(Duration::from_millis(20)).await;
    }
}

async fn aborts_after_timeout() {
    let mut task = tokio::spawn(std::future::pending::<()>());
    let _ = tokio::time::timeout(Duration::from_millis(20), &mut task).await;
    task.abort();
}
