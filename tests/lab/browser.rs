//! The pages in a real browser. The tests themselves are in tests/browser/.

use std::process::Command;

use crate::support::{finish, machine};

async fn run(script: &str) {
    let _machine = machine().await;
    let mut node = Command::new("node");
    node.arg(format!("tests/browser/{script}.js"))
        .env("BINARY", env!("CARGO_BIN_EXE_starvelab"))
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    finish(&mut node).exited_with(0);
}

#[tokio::test]
#[ignore = "needs chromium, node, pdftoppm and `npm ci --prefix tools/js`"]
async fn the_report() {
    run("report").await;
}

#[tokio::test]
#[ignore = "needs chromium, node and `npm ci --prefix tools/js`"]
async fn the_live_page_shows_starvation() {
    run("starvation").await;
}

#[tokio::test]
#[ignore = "needs chromium, node and `npm ci --prefix tools/js`"]
async fn the_live_page_plays_each_kind_of_lesson() {
    run("lessons").await;
}

#[tokio::test]
#[ignore = "needs firefox-esr, node and `npm ci --prefix tools/js`"]
async fn the_live_page_works_in_firefox() {
    run("firefox").await;
}

#[tokio::test]
#[ignore = "needs chromium, node, curl, nats-server and `npm ci --prefix tools/js`"]
async fn the_live_page_shows_long_requests() {
    run("long-requests").await;
}

#[tokio::test]
#[ignore = "needs chromium, node and `npm ci --prefix tools/js`"]
async fn an_event_source_resumes_and_stops() {
    run("event-source").await;
}

#[tokio::test]
#[cfg(target_os = "linux")]
#[ignore = "needs chromium, node, pdftoppm, `npm ci --prefix tools/js` and the right to trace a process"]
async fn the_pages_of_diagnose() {
    run("diagnose").await;
}
