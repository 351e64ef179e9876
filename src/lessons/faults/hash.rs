//! Faulty on purpose: a password hash in the handler. Nothing sleeps, but a poll that computes for
//! a fifth of a second withholds its worker just as well.

use std::hash::{DefaultHasher, Hasher};
use std::hint::black_box;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::State;

use crate::lab::Lab;
use crate::lessons::bulkhead::Bulkhead;
use crate::lessons::orders::{Order, OrderQuery, OrderReply, OrderResponses};
use crate::server::Problem;

/// A computation cannot be told to let go, so it must be short.
const MAX_COST: Duration = Duration::from_secs(1);

static HASHERS: LazyLock<Bulkhead> = LazyLock::new(|| Bulkhead::new("places for hashing", 2));

/// Faulty: hashes on its worker for `latency`, which may be up to 1s here.
#[utoipa::path(
    get,
    path = "/faults/hash/faulty/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn hash_on_worker(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    hash_password(cost(&lab, query)?);
    Ok(Json(Order::with_id(query.id)))
}

/// Hashes on the blocking pool, two at a time; 503 with `Retry-After` for the rest.
#[utoipa::path(
    get,
    path = "/faults/hash/fixed/{id}",
    tag = "faults",
    params(OrderQuery),
    responses(OrderResponses)
)]
pub async fn hash_offloaded(State(lab): State<Lab>, query: OrderQuery) -> OrderReply {
    let (cost, place) = (cost(&lab, query)?, HASHERS.enter()?);
    let hash = move || {
        hash_password(cost);
        drop(place);
    };
    lab.executor.offload(hash).await?;
    Ok(Json(Order::with_id(query.id)))
}

fn cost(lab: &Lab, query: OrderQuery) -> Result<Duration, Problem> {
    if query.latency > MAX_COST {
        let latency = humantime::format_duration(query.latency);
        return Err(Problem::invalid("latency", latency, "a duration up to 1s"));
    }
    Ok(query.latency.min(lab.hazards.max_hold()))
}

/// Stands for bcrypt or Argon2, tuned to take `cost`.
fn hash_password(cost: Duration) {
    let (started, mut hasher) = (Instant::now(), DefaultHasher::new());
    while started.elapsed() < cost {
        hasher.write(black_box(&[0; 4096]));
    }
    black_box(hasher.finish());
}
