//! Faulty on purpose: each call is spawned, so it belongs to nobody. Dropping a `JoinHandle` does
//! not stop its task, and throws its outcome away.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::call::Call;
use super::modes::{Answers, NO_CALLS};

/// The losers run on, and go on using the backend.
pub async fn race_detached(calls: Vec<Call>) -> Answers {
    let mut running: FuturesUnordered<_> =
        calls.into_iter().map(|call| tokio::spawn(call.run())).collect();
    let first = running.next().await.ok_or(NO_CALLS)?;
    Ok(vec![first.map_err(|panic| panic.to_string())??])
}

/// The caller hears that all is well, and the errors vanish.
pub fn detached(calls: Vec<Call>) -> Answers {
    for call in calls {
        tokio::spawn(call.run());
    }
    Ok(Vec::new())
}
