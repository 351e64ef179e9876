//! A block and a hang in tracked tasks are each named at their line.

#[path = "../support.rs"]
mod support;

use std::time::Duration;

use starvelab_probe::{Kind, Probe};
use tokio::sync::Semaphore;

use support::{expect, get};

fn main() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let probe = runtime.block_on(async { Probe::start("127.0.0.1:0").unwrap() });
    let source = include_str!("main.rs");

    runtime.spawn(probe.track("command", async {
        let permits = Semaphore::new(1);
        let _first = permits.acquire().await;
        let _second = permits.acquire().await; // hang
    }));
    expect(&probe, Kind::TasksStuck, "command", source, "hang");
    assert!(get(probe.local_addr(), "/tasks").contains("1 task named command: waiting for a permit"));
    assert!(get(probe.local_addr(), "/metrics").contains(r#"findings{kind="tasks-stuck"} 1"#));

    runtime.spawn(probe.track("saver", async {
        std::thread::sleep(Duration::from_secs(3600)); // block
    }));
    expect(&probe, Kind::WorkerBlocked, "saver", source, "block");
    runtime.shutdown_background();
}
