//! A service full of faults and look-alikes. It prints its two addresses, and exits when its
//! standard input closes. Each argument is a switch.
#![allow(clippy::disallowed_methods, reason = "blocking is what it is for")]

mod awaits;
mod faults;
mod grpc;
mod healthy;
mod incidents;

use std::io::{Read, stderr, stdin};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::Path;
use axum::routing::get;
use starvelab_probe::Monitor;
use tokio::net::TcpSocket;
use tokio::runtime::{Builder, Handle};

/// The last segment of most routes: how long the work takes.
type Millis = Path<u64>;

fn millis(Path(millis): Millis) -> Duration {
    Duration::from_millis(millis)
}

fn compute(time: Duration) {
    let started = Instant::now(); // compute
    while started.elapsed() < time {}
}

fn has(switch: &str) -> bool {
    std::env::args().any(|argument| argument == switch)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    tracing_subscriber::fmt().with_writer(stderr).with_ansi(false).init();
    std::thread::spawn(|| {
        let _ = stdin().read(&mut [0]);
        std::process::exit(0);
    });
    let mut runtime = match has("current-thread") {
        true => Builder::new_current_thread(),
        false => Builder::new_multi_thread(),
    };
    let blocking_threads = if has("small-pool") { 4 } else { 512 };
    runtime.worker_threads(4).max_blocking_threads(blocking_threads);
    runtime.thread_keep_alive(Duration::from_secs(2));
    runtime.enable_all().build()?.block_on(serve())
}

async fn serve() -> Result<(), Box<dyn std::error::Error>> {
    let mut app =
        Router::new().merge(faults::routes()).merge(healthy::routes()).merge(incidents::routes());
    let mut probe_address = SocketAddr::from(([127, 0, 0, 1], 0));
    let mut layer = None;
    if !has("no-probe") {
        let probe = Monitor::builder(Handle::current())
            .sample_busy_threads(has("signals"))
            .only_this_runtime(has("only-this-runtime"))
            .portable(has("portable"))
            .long_lived_route("/long-poll")
            .serve(probe_address)?;
        probe_address = probe.local_addr();
        let pool = probe.monitor().pool("own");
        app = app.route("/own-pool/{ms}", get(|ms| faults::blocks_own_pool(pool, ms)));
        app = app.merge(awaits::routes(probe.monitor()));
        layer = (!has("no-layer")).then(|| probe.layer());
    }
    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(1024)?;
    println!("{} {probe_address}", listener.local_addr()?);
    match layer {
        Some(layer) if has("tonic") => return Ok(grpc::serve(listener, layer).await?),
        Some(layer) => app = app.layer(layer),
        None => {}
    }
    if has("runtime-per-thread") {
        incidents::serve_on_two_runtimes(listener.into_std()?, &app);
        return std::future::pending().await;
    }
    let server = axum::serve(listener, app).into_future();
    if has("accept-in-main") {
        return Ok(tokio::join!(server, faults::blocks_main()).0?);
    }
    let server = tokio::spawn(server);
    if has("idle-main") {
        faults::blocks_main().await;
    }
    Ok(server.await??)
}
