//! The ways to wait for many calls. The calls belong to the function that waits: when it returns,
//! or its client leaves, those still running are dropped, and that cancels them at the backend.

use futures_util::future::join_all;
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{StreamExt, TryStreamExt};

use super::call::Call;

/// The indexes of the calls whose answers are returned, or why the mode failed.
pub type Answers = Result<Vec<usize>, String>;

pub const NO_CALLS: &str = "there were no calls, so none could answer";

/// Takes the sum of the latencies, and stops at the first error.
pub async fn sequential(calls: Vec<Call>) -> Answers {
    let mut answers = Vec::new();
    for call in calls {
        answers.push(call.run().await?);
    }
    Ok(answers)
}

/// Takes as long as the slowest, and fails at the first error.
pub async fn all(calls: Vec<Call>) -> Answers {
    // Not `try_join_all`: past 30 calls, it notices an error only when that call's turn comes.
    let running: FuturesUnordered<_> = calls.into_iter().map(Call::run).collect();
    let mut answers: Vec<_> = running.try_collect().await?;
    answers.sort_unstable();
    Ok(answers)
}

/// Waits for every outcome, and never fails.
pub async fn all_settled(calls: Vec<Call>) -> Answers {
    let outcomes = join_all(calls.into_iter().map(Call::run)).await;
    Ok(outcomes.into_iter().flatten().collect())
}

/// The first success, or all the errors.
pub async fn any(calls: Vec<Call>) -> Answers {
    let mut running: FuturesUnordered<_> = calls.into_iter().map(Call::run).collect();
    let mut errors = Vec::new();
    while let Some(outcome) = running.next().await {
        match outcome {
            Ok(answer) => return Ok(vec![answer]),
            Err(error) => errors.push(error),
        }
    }
    Err(if errors.is_empty() { NO_CALLS.into() } else { errors.join("; ") })
}

/// The first to finish, well or badly.
pub async fn race(calls: Vec<Call>) -> Answers {
    let mut running: FuturesUnordered<_> = calls.into_iter().map(Call::run).collect();
    let first = running.next().await.ok_or(NO_CALLS)?;
    Ok(vec![first?])
}

/// At most `limit` at once, with the answers in input order. Fails at the first error.
pub async fn limited(calls: Vec<Call>, limit: usize) -> Answers {
    // Not `buffered`: there, one slow call holds back the start of those far behind it.
    let running = stream::iter(calls).map(Call::run).buffer_unordered(limit);
    let mut answers: Vec<_> = running.try_collect().await?;
    answers.sort_unstable();
    Ok(answers)
}
