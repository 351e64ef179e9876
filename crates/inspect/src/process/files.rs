//! The files of a process and its threads.

use std::fs::{self, File};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::sample::{ThreadId, ThreadState, ThreadTimes};
use crate::text::{MAX_NAME, printable};

/// A process's folder in `/proc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Process {
    /// The calling process.
    Own,
    Other(u32),
}

impl Process {
    pub fn path(self, file: &str) -> PathBuf {
        match self {
            Self::Own => format!("/proc/self/{file}").into(),
            Self::Other(pid) => format!("/proc/{pid}/{file}").into(),
        }
    }

    pub fn threads(self) -> Vec<ThreadId> {
        let entries = fs::read_dir(self.path("task")).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    pub fn open(self, file: &str) -> Option<ProcFile> {
        File::open(self.path(file)).ok().map(ProcFile)
    }

    pub fn open_for(self, thread: ThreadId, file: &str) -> Option<ProcFile> {
        self.open(&format!("task/{thread}/{file}"))
    }

    /// Where the stack of `thread` begins, if it is the main thread.
    pub(crate) fn main_stack(self, thread: ThreadId) -> Option<u64> {
        let is_main =
            self == Self::Other(thread) || (self, thread) == (Self::Own, std::process::id());
        let stat = is_main.then(|| self.open("stat"))??;
        stat.parse(|text| text.rsplit_once(") ")?.1.split(' ').nth(25)?.parse().ok())
    }

    /// The first value on a line of `status`, the process's or a thread's.
    pub fn status_field<T: FromStr>(self, thread: Option<ThreadId>, name: &str) -> Option<T> {
        let folder = thread.map(|thread| format!("task/{thread}/")).unwrap_or_default();
        let status = fs::read(self.path(&format!("{folder}status"))).ok()?;
        let status = String::from_utf8_lossy(&status);
        let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
        value.split_whitespace().next()?.parse().ok()
    }
}

/// When the machine booted, as a time since the Unix epoch.
pub(crate) fn boot_time() -> Option<Duration> {
    let stat = fs::read_to_string("/proc/stat").ok()?;
    stat.lines().find_map(|line| line.strip_prefix("btime ")?.parse().ok()).map(Duration::from_secs)
}

/// A short file that shows the present at each read. It stays with its thread or process, even if
/// another is given the same id.
pub struct ProcFile(File);

impl ProcFile {
    pub(crate) fn parse<T>(&self, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let mut bytes = [0; 512];
        let length = read_start(&self.0, &mut bytes)?;
        parse(&String::from_utf8_lossy(&bytes[..length]))
    }

    /// Reads a `stat`.
    pub fn stat(&self) -> Option<Stat> {
        self.parse(Stat::parse)
    }

    /// Reads a `schedstat`, which is all zeros if the kernel does not keep these figures.
    pub(crate) fn times(&self) -> Option<ThreadTimes> {
        self.parse(|text| {
            let mut numbers = text.split_whitespace().map(|word| word.parse().ok());
            let (cpu, core_wait, turns) = (numbers.next()??, numbers.next()??, numbers.next()??);
            let core_wait = Some(Duration::from_nanos(core_wait));
            (turns > 0).then_some(ThreadTimes { cpu: Duration::from_nanos(cpu), core_wait, turns })
        })
    }
}

#[cfg(unix)]
fn read_start(file: &File, bytes: &mut [u8]) -> Option<usize> {
    std::os::unix::fs::FileExt::read_at(file, bytes, 0).ok()
}

#[cfg(not(unix))]
fn read_start(_: &File, _: &mut [u8]) -> Option<usize> {
    None
}

#[derive(Debug, PartialEq)]
pub struct Stat {
    /// Without digits, so that the threads of one pool share it.
    pub name: String,
    /// `None` once it has exited.
    pub state: Option<ThreadState>,
    /// In steps of 10 ms.
    pub cpu: Duration,
    pub threads: usize,
    /// How long after the boot it started.
    pub started: Duration,
}

impl Stat {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        // `12 (name) S ...`, where the name may hold brackets itself.
        let (name, rest) = text.split_once('(')?.1.rsplit_once(") ")?;
        let mut fields = rest.split(' ');
        let state = match fields.next()? {
            "R" => Some(ThreadState::Running),
            "D" => Some(ThreadState::Uninterruptible),
            "T" | "t" => Some(ThreadState::Stopped),
            "Z" | "X" => None,
            _ => Some(ThreadState::Sleeping),
        };
        let mut after = |skipped| fields.nth(skipped)?.parse::<u64>().ok();
        let ticks = after(10)?.saturating_add(after(0)?);
        Some(Self {
            name: printable(&name.replace(|c: char| c.is_ascii_digit(), ""), MAX_NAME),
            state,
            cpu: Duration::from_millis(ticks.saturating_mul(10)),
            threads: after(4)? as usize,
            started: Duration::from_millis(after(1)?.saturating_mul(10)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threads_name_cannot_forge_its_state() {
        let stat = Stat::parse("12 (a) R 7\x1b) D 1 12 12 0 -1 64 9 0 0 0 30 4 0 0 20 0 5 0 77");
        let (state, cpu) = (Some(ThreadState::Uninterruptible), Duration::from_millis(340));
        let started = Duration::from_millis(770);
        assert_eq!(stat, Some(Stat { name: "a) R ?".into(), state, cpu, threads: 5, started }));
    }
}
