//! The pool on real threads, which channels hold in place.

#![allow(clippy::disallowed_methods, reason = "the tests hold threads on purpose")]

use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use futures_executor::block_on;
use futures_util::future::{Aborted, abortable};
use tokio::sync::oneshot;

use super::*;

fn pool(min_threads: usize, max_threads: usize) -> Arc<Pool> {
    let limits =
        Limits { processors: 1, min_threads, max_threads, timer_shards: 1, cooperative: true };
    Arc::new(Pool::start(limits, |worker| worker.run(|| ())).unwrap())
}

async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(20), future).await.expect("the pool is stuck")
}

async fn until(pool: &Pool, condition: impl Fn(&Pool) -> bool) {
    soon(async {
        while !condition(pool) {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    })
    .await;
}

#[tokio::test]
async fn one_thread_serves_any_number_of_tasks_that_await() {
    let pool = pool(1, 1);
    let tasks = (0..500).map(|number| {
        let inner = pool.clone();
        pool.spawn(async move {
            inner.sleep(Duration::from_millis(5)).await;
            inner.spawn(async move { number }).await
        })
    });
    assert!(soon(futures_util::future::join_all(tasks)).await.into_iter().eq(0..500));
    assert_eq!(pool.counts().threads, 1);
}

#[tokio::test]
async fn the_minimum_of_threads_starts_without_injection() {
    let pool = pool(16, 64);
    let all_running = Arc::new(Barrier::new(16));
    let tasks = (0..16).map(|_| {
        let all_running = all_running.clone();
        pool.spawn(async move { all_running.wait() })
    });
    soon(futures_util::future::join_all(tasks)).await;
    assert!(pool.counts().threads >= 16);
    assert!(!pool.injections().contains_key(&Reason::CooperativeBlocking));
}

#[tokio::test]
async fn blocking_on_a_timer_is_rescued_by_cooperative_injection() {
    let pool = pool(1, 64);
    let inner = pool.clone();
    let delay = Duration::from_millis(300);
    let task = async move { block_on(inner.blocking_wait(inner.sleep(delay))) };
    soon(pool.spawn(task)).await;
    assert_eq!(pool.injections()[&Reason::CooperativeBlocking], 1);
    assert_eq!(pool.counts().blocked, 0);
}

#[tokio::test]
async fn a_thread_that_blocks_unannounced_is_rescued_by_the_gate() {
    let pool = pool(1, 64);
    let (release, held) = mpsc::channel();
    let holder = pool.spawn(async move { held.recv() });
    soon(pool.spawn(async move { release.send(()) })).await.unwrap();
    soon(holder).await.unwrap();
    assert_eq!(pool.goal_changes()[0].reason, Reason::Starvation);
}

#[tokio::test]
async fn an_answer_from_outside_needs_a_thread_but_a_reset_does_not() {
    let pool = pool(1, 1);
    let (answer, answered) = oneshot::channel();
    let inner = pool.clone();
    let (wait, reset) = abortable(async move { inner.blocking_wait(answered).await });
    let task = pool.spawn(async move { block_on(wait) });
    until(&pool, |pool| pool.counts().blocked == 1).await;

    answer.send("answer").unwrap();
    until(&pool, |pool| pool.queued() == 1).await;
    reset.abort();
    assert_eq!(soon(task).await, Err(Aborted));
}

#[tokio::test]
async fn queued_work_runs_after_its_caller_has_left() {
    let pool = pool(1, 1);
    let (release, held) = mpsc::channel();
    let (ran, has_run) = oneshot::channel();
    drop(pool.spawn(async move { held.recv() }));
    drop(pool.spawn(async move { ran.send(()) }));
    release.send(()).unwrap();
    soon(has_run).await.unwrap();
}

#[tokio::test]
async fn a_panic_reaches_the_caller_and_spares_the_thread() {
    let pool = pool(1, 1);
    let failed = tokio::spawn(pool.spawn(async { panic!("on purpose") }));
    assert!(soon(failed).await.unwrap_err().is_panic());
    assert_eq!(soon(pool.spawn(async { 7 })).await, 7);
}

#[tokio::test]
async fn dropping_the_pool_ends_its_threads() {
    let (alive, mut all_gone) = tokio::sync::mpsc::channel::<()>(1);
    let limits = Settings::default().limits().unwrap();
    let pool = Pool::start(limits, move |worker| worker.run(|| alive.clone()));
    soon(pool.as_ref().unwrap().spawn(async {})).await;
    drop(pool);
    assert_eq!(soon(all_gone.recv()).await, None);
}
