//! Opens the process's own stacks, and says what they lack.

use std::fs::File;
use std::io::ErrorKind;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use starvelab_inspect::steps::{Landmarks, ProcFile, Process, SleepDetail, StackReader, Syscall};
use starvelab_inspect::{Detail, Options};

use crate::platform;
use crate::samples::ThreadId;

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

/// The reader, if it can read a test thread's stack, and what is missing.
pub(super) fn open(
    landmarks: Landmarks,
    own_crates: Vec<String>,
) -> (Option<StackReader>, Option<&'static str>) {
    let options = Options { own_crates, ..Options::default() };
    let Ok(Some(mut reader)) = StackReader::open(Process::Own, &options, Some(landmarks)) else {
        return (None, Some(if StackReader::SUPPORTED { NO_ACCESS } else { UNSUPPORTED }));
    };
    let detail = reader.coverage().detail;
    match detail {
        Detail::Stripped => (None, Some(STRIPPED)),
        _ if !passes_self_test(&mut reader) => (None, Some(NO_ACCESS)),
        Detail::Lines => (Some(reader), None),
        _ => (Some(reader), Some(NO_LINES)),
    }
}

pub(super) fn lost_access() -> Option<&'static str> {
    let refused = File::open(Process::Own.path("mem")).err()?.kind() == ErrorKind::PermissionDenied;
    refused.then_some(NO_ACCESS)
}

/// The stack of a thread whose `syscall` file this is, unless it moves on meanwhile.
pub(super) fn asleep(
    reader: &mut StackReader,
    thread: ThreadId,
    file: &ProcFile,
) -> Option<SleepDetail> {
    let cpu = platform::cpu_time(thread);
    let syscall = Syscall::read(file)?;
    reader.asleep(syscall, || {
        platform::cpu_time(thread) == cpu && Syscall::read(file) == Some(syscall)
    })
}

fn passes_self_test(reader: &mut StackReader) -> bool {
    let (tell, told) = mpsc::channel();
    let (_release, released) = mpsc::channel::<()>();
    let _sleeper = thread::Builder::new().name("probe-self-test".into()).spawn(move || {
        let _ = tell.send(platform::thread_id());
        let _ = released.recv();
    });
    let Ok(thread) = told.recv() else { return false };
    let Some(file) = Process::Own.open_for(thread, "syscall") else { return false };
    (0..500).any(|_| {
        thread::sleep(Duration::from_millis(2));
        asleep(reader, thread, &file).is_some()
    })
}
