//! What every [`Store`] must do. A store's tests run it all with [`suite!`].

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{join_all, try_join_all};
use tokio::time::{sleep, timeout};

use super::{Store, StoreError, StoreLimits};
use crate::model::{
    Callback, Change, DeliveryAttempt, Job, JobId, Pattern, Queue, ReportSpec, Status, Timestamp,
    follow,
};

/// `suite!(open)` makes a test of each behaviour. `open` is an `async fn(StoreLimits)` that returns an
/// empty `Arc<dyn Store>` and whatever must outlive it. An attribute may follow, such as `ignore`.
macro_rules! suite {
    ($open:path $(, #[$attribute:meta])?) => {
        $crate::store::behaviour::suite!(@each $open, [$(#[$attribute])?],
            a_job_runs_to_its_result: LIMITS,
            an_unknown_job_is_not_found: LIMITS,
            one_key_makes_one_job: LIMITS,
            each_job_goes_to_one_claimer: LIMITS,
            a_waiting_claim_wakes_for_a_new_job: LIMITS,
            a_retry_waits_for_its_time: LIMITS,
            a_released_job_is_due_at_once: LIMITS,
            cancelling_voids_the_lease: LIMITS,
            a_finished_job_owes_its_webhook: LIMITS,
            a_late_reader_misses_no_event: LIMITS,
            a_lapsed_lease_moves_and_is_fenced: SHORT_LEASE,
            a_renewed_lease_holds: SHORT_LEASE,
            a_full_queue_refuses: SMALL_QUEUE,
            only_settled_jobs_expire: SHORT_RETENTION,
        );
    };
    (@each $open:path, $attributes:tt, $($name:ident: $limits:ident,)*) => {
        $($crate::store::behaviour::suite!(@one $open, $attributes, $name, $limits);)*
    };
    (@one $open:path, [$($attribute:tt)*], $name:ident, $limits:ident) => {
        #[tokio::test]
        $($attribute)*
        async fn $name() {
            use $crate::store::behaviour;
            let (store, _kept) = $open(behaviour::$limits).await;
            let test = tokio::time::timeout(behaviour::TIME_LIMIT, behaviour::$name(&*store));
            test.await.expect("the store kept the test waiting");
        }
    };
}
pub(crate) use suite;

pub const TIME_LIMIT: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
const MOMENT: Duration = Duration::from_millis(300);

pub const LIMITS: StoreLimits = StoreLimits { capacity: 1000, retention: HOUR, lease: HOUR };
pub const SHORT_LEASE: StoreLimits = StoreLimits { lease: Duration::from_secs(2), ..LIMITS };
pub const SMALL_QUEUE: StoreLimits = StoreLimits { capacity: 2, ..LIMITS };
pub const SHORT_RETENTION: StoreLimits =
    StoreLimits { retention: Duration::from_secs(1), ..LIMITS };

const REPORT: ReportSpec =
    ReportSpec { steps: 3, step: Duration::ZERO, fail_at: None, fail_times: None };

pub fn job() -> Job {
    Job::new(Pattern::Polling, REPORT, None, None)
}

pub fn keyed(key: &str) -> Job {
    Job::new(Pattern::Polling, REPORT, None, Some(key.into()))
}

pub fn with_webhook() -> Job {
    Job::new(Pattern::Webhook, REPORT, Some(Callback::Sink), None)
}

fn complete() -> Change {
    Change::Complete { csv: "a,b\r\n".into() }
}

pub async fn claim_one(store: &dyn Store, queue: Queue) -> Arc<Job> {
    let [job] = store.claim(queue, 1).await.unwrap().try_into().unwrap();
    job
}

async fn start(store: &dyn Store, job: Job) -> Arc<Job> {
    store.submit(job).await.unwrap();
    claim_one(store, Queue::Run).await
}

async fn assert_nothing_due(store: &dyn Store, queue: Queue) {
    let claimed = timeout(MOMENT, store.claim(queue, 1)).await;
    assert!(claimed.is_err(), "{claimed:?}");
}

pub async fn a_job_runs_to_its_result(store: &dyn Store) {
    let queued = store.submit(job()).await.unwrap();
    assert_eq!(store.get(queued.id).await.unwrap(), queued);
    let backlog = store.backlog(Queue::Run).await.unwrap();
    assert!(backlog.depth == 1 && backlog.first_due.is_some());

    let running = claim_one(store, Queue::Run).await;
    assert_eq!((running.id, running.status), (queued.id, Status::Running));
    assert_eq!(store.backlog(Queue::Run).await.unwrap().depth, 0);
    assert_eq!(store.result(queued.id).await, Err(StoreError::NotFound));

    store.update(running.lease(), complete()).await.unwrap();
    assert_eq!(store.get(queued.id).await.unwrap().status, Status::Completed);
    assert_eq!(store.result(queued.id).await.unwrap(), "a,b\r\n");
    assert_nothing_due(store, Queue::Run).await;
    assert_nothing_due(store, Queue::Deliver).await;
}

pub async fn an_unknown_job_is_not_found(store: &dyn Store) {
    let id = JobId::now_v7();
    assert_eq!(store.get(id).await, Err(StoreError::NotFound));
    assert_eq!(store.cancel(id).await, Err(StoreError::NotFound));
    assert_eq!(store.watch(id).await.err(), Some(StoreError::NotFound));
}

pub async fn one_key_makes_one_job(store: &dyn Store) {
    let key = "any text: *.>/ '";
    let jobs = try_join_all((0..20).map(|_| store.submit(keyed(key)))).await.unwrap();
    assert!(jobs.iter().all(|job| job.id == jobs[0].id));
    assert_eq!(claim_one(store, Queue::Run).await.id, jobs[0].id);
    assert_nothing_due(store, Queue::Run).await;
    assert_ne!(store.submit(keyed("another")).await.unwrap().id, jobs[0].id);
}

pub async fn each_job_goes_to_one_claimer(store: &dyn Store) {
    try_join_all((0..30).map(|_| store.submit(job()))).await.unwrap();
    let claim_ten = |_| async {
        let mut jobs = Vec::new();
        while jobs.len() < 10 {
            jobs.extend(store.claim(Queue::Run, (10 - jobs.len()).min(4)).await.unwrap());
        }
        jobs
    };
    let claimed = join_all((0..3).map(claim_ten)).await.concat();
    assert_eq!(claimed.len(), 30);
    assert_eq!(claimed.iter().map(|job| job.id).collect::<HashSet<_>>().len(), 30);
}

pub async fn a_waiting_claim_wakes_for_a_new_job(store: &dyn Store) {
    let (claimed, submitted) = tokio::join!(claim_one(store, Queue::Run), async {
        sleep(MOMENT).await;
        store.submit(job()).await.unwrap()
    });
    assert_eq!(claimed.id, submitted.id);
}

pub async fn a_retry_waits_for_its_time(store: &dyn Store) {
    let first = start(store, job()).await;
    let at = Timestamp::now() + MOMENT;
    let fail = |retry_at| Change::Fail { error: "no".into(), retry_at };
    let waiting = store.update(first.lease(), fail(Some(at))).await.unwrap();
    assert_eq!(waiting.status, Status::Queued);

    let second = claim_one(store, Queue::Run).await;
    assert!(Timestamp::now() >= at);
    assert_eq!((second.attempts.len(), second.retries()), (2, 1));
    let failed = store.update(second.lease(), fail(None)).await.unwrap();
    assert_eq!((failed.status, failed.error.as_deref()), (Status::Failed, Some("no")));
    assert_nothing_due(store, Queue::Run).await;
}

pub async fn a_released_job_is_due_at_once(store: &dyn Store) {
    let first = start(store, job()).await;
    store.update(first.lease(), Change::Release { until: None }).await.unwrap();
    let second = claim_one(store, Queue::Run).await;
    assert_eq!((second.id, second.retries()), (first.id, 0));
}

pub async fn cancelling_voids_the_lease(store: &dyn Store) {
    let running = start(store, job()).await;
    let queued = store.submit(job()).await.unwrap();
    for id in [running.id, queued.id] {
        let (cancelled, by_this_call) = store.cancel(id).await.unwrap();
        assert_eq!((cancelled.status, by_this_call), (Status::Cancelled, true));
        assert_eq!(store.cancel(id).await.unwrap(), (cancelled, false));
    }
    assert_eq!(store.renew(running.lease()).await, Err(StoreError::LeaseLost));
    assert_eq!(store.update(running.lease(), complete()).await, Err(StoreError::LeaseLost));
    assert_eq!(store.result(running.id).await, Err(StoreError::NotFound));
    assert_nothing_due(store, Queue::Run).await;
}

pub async fn a_finished_job_owes_its_webhook(store: &dyn Store) {
    let answered = |status, retry_at| Change::Delivered {
        attempt: DeliveryAttempt {
            at: Timestamp::now(),
            status: Some(status),
            error: None,
            not_before: None,
        },
        retry_at,
    };
    let running = start(store, with_webhook()).await;
    assert_nothing_due(store, Queue::Deliver).await;
    store.update(running.lease(), complete()).await.unwrap();

    let first = claim_one(store, Queue::Deliver).await;
    let at = Timestamp::now() + MOMENT;
    store.update(first.lease(), answered(500, Some(at))).await.unwrap();
    let second = claim_one(store, Queue::Deliver).await;
    assert!(Timestamp::now() >= at);
    let settled = store.update(second.lease(), answered(204, None)).await.unwrap();
    assert_eq!(settled.delivery.as_ref().unwrap().attempts.len(), 2);
    assert_eq!(store.result(settled.id).await.unwrap(), "a,b\r\n");
    assert_nothing_due(store, Queue::Deliver).await;

    let queued = store.submit(with_webhook()).await.unwrap();
    store.cancel(queued.id).await.unwrap();
    assert_eq!(claim_one(store, Queue::Deliver).await.id, queued.id);
}

pub async fn a_late_reader_misses_no_event(store: &dyn Store) {
    let id = store.submit(job()).await.unwrap().id;
    let mut events = Box::pin(follow(store.watch(id).await.unwrap(), 0));
    assert_eq!(events.next().await.unwrap().1.name(), "queued");

    let lease = claim_one(store, Queue::Run).await.lease();
    store.update(lease, Change::Progress { steps_done: 1 }).await.unwrap();
    store.update(lease, complete()).await.unwrap();
    let rest: Vec<_> = events.map(|(id, event)| format!("{id} {}", event.name())).collect().await;
    assert_eq!(rest, ["2 running", "3 progress", "4 progress", "5 progress", "6 completed"]);
}

pub async fn a_lapsed_lease_moves_and_is_fenced(store: &dyn Store) {
    let first = start(store, job()).await;
    let second = claim_one(store, Queue::Run).await;
    assert_eq!((second.id, second.attempts.len(), second.retries()), (first.id, 2, 0));
    assert_eq!(store.renew(first.lease()).await, Err(StoreError::LeaseLost));
    assert_eq!(store.update(first.lease(), complete()).await, Err(StoreError::LeaseLost));
    store.update(second.lease(), complete()).await.unwrap();
}

pub async fn a_renewed_lease_holds(store: &dyn Store) {
    let lease = start(store, job()).await.lease();
    let renew_for_two_terms = async {
        for _ in 0..20 {
            sleep(SHORT_LEASE.lease / 10).await;
            store.renew(lease).await.unwrap();
        }
    };
    tokio::select! {
        taken = store.claim(Queue::Run, 1) => panic!("{taken:?}"),
        () = renew_for_two_terms => {}
    }
}

pub async fn a_full_queue_refuses(store: &dyn Store) {
    let running = start(store, keyed("k")).await;
    store.submit(job()).await.unwrap();
    assert_eq!(store.submit(job()).await, Err(StoreError::Full(2)));
    assert_eq!(store.submit(keyed("k")).await.unwrap().id, running.id);
    store.update(running.lease(), complete()).await.unwrap();
    store.submit(job()).await.unwrap();
}

pub async fn only_settled_jobs_expire(store: &dyn Store) {
    let undelivered = start(store, with_webhook()).await;
    store.update(undelivered.lease(), complete()).await.unwrap();
    let running = start(store, job()).await;
    let settled = start(store, keyed("k")).await;
    store.update(settled.lease(), complete()).await.unwrap();

    while store.get(settled.id).await != Err(StoreError::NotFound) {
        sleep(MOMENT).await;
    }
    assert_eq!(store.result(settled.id).await, Err(StoreError::NotFound));
    assert_ne!(store.submit(keyed("k")).await.unwrap().id, settled.id);
    store.get(undelivered.id).await.unwrap();
    store.get(running.id).await.unwrap();
}
