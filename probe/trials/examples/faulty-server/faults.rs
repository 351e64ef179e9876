//! The faults. Tests find the line that they expect by the word in its comment.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::{Condvar, Mutex, mpsc};
use std::thread::sleep;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use starvelab_probe::{Pool, Route};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::{block_in_place, spawn_blocking};

use crate::{Millis, compute, millis};

pub fn routes() -> Router {
    let many = (0..60).map(|n| format!("/many/{n}/{{ms}}"));
    many.fold(Router::new(), |router, path| router.route(&path, get(sleeps)))
        .route("/sleep/{ms}", get(sleeps))
        .route("/other-sleep/{ms}", get(sleeps))
        .route("/deep/{ms}", get(async |ms: Millis| sleeps_at_depth(5000, millis(ms))))
        .route("/socket/{ms}", get(reads_socket))
        .route("/condvar/{ms}", get(waits_on_condvar))
        .route("/block-on", get(blocks_on_a_timer))
        .route("/background/{ms}", get(blocks_in_background))
        .route("/background-compute/{ms}", get(computes_in_background))
        .route("/lifo", get(strands_a_task))
        .route("/convoy/{ms}", get(sleeps_under_lock))
        .route("/hot-lock/{ms}", get(computes_under_lock))
        .route("/deadlock", get(locks_twice))
        .route("/child", get(waits_for_child))
        .route("/file-lock", get(waits_for_file_lock))
        .route("/log", get(floods_the_log))
        .route("/compute/{ms}", get(async |ms: Millis| compute(millis(ms))))
        .route("/offload/{ms}", get(offloads))
        .route("/in-place/{ms}", get(blocks_in_place))
        .route("/futurelock", get(futurelock))
        .route("/two-connections", get(takes_two_connections))
        .route("/panic", get(panics))
}

async fn sleeps(ms: Millis) {
    sleep(millis(ms)); // sleep
}

fn sleeps_at_depth(depth: u32, time: Duration) {
    match std::hint::black_box(depth) {
        0 => sleep(time), // deep
        _ => sleeps_at_depth(depth - 1, time),
    }
    std::hint::black_box(depth);
}

/// Answers with the kind of error that ended the read, which a signal would change.
async fn reads_socket(ms: Millis) -> String {
    let never_answers = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut stream = TcpStream::connect(never_answers.local_addr().unwrap()).unwrap();
    stream.set_read_timeout(Some(millis(ms))).unwrap();
    compute(Duration::from_millis(60));
    let result = stream.read(&mut [0]); // socket
    format!("{:?}", result.unwrap_err().kind())
}

async fn waits_on_condvar(ms: Millis) {
    let (lock, never) = (Mutex::new(()), Condvar::new());
    drop(never.wait_timeout(lock.lock().unwrap(), millis(ms))); // condvar
}

async fn blocks_on_a_timer() {
    fn block_on(future: impl Future) {
        let mut future = std::pin::pin!(future);
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());
        while future.as_mut().poll(&mut context).is_pending() {
            std::thread::park(); // block-on
        }
    }
    block_on(tokio::time::sleep(Duration::from_millis(10)));
}

async fn blocks_in_background(ms: Millis) {
    tokio::spawn(async {
        tokio::time::sleep(Duration::from_millis(200)).await;
        sleep(millis(ms)); // background
    });
}

async fn computes_in_background(ms: Millis) {
    tokio::spawn(async { compute(millis(ms)) });
}

async fn strands_a_task() {
    let (reply, replied) = mpsc::channel();
    tokio::spawn(async move { reply.send(()) });
    let _ = replied.recv(); // lifo
}

async fn sleeps_under_lock(ms: Millis) {
    static LOCK: Mutex<()> = Mutex::new(());
    let _held = LOCK.lock(); // waiter
    sleep(millis(ms)); // holder
}

async fn computes_under_lock(ms: Millis) {
    static LOCK: Mutex<()> = Mutex::new(());
    let _held = LOCK.lock(); // hot-lock
    compute(millis(ms));
}

async fn locks_twice() {
    let lock = Mutex::new(());
    let _first = lock.lock();
    let _second = lock.lock(); // deadlock
}

async fn waits_for_child() {
    // `cat` ends with this process, which holds the other end of its input.
    let (input, _kept_open) = std::io::pipe().unwrap();
    let mut cat = Command::new("cat");
    let _ = cat.stdin(input).stderr(Stdio::null()).status(); // child
}

async fn waits_for_file_lock() {
    let [first, second] = [(); 2].map(|()| std::fs::File::open("/proc/self/exe").unwrap());
    first.lock().unwrap();
    second.lock().unwrap(); // file-lock
}

async fn floods_the_log() {
    let _ = std::io::stderr().write_all(&vec![b'.'; 1 << 22]); // log
}

async fn offloads(ms: Millis) {
    let work = move || {
        sleep(millis(ms)); // offload
        std::hint::black_box(());
    };
    spawn_blocking(work).await.unwrap();
}

async fn blocks_in_place(ms: Millis) {
    block_in_place(|| sleep(millis(ms))); // in-place
}

async fn futurelock() {
    let lock = tokio::sync::Mutex::new(());
    let held = lock.lock().await;
    let mut queued = std::pin::pin!(lock.lock());
    tokio::select! {
        _ = &mut queued => {}
        () = tokio::time::sleep(Duration::from_millis(10)) => {
            drop(held);
            drop(lock.lock().await); // futurelock
        }
    }
}

async fn takes_two_connections() {
    static CONNECTIONS: Semaphore = Semaphore::const_new(2);
    let _first = CONNECTIONS.acquire().await;
    tokio::time::sleep(Duration::from_millis(50)).await;
    let _second = CONNECTIONS.acquire().await;
}

pub async fn blocks_own_pool(pool: Pool, ms: Millis) {
    let (route, (done, finished)) = (Route::current().unwrap(), oneshot::channel::<()>());
    std::thread::spawn(move || {
        let thread = pool.register_thread();
        let _working = thread.working();
        route.scope(|| sleep(millis(ms))); // own-pool
        drop(done);
    });
    let _ = finished.await;
}

async fn panics() {
    panic!("on purpose");
}

pub async fn blocks_main() {
    sleep(Duration::from_secs(3600)); // main
}
