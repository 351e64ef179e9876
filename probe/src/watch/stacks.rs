//! Opens the process's own stacks, and says what they lack.

use std::fs::File;
use std::io::ErrorKind;

use starvelab_inspect::steps::{Landmarks, Process, StackReader, Threads};
use starvelab_inspect::{Detail, Options};

use super::self_test::{self, Failure};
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
const NOT_RECOGNISED: &str = "Findings have no stack or source line: the probe's self-test did not \
    recognise a worker by its stack, as may happen with a Tokio that is newer than the probe.";
const OTHER_KIND_NOT_RECOGNISED: &str = "Of multi-thread and current-thread runtimes, only the kind \
    that the probe was started in is watched: its self-test did not recognise a worker of the other.";
const AWAIT_NOT_RECOGNISED: &str = "A stuck await may be missed, or named wrongly: the probe's \
    self-test did not recognise a wait for a semaphore by its stack.";

/// Call this on the thread that starts the probe, from `caller_file`.
pub(super) fn landmarks(caller_file: &str) -> Landmarks {
    Landmarks {
        tokio: Some(tokio::runtime::Handle::try_current as *const () as u64),
        probe: Some(without_stacks as *const () as u64),
        main: None,
        caller: Some((platform::thread_id(), caller_file.to_owned())),
    }
}

/// The process's threads, and what is missing. They have stacks if the self-test passes for the
/// probe's own kind of runtime.
pub(super) fn open(
    landmarks: Landmarks,
    own_crates: Vec<String>,
    current_thread: bool,
) -> (Threads, Vec<&'static str>) {
    let options = Options { own_crates, ..Options::default() };
    let lacking = |limit| (without_stacks(), vec![limit]);
    let Ok(Some(reader)) = StackReader::open(Process::Own, &options, Some(landmarks)) else {
        return lacking(if StackReader::SUPPORTED { NO_ACCESS } else { UNSUPPORTED });
    };
    let mut limits = match reader.coverage().detail {
        Detail::Stripped => return lacking(STRIPPED),
        Detail::Lines => Vec::new(),
        _ => vec![NO_LINES],
    };
    let mut threads = own_threads(Some(reader));
    match self_test::run(&mut threads, current_thread) {
        Err(Failure::NoStack) => return lacking(NO_ACCESS),
        Err(Failure::NotRecognised) => {
            return (without_stacks(), [limits, vec![NOT_RECOGNISED]].concat());
        }
        Ok(()) => {}
    }
    let other_kind = self_test::run(&mut threads, !current_thread);
    limits.extend(other_kind.err().map(|_| OTHER_KIND_NOT_RECOGNISED));
    let knows_awaits = threads.stacks.as_mut().is_some_and(self_test::recognises_an_await);
    limits.extend((!knows_awaits).then_some(AWAIT_NOT_RECOGNISED));
    (threads, limits)
}

pub(super) fn without_stacks() -> Threads {
    own_threads(None)
}

fn own_threads(stacks: Option<StackReader>) -> Threads {
    let mut threads = Threads::new(Process::Own, stacks);
    threads.reader = Some(platform::thread_id());
    threads
}

pub(super) fn lost_access() -> Option<&'static str> {
    let refused = File::open(Process::Own.path("mem")).err()?.kind() == ErrorKind::PermissionDenied;
    refused.then_some(NO_ACCESS)
}
