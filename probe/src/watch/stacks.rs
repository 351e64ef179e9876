//! Opens the process's own stacks, and says what they lack.

use std::fs::File;
use std::io::ErrorKind;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use starvelab_inspect::steps::{Landmarks, Process, StackReader, Threads};
use starvelab_inspect::{Detail, Options};

use crate::platform;

const UNSUPPORTED: &str =
    "Findings have no stack or source line: those need Linux on x86-64 or arm64.";
const NO_ACCESS: &str = "Findings have no stack or source line: this process may not read \
    /proc/self/task/*/syscall and /proc/self/mem. That happens after a setuid call, or with file capabilities; \
    start it as its final user, or call prctl(PR_SET_DUMPABLE, 1). Some sandboxes lack those files.";
const STRIPPED: &str = "Findings have no stack or source line, as the program is stripped. Remove \
    `strip`, and set `debug = \"line-tables-only\"` under [profile.release] in Cargo.toml.";
const NO_LINES: &str = "Findings may name functions but no source line, as line tables are missing. \
    Set `debug = \"line-tables-only\"` under [profile.release] in Cargo.toml, for dependencies too.";

/// Call this on the thread that starts the probe, from `caller_file`.
pub(super) fn landmarks(caller_file: &str) -> Landmarks {
    Landmarks {
        tokio: Some(tokio::runtime::Handle::try_current as *const () as u64),
        probe: Some(passes_self_test as *const () as u64),
        main: None,
        caller: Some((platform::thread_id(), caller_file.to_owned())),
    }
}

/// The process's threads, with stacks if a test thread's can be read, and what is missing.
pub(super) fn open(
    landmarks: Landmarks,
    own_crates: Vec<String>,
) -> (Threads, Option<&'static str>) {
    let options = Options { own_crates, ..Options::default() };
    let Ok(Some(reader)) = StackReader::open(Process::Own, &options, Some(landmarks)) else {
        return (
            without_stacks(),
            Some(if StackReader::SUPPORTED { NO_ACCESS } else { UNSUPPORTED }),
        );
    };
    let detail = reader.coverage().detail;
    let mut threads = Threads::new(Process::Own, Some(reader));
    match detail {
        Detail::Stripped => (without_stacks(), Some(STRIPPED)),
        _ if !passes_self_test(&mut threads) => (without_stacks(), Some(NO_ACCESS)),
        Detail::Lines => (threads, None),
        _ => (threads, Some(NO_LINES)),
    }
}

pub(super) fn without_stacks() -> Threads {
    Threads::new(Process::Own, None)
}

pub(super) fn lost_access() -> Option<&'static str> {
    let refused = File::open(Process::Own.path("mem")).err()?.kind() == ErrorKind::PermissionDenied;
    refused.then_some(NO_ACCESS)
}

fn passes_self_test(threads: &mut Threads) -> bool {
    let (tell, told) = mpsc::channel();
    let (_release, released) = mpsc::channel::<()>();
    let _sleeper = thread::Builder::new().name("probe-self-test".into()).spawn(move || {
        let _ = tell.send(platform::thread_id());
        let _ = released.recv();
    });
    let Ok(thread) = told.recv() else { return false };
    (0..500).any(|_| {
        thread::sleep(Duration::from_millis(2));
        threads.read(thread, None, None).is_some_and(|thread| thread.asleep.is_some())
    })
}
