//! Faulty on purpose: a futurelock. `select!` stops polling a future that is queued for a lock but
//! keeps it alive. The lock is handed to that future, and the same task then waits behind it.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use tokio::sync::Mutex;

use crate::lab::db::Db;
use crate::lab::order::{Order, OrderQuery, OrderReply, OrderResponses};

const FIRST_TRY_TIMEOUT: Duration = Duration::from_millis(10);

/// Faulty: gives up on a borrowed future that waits for a lock, and then takes that lock.
#[utoipa::path(
    get,
    path = "/faults/futurelock/faulty/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn abandon_queued_future(db: Db, query: OrderQuery) -> OrderReply {
    let cache = cache_being_filled(db, query);
    let mut first_try = pin!(read(Arc::clone(&cache)));
    tokio::select! {
        _ = &mut first_try => {}
        () = tokio::time::sleep(FIRST_TRY_TIMEOUT) => drop(cache.lock().await),
    }
    Ok(Json(Order::with_id(query.id)))
}

/// Spawns the first try, so that it runs on and releases the lock.
#[utoipa::path(
    get,
    path = "/faults/futurelock/fixed/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn spawn_queued_future(db: Db, query: OrderQuery) -> OrderReply {
    let cache = cache_being_filled(db, query);
    let mut first_try = tokio::spawn(read(Arc::clone(&cache)));
    tokio::select! {
        _ = &mut first_try => {}
        () = tokio::time::sleep(FIRST_TRY_TIMEOUT) => drop(cache.lock().await),
    }
    Ok(Json(Order::with_id(query.id)))
}

async fn read(cache: Arc<Mutex<Option<Order>>>) {
    let _locked = cache.lock().await;
}

/// A cache whose lock another task holds for the length of one query.
fn cache_being_filled(db: Db, query: OrderQuery) -> Arc<Mutex<Option<Order>>> {
    let cache = Arc::new(Mutex::new(None));
    let mut locked = Arc::clone(&cache).try_lock_owned().expect("a new lock");
    tokio::spawn(async move { *locked = db.fetch(query).await.ok() });
    cache
}
