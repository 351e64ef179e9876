//! How much of a process can be seen.

use std::path::PathBuf;

/// What could be read of the process, so that no findings is not taken for no faults.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// The program's path, as the process sees it.
    pub program: Option<PathBuf>,
    /// The program was deleted or replaced on disk. The one that runs is still the one read.
    pub program_replaced: bool,
    /// Whether it uses Tokio.
    pub runtime: Runtime,
    /// How much its stacks show.
    pub detail: Detail,
    /// The separate file that the program's debug data comes from.
    pub debug_file: Option<PathBuf>,
    /// Why its memory may not be read.
    pub missing_right: Option<MissingRight>,
    /// False once perf events were refused. `worker-busy` then has no line.
    pub busy_lines: bool,
    /// Inlined and without line tables, a thread in `block_in_place` looks like a blocked worker.
    pub hides_block_in_place: bool,
    /// A thread was seen in Tokio's scheduler.
    pub saw_worker: bool,
    /// Workers were seen at first, and none of late.
    pub lost_workers: bool,
    /// A thread has the name of a worker, and a stack that could not be followed.
    pub unreadable_worker: bool,
    /// A signal, a debugger or its cgroup's freezer has stopped the process.
    pub stopped: bool,
}

/// The asynchronous runtime in a program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Runtime {
    /// It has Tokio's runtime in it.
    Tokio {
        /// Such as `1.38.0`. A vendored copy may show none.
        version: Option<String>,
    },
    /// It has no trace of Tokio.
    NotTokio,
    /// The program cannot be read.
    #[default]
    Unknown,
}

/// How much a thread's stack shows, from most to least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// Functions, files and lines.
    Lines,
    /// Only the functions that were not inlined, as there are no line tables.
    Functions,
    /// Only system calls, as there are no symbols.
    Stripped,
    /// Only whether each thread runs or sleeps.
    #[default]
    ThreadStates,
}

/// Why the kernel refuses to show a process's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingRight {
    /// It belongs to another user.
    OtherUser {
        /// That user.
        uid: u32,
    },
    /// `kernel.yama.ptrace_scope` forbids it.
    Yama {
        /// That setting's value.
        scope: u8,
    },
    /// `CAP_SYS_PTRACE` is missing, as in most containers.
    Ptrace,
}

impl Coverage {
    /// Whether a blocked worker would have been found.
    pub fn can_judge(&self) -> bool {
        self.saw_worker && !self.lost_workers && !self.unreadable_worker && !self.stopped
    }

    /// Whether a stack says what its thread is to Tokio.
    pub(crate) fn shows_roles(&self) -> bool {
        self.runtime != Runtime::NotTokio
            && matches!(self.detail, Detail::Lines | Detail::Functions)
    }

    /// What cannot be seen, in sentences.
    pub(crate) fn limits(&self) -> Vec<String> {
        let about_stacks = match (&self.runtime, self.detail) {
            (_, Detail::ThreadStates) if self.missing_right.is_some() => Some(NO_RIGHT),
            (_, Detail::ThreadStates) => Some(UNREADABLE),
            (Runtime::NotTokio, _) => Some(NOT_TOKIO),
            (_, Detail::Stripped) => Some(STRIPPED),
            _ if !self.saw_worker => Some(NO_WORKER),
            (_, Detail::Functions) => Some(NO_LINES),
            (_, Detail::Lines) => None,
        };
        let no_perf = (self.saw_worker && !self.busy_lines).then_some(NO_PERF);
        let limits = [
            self.stopped.then_some(STOPPED),
            self.lost_workers.then_some(LOST_WORKERS),
            self.unreadable_worker.then_some(UNREADABLE_WORKER),
            about_stacks,
            self.hides_block_in_place.then_some(IN_PLACE),
            no_perf,
        ];
        limits.into_iter().flatten().map(str::to_owned).collect()
    }
}

const NO_RIGHT: &str = "Only thread states can be seen, as this user may not read the process's \
    memory. That takes the same right as attaching a debugger.";
const UNREADABLE: &str = "Only thread states can be seen. Stacks need a 64-bit program on x86-64 \
    or arm64, and a kernel that has /proc/PID/syscall, which some sandboxes lack.";
const NOT_TOKIO: &str =
    "The program has no trace of Tokio, so nothing shows which of its threads must not block.";
const STRIPPED: &str = "The program is stripped, so a blocked worker cannot be told from an idle \
    thread. Give its debug file, or build it without `strip` and with \
    `debug = \"line-tables-only\"` under [profile.release] in Cargo.toml.";
const NO_WORKER: &str =
    "The program has Tokio in it, but no thread was seen running its scheduler.";
const NO_LINES: &str = "Findings name functions but no source line, as line tables are missing. \
    Give the program's debug file, or set `debug = \"line-tables-only\"` under [profile.release] \
    in Cargo.toml.";
const IN_PLACE: &str = "This build hides its calls to block_in_place, which look like stalled \
    workers. So workers are reported only while all of them are stalled.";
const NO_PERF: &str = "A worker that computes has no line, and is a finding only while connections \
    wait for it, as perf events are not allowed here. They need kernel.perf_event_paranoid at 2 or \
    less, or CAP_PERFMON.";
const LOST_WORKERS: &str = "Its workers went out of sight during the watch: its runtime has shut \
    down, it has started another program, or its debug file was overwritten. Run this again.";
const UNREADABLE_WORKER: &str = "A thread has the name of a worker, but its stack could not be \
    followed, as in generated code or a coroutine. It may be a blocked worker.";
const STOPPED: &str =
    "The process is stopped, by a signal, a debugger or a paused container, so none of it runs.";
