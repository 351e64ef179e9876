//! Faults after public bug reports. Tests find the line that they expect by the word in its comment.

use std::io::Write;
use std::net::{TcpListener, UdpSocket};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{io, thread};

use axum::Router;
use axum::extract::Path;
use axum::routing::get;
use tokio::io::AsyncReadExt;
use tokio::runtime::Builder;
use tokio::task::{spawn_blocking, yield_now};

use crate::{Millis, millis};

/// The time that the short blocks have really been asleep.
static BLOCKED_MICROS: AtomicU64 = AtomicU64::new(0);

pub fn routes() -> Router {
    Router::new()
        .route("/other-runtime/{ms}", get(blocks_another_runtime))
        .route("/lookup", get(looks_up_a_name))
        .route("/library-call", get(reads_a_silent_pipe))
        .route("/spin", get(async || drop(tokio::spawn(reads_past_the_end()))))
        .route("/leak", get(leaks_a_task))
        .route("/short-sleep/{micros}", get(sleeps_briefly))
        .route("/fsync", get(syncs_a_file))
        .route("/blocked-micros", get(async || BLOCKED_MICROS.load(Relaxed).to_string()))
}

/// As actix-web does: each thread has a runtime, and `main` only waits.
pub fn serve_on_two_runtimes(listener: TcpListener, app: &Router) {
    for index in 0..2 {
        let (listener, app) = (listener.try_clone().unwrap(), app.clone());
        let serve = async { axum::serve(tokio::net::TcpListener::from_std(listener)?, app).await };
        let run = || Builder::new_current_thread().enable_all().build()?.block_on(serve);
        thread::Builder::new().name(format!("web-{index}")).spawn(run).unwrap();
    }
}

/// Its threads have the same name as the first runtime's.
async fn blocks_another_runtime(ms: Millis) {
    let other = Builder::new_multi_thread().worker_threads(2).build().unwrap();
    let job = async {
        thread::sleep(millis(ms)); // other-runtime
    };
    let _ = other.spawn(job).await;
    other.shutdown_background();
}

/// Like a resolver whose server does not answer.
async fn looks_up_a_name() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let lookup = move || {
        let _ = socket.recv(&mut [0]); // lookup
        std::hint::black_box(());
    };
    spawn_blocking(lookup).await.unwrap();
}

/// As with `lookup_host`, the job is all Tokio's and the standard library's.
async fn reads_a_silent_pipe() {
    let (reader, _writer) = io::pipe().unwrap();
    let mut file = tokio::fs::File::from_std(std::os::fd::OwnedFd::from(reader).into());
    let _ = file.read(&mut [0]).await;
}

async fn reads_past_the_end() {
    let mut stream = tokio::io::empty();
    while stream.read(&mut [0]).await.is_ok() {
        (0..20_000).for_each(|step| _ = std::hint::black_box(step)); // spin
        yield_now().await;
    }
}

async fn leaks_a_task() {
    let task = tokio::spawn(std::future::pending::<()>());
    let _ = tokio::time::timeout(Duration::from_millis(20), task).await;
}

async fn sleeps_briefly(Path(micros): Path<u64>) {
    count_time_asleep(|| thread::sleep(Duration::from_micros(micros)));
    tokio::time::sleep(Duration::from_micros(micros)).await;
}

async fn syncs_a_file() {
    count_time_asleep(|| {
        let mut file = tempfile::tempfile().unwrap();
        for _ in 0..4 {
            file.write_all(&[0; 4096]).and_then(|()| file.sync_all()).unwrap();
        }
    });
}

/// The kernel knows for how long the thread ran, and waited for a core. The rest is sleep.
fn count_time_asleep(call: impl FnOnce()) {
    let awake = || {
        // This brings the figures up to date.
        thread::yield_now();
        let times = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
        Duration::from_nanos(times.split(' ').take(2).flat_map(str::parse::<u64>).sum())
    };
    let (awake_before, began) = (awake(), Instant::now());
    call();
    let asleep = (awake() - awake_before).abs_diff(began.elapsed());
    BLOCKED_MICROS.fetch_add(asleep.as_micros() as u64, Relaxed);
}
