//! What is reported. These types are the JSON of `/diagnosis`.

use std::cmp::Reverse;
use std::fmt;

use serde::{Deserialize, Serialize};

/// What is wrong with the service right now, and what was wrong before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Current findings, in the order of [`Finding::sort`]. None does not prove that the service is
    /// healthy: only each [`Kind`] is looked for, and `limits` says what cannot be seen.
    pub findings: Vec<Finding>,
    /// The last 32 findings that have ended, the latest first.
    pub history: Vec<Finding>,
    /// What cannot be seen in this build or on this machine, and how to get it.
    pub limits: Vec<String>,
    /// Measurements that prove no fault, but are worth a look.
    pub notes: Vec<Note>,
    /// What the probe watches in this process, in sentences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub watched: Vec<String>,
}

/// A measurement that a fault would give, and that correct code can give too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Note {
    /// `busy-outside-requests`, `tasks-growing` or `long-computation`. More may be added.
    pub kind: String,
    /// What was measured, and what it may mean.
    pub summary: String,
}

impl Note {
    #[doc(hidden)]
    pub fn new(kind: &str, summary: String) -> Self {
        Self { kind: kind.to_owned(), summary }
    }
}

/// One cause, at one place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Finding {
    /// The kind of fault.
    pub kind: Kind,
    /// The route template; none for a background task, or without the layer.
    pub route: Option<String>,
    /// The file of the innermost frame of the service's own code, as the compiler recorded it.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u32>,
    /// What the thread is asleep on, or what the `.await` waits for.
    pub waits_on: Option<Wait>,
    /// What happens, without the place.
    pub headline: String,
    /// What happens and where, in one sentence.
    pub summary: String,
    /// The measurements behind the finding.
    pub evidence: Vec<String>,
    /// How to fix it.
    pub advice: String,
    /// The most threads that were affected at once.
    pub threads: usize,
    /// Time lost since the finding began, summed over threads or waiting requests.
    pub time_lost_ms: u64,
    /// When it began, in milliseconds since the Unix epoch.
    pub started_unix_ms: u64,
    /// How long it has lasted.
    pub duration_ms: u64,
    /// The stack, innermost frame first, as far as the task's entry.
    pub frames: Vec<Frame>,
}

impl Finding {
    /// Puts the findings in the order in which to read them: starvation first, then by time lost.
    pub fn sort(findings: &mut [Finding]) {
        findings.sort_by_key(|finding| {
            (!finding.kind.is_starvation(), Reverse(finding.time_lost_ms), finding.line)
        });
    }

    /// Moves `file`, `line` and the summary to the innermost frame that `wanted` accepts, for a
    /// service that blocks inside a shared helper. Without such a frame nothing changes.
    pub fn point_at(&mut self, wanted: impl Fn(&Frame) -> bool) {
        let located = |frame: &&Frame| frame.file.is_some() && wanted(frame);
        if let Some(frame) = self.frames.iter().find(located) {
            self.file = frame.file.clone();
            self.line = frame.line;
        }
        self.summary = match self.location() {
            Some(location) => format!("{} at {location}", self.headline),
            None => self.headline.clone(),
        };
    }

    /// `file:line` without the build machine's folders, such as `src/orders.rs:42`.
    pub fn location(&self) -> Option<String> {
        location(self.file.as_ref()?, self.line)
    }
}

fn location(file: &str, line: Option<u32>) -> Option<String> {
    Some(format!("{}:{}", short_path(file), line?))
}

/// The path inside its package. Every library has a `lib.rs`, so that keeps its package's name.
fn short_path(path: &str) -> &str {
    let folders = ["/src/", "/tests/", "/examples/", "/benches/"];
    let Some(mut cut) = folders.iter().filter_map(|name| path.rfind(name)).max() else {
        // Such as generated code.
        let file_name = path.rsplit('/').next().filter(|_| path.starts_with('/'));
        return file_name.unwrap_or(path);
    };
    if path.ends_with("/src/lib.rs") {
        match path[..cut].rfind('/') {
            Some(package) => cut = package,
            None => return path,
        }
    }
    &path[cut + 1..]
}

/// One function on a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Frame {
    /// The function's name, or its library's if it has no symbol.
    pub function: String,
    /// The source file, if the build has line tables.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u32>,
    /// Whether this is the service's own code, and not a dependency's or the standard library's.
    pub own: bool,
    /// Other functions with the same machine code, which the compiler or linker merged with this
    /// one. The thread may be in any of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub merged_with: Vec<String>,
}

impl Frame {
    /// Its file and line or, without a line, its function.
    pub(crate) fn place(&self) -> (&str, Option<u32>) {
        (self.file.as_ref().filter(|_| self.line.is_some()).unwrap_or(&self.function), self.line)
    }

    /// `file:line`, shortened as in [`Finding::location`].
    pub fn location(&self) -> Option<String> {
        location(self.file.as_ref()?, self.line)
    }
}

