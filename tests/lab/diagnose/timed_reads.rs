//! A debugger stops each thread, and a socket read with a timeout then fails with `EINTR`.

use std::io::{ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::support::{diagnose, named_code};
use crate::support::{allow_inspection, finish, machine};

const READS: usize = 10_000;
const WORKERS: usize = 32;

#[tokio::test]
async fn no_timed_read_is_interrupted_while_it_is_watched() {
    let _alone = machine().await;
    allow_inspection();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(WORKERS).build();
    let runtime = runtime.unwrap();
    let (timed_out, is_watched) = (Arc::new(AtomicUsize::new(0)), Arc::new(()));
    let readers = Vec::from_iter((0..WORKERS).map(|_| {
        let (timed_out, is_watched) = (timed_out.clone(), Arc::downgrade(&is_watched));
        runtime.spawn(async move {
            let (mut socket, _silent_peer) = UnixStream::pair().unwrap();
            socket.set_read_timeout(Some(Duration::from_millis(4))).unwrap();
            while is_watched.strong_count() > 0 {
                let outcome = socket.read(&mut [0]);
                assert_eq!(outcome.unwrap_err().kind(), ErrorKind::WouldBlock);
                timed_out.fetch_add(1, Relaxed);
            }
        })
    }));

    let mut named = Vec::new();
    while timed_out.load(Relaxed) < READS && !readers.iter().any(|reader| reader.is_finished()) {
        let diagnosis = finish(diagnose(std::process::id()).args(["--json", "--for=2s"])).json();
        named.extend(named_code(&diagnosis["findings"]));
    }
    drop(is_watched);
    runtime.shutdown_background();
    let outcomes = futures_util::future::join_all(readers).await;
    assert!(!outcomes.iter().any(|outcome| outcome.as_ref().is_err_and(|error| error.is_panic())));
    assert!(named.iter().any(|code| code.contains("socket.read(")), "not watched: {named:?}");
}
