//! Hangs that block no thread, their look-alikes, and blocks outside a handler's own poll.

use std::convert::Infallible;
use std::sync::{Arc, LazyLock};
use std::task::Poll;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use futures_util::stream::{self, FuturesUnordered, StreamExt};
use starvelab_probe::Monitor;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, Notify, Semaphore, mpsc, oneshot, watch};
use tokio::time::{interval, sleep, timeout};

use crate::{Millis, millis};

const AN_HOUR: Duration = Duration::from_secs(3600);

pub fn routes(monitor: &Monitor) -> Router {
    Router::new()
        .route("/lost-reply", get(loses_the_reply))
        .route("/silent-peer", get(reads_a_silent_peer))
        .route("/endless-task", get(joins_an_endless_task))
        .route("/endless-set", get(awaits_an_endless_set))
        .route("/dead-pool", get(times_out_at_a_dead_pool))
        .route("/stuck-tasks", get(starts_stuck_tasks))
        .route("/blocking-body", get(streams_and_blocks))
        .route("/blocking-drop", get(blocks_when_dropped))
        .route("/idle-tasks", get(starts_idle_tasks))
        .route("/next-event/{ms}", get(awaits_the_next_event))
        .route("/events", get(streams_events))
        .route("/busy-pool/{ms}", get(queues_at_a_busy_pool))
        .route("/slow-error/{ms}", get(fails_slowly))
        .with_state(monitor.clone())
}

async fn loses_the_reply() {
    let (_reply, replied) = oneshot::channel::<()>();
    let _ = timeout(AN_HOUR, replied).await; // lost-reply
}

async fn reads_a_silent_peer() {
    let never_answers = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut stream = TcpStream::connect(never_answers.local_addr().unwrap()).await.unwrap();
    let _ = stream.read_u8().await; // silent-peer
}

async fn joins_an_endless_task() {
    let _ = tokio::spawn(sleep(AN_HOUR)).await; // endless-task
}

async fn awaits_an_endless_set() {
    let mut set = FuturesUnordered::from_iter([sleep(AN_HOUR)]);
    set.next().await; // endless-set
}

async fn times_out_at_a_dead_pool() -> StatusCode {
    static POOL: Semaphore = Semaphore::const_new(0);
    let permit = timeout(Duration::from_millis(500), POOL.acquire()).await; // dead-pool
    permit.map_or(StatusCode::INTERNAL_SERVER_ERROR, |_| StatusCode::OK)
}

async fn starts_stuck_tasks(State(monitor): State<Monitor>) {
    tokio::spawn(monitor.track("command", takes_a_permit_twice()));
    tokio::spawn(monitor.track("retrier", retries_a_held_lock()));
    // Both are in one task, so each is polled whenever the other is.
    let [(to_ping, ping), (to_pong, pong)] = [mpsc::channel(1), mpsc::channel(1)];
    let ping = monitor.track("ping", fills_a_mailbox(ping, to_pong));
    let pong = monitor.track("pong", fills_a_mailbox(pong, to_ping));
    tokio::spawn(async { tokio::join!(ping, pong) });
}

async fn takes_a_permit_twice() {
    let permits = Semaphore::new(1);
    let _first = permits.acquire().await;
    let _second = permits.acquire().await; // second-permit
}

async fn retries_a_held_lock() {
    let lock = Mutex::new(());
    let _held = lock.lock().await;
    while timeout(Duration::from_secs(1), lock.lock()).await.is_err() {} // held-lock
}

async fn fills_a_mailbox(_inbox: mpsc::Receiver<()>, peer: mpsc::Sender<()>) {
    while peer.send(()).await.is_ok() {} // full-mailbox
}

pub async fn streams_and_blocks() -> Body {
    Body::from_stream(stream::poll_fn(|_| {
        std::thread::sleep(AN_HOUR); // blocking-body
        Poll::Ready(std::hint::black_box(None::<Result<String, Infallible>>))
    }))
}

async fn blocks_when_dropped() {
    struct RollsBack;
    impl Drop for RollsBack {
        fn drop(&mut self) {
            std::thread::sleep(AN_HOUR); // blocking-drop
            std::hint::black_box(());
        }
    }
    let _transaction = RollsBack;
    sleep(AN_HOUR).await;
}

async fn starts_idle_tasks(State(monitor): State<Monitor>) {
    let (jobs, queue) = mpsc::channel::<()>(1);
    let queue = Arc::new(Mutex::new(queue));
    for queue in [queue.clone(), queue.clone(), queue] {
        let works = async move { while queue.lock().await.recv().await.is_some() {} };
        tokio::spawn(monitor.track("worker", works));
    }
    tokio::spawn(monitor.track("connection", reads_a_silent_peer()));
    tokio::spawn(monitor.track("flusher", async move {
        let (_keeps_the_queue_open, input) = (jobs, Notify::new());
        let mut ticks = interval(Duration::from_secs(1));
        loop {
            tokio::select! {
                () = input.notified() => {}
                _ = ticks.tick() => {}
            }
        }
    }));
    // The last of these waits for 12 s, in a queue that moves.
    let permits = Arc::new(Semaphore::new(1));
    for permits in std::iter::repeat_n(permits, 40) {
        tokio::spawn(monitor.track("upload", async move {
            let _permit = permits.acquire().await;
            sleep(Duration::from_millis(300)).await;
        }));
    }
}

async fn awaits_the_next_event(ms: Millis) -> StatusCode {
    static EVENTS: LazyLock<watch::Sender<()>> = LazyLock::new(|| watch::Sender::new(()));
    let event = timeout(millis(ms), EVENTS.subscribe().changed()).await; // next-event
    event.map_or(StatusCode::NO_CONTENT, |_| StatusCode::OK)
}

async fn streams_events() -> Body {
    Body::from_stream(stream::iter(0..5).then(async |event| {
        sleep(Duration::from_secs(3)).await;
        Ok::<_, Infallible>(format!("{event}\n"))
    }))
}

async fn queues_at_a_busy_pool(ms: Millis) {
    static POOL: Semaphore = Semaphore::const_new(1);
    let _permit = POOL.acquire().await;
    sleep(millis(ms)).await;
}

async fn fails_slowly(ms: Millis) -> StatusCode {
    let _ = timeout(AN_HOUR, tokio::spawn(sleep(millis(ms)))).await;
    StatusCode::BAD_GATEWAY
}