/// The kinds of fault that are told apart.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// A worker is asleep inside a poll.
    #[default]
    WorkerBlocked,
    /// A worker computes inside a poll without yielding.
    WorkerBusy,
    /// `spawn_blocking` work waits for a thread.
    BlockingPoolFull,
    /// A route's requests do not finish, and no other finding explains that.
    RequestsStuck,
    /// Tasks yield as they should, but there is more work than CPU.
    CpuSaturated,
    /// The cgroup's CPU quota keeps pausing the process.
    CpuThrottled,
    /// A tracked future waits for a lock, a permit or room in a channel, and gets nowhere.
    TasksStuck,
}

impl Kind {
    /// Every kind. The array grows when a kind is added.
    pub const ALL: [Self; 7] = [
        Self::WorkerBlocked,
        Self::WorkerBusy,
        Self::BlockingPoolFull,
        Self::RequestsStuck,
        Self::CpuSaturated,
        Self::CpuThrottled,
        Self::TasksStuck,
    ];

    /// The name used in JSON, logs and metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::WorkerBlocked => "worker-blocked",
            Self::WorkerBusy => "worker-busy",
            Self::BlockingPoolFull => "blocking-pool-full",
            Self::RequestsStuck => "requests-stuck",
            Self::CpuSaturated => "cpu-saturated",
            Self::CpuThrottled => "cpu-throttled",
            Self::TasksStuck => "tasks-stuck",
        }
    }

    /// Whether work waits because threads are tied up. The other kinds only have the same symptoms.
    pub fn is_starvation(self) -> bool {
        matches!(self, Self::WorkerBlocked | Self::WorkerBusy | Self::BlockingPoolFull)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// What a blocked thread is asleep on, or what an `.await` waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Wait {
    /// `thread::sleep`.
    Sleep,
    /// A mutex, a read-write lock or a `Once`.
    Lock,
    /// A future, through `block_on`.
    BlockOn,
    /// A channel, or a notification.
    Channel,
    /// Another thread: a join, a condition variable, a barrier.
    Thread,
    /// A socket.
    Socket,
    /// A DNS lookup.
    Dns,
    /// A pipe or a terminal, often that of the log.
    Pipe,
    /// A file, a file lock or the disk.
    File,
    /// A child process.
    Process,
    /// Some other system call, or a future that is none of these.
    Other,
    /// A permit of a semaphore, or a connection from a pool.
    Permit,
    /// An asynchronous timer.
    Timer,
    /// Another task, through its `JoinHandle`.
    Task,
}

/// One worker in the latest sample.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkerSample {
    /// Stable while the worker lives: Tokio's workers count from 0, other pools' threads follow.
    pub id: usize,
    /// `tokio` for the probe's own runtime, the thread name of any other, or a registered pool's name.
    pub pool: String,
    /// What it was doing.
    pub state: WorkerState,
    /// The route that it was serving, where known.
    pub route: Option<String>,
}

impl WorkerSample {
    /// A worker on no known route.
    #[doc(hidden)]
    pub fn new(id: usize, pool: &str, state: WorkerState) -> Self {
        Self { id, pool: pool.to_owned(), state, route: None }
    }
}

/// What a worker is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WorkerState {
    /// It has nothing to do.
    Parked,
    /// It is on a CPU, or ready for one.
    Running,
    /// It is asleep in the middle of a task, or `block_in_place` has left it without a thread.
    Blocked,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(file: &str, line: u32) -> Frame {
        Frame { file: Some(file.into()), line: Some(line), ..Frame::default() }
    }

    #[test]
    fn pointing_at_a_caller_moves_the_summary_too() {
        let mut finding = Finding {
            headline: "1 worker is blocked".into(),
            frames: vec![frame("/a/db/src/lib.rs", 7), frame("/a/src/api/x.rs", 9)],
            ..Finding::default()
        };
        finding.point_at(|_| true);
        assert_eq!(finding.summary, "1 worker is blocked at db/src/lib.rs:7");
        finding.point_at(|frame| frame.line == Some(9));
        finding.point_at(|_| false);
        assert_eq!(finding.summary, "1 worker is blocked at src/api/x.rs:9");
        assert_eq!(finding.file.as_deref(), Some("/a/src/api/x.rs"));
    }

    #[test]
    fn starvation_comes_before_a_costlier_finding_of_another_kind() {
        let finding = |kind, time_lost_ms| Finding { kind, time_lost_ms, ..Finding::default() };
        let mut findings = [
            finding(Kind::RequestsStuck, 900),
            finding(Kind::WorkerBlocked, 10),
            finding(Kind::WorkerBusy, 20),
        ];
        Finding::sort(&mut findings);
        assert_eq!(findings.map(|finding| finding.time_lost_ms), [20, 10, 900]);
    }

    #[test]
    fn generated_code_is_named_without_the_builders_folders() {
        assert_eq!(short_path("/home/me/shop/target/release/build/shop-1/out/shop.rs"), "shop.rs");
    }

    #[test]
    fn kinds_have_one_name_everywhere() {
        for kind in Kind::ALL {
            assert_eq!(serde_json::to_value(kind).unwrap(), kind.as_str());
        }
    }
}
