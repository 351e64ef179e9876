//! What a server is written on, and the tool that names a blocking line there.

use serde::Serialize;
use starvelab_inspect::Coverage;

use crate::processes::Process;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    Tokio,
    Python,
    Node,
    Dotnet,
    Jvm,
}

impl Runtime {
    /// From the names of the program and of the files that it has loaded.
    pub(crate) fn of(process: &Process, coverage: &Coverage) -> Option<Self> {
        let maps = std::fs::read(format!("/proc/{}/maps", process.pid)).unwrap_or_default();
        let maps = String::from_utf8_lossy(&maps);
        let mut loaded = maps.lines().filter_map(|line| Some(line.rsplit_once('/')?.1));
        let known = loaded.find_map(Self::of_file);
        match coverage.runtime {
            starvelab_inspect::Runtime::Tokio { .. } => known.or(Some(Self::Tokio)),
            _ => known.or_else(|| Self::of_file(process.name())),
        }
    }

    fn of_file(name: &str) -> Option<Self> {
        match name.split([' ', '.']).next()?.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "python" | "libpython" => Some(Self::Python),
            // Deno links Tokio, and Bun is like Node in what blocks it.
            "node" | "nodejs" | "libnode" | "deno" | "bun" => Some(Self::Node),
            "dotnet" | "libcoreclr" => Some(Self::Dotnet),
            "java" | "libjvm" => Some(Self::Jvm),
            _ => None,
        }
    }
}

/// A sentence, for a process whose threads sleep or, with `is_computing`, compute.
pub fn tool_for_the_line(runtime: Option<Runtime>, pid: Option<u32>, is_computing: bool) -> String {
    let sentence = match (runtime, is_computing) {
        (Some(Runtime::Tokio), _) => "`starvelab diagnose PID` under load finds the line.",
        (Some(Runtime::Python), true) => "`py-spy top --pid PID --subprocesses` finds the line.",
        (Some(Runtime::Python), false) => {
            "`py-spy dump --pid PID --subprocesses` under load finds the line."
        }
        (Some(Runtime::Node), true) => "`node --cpu-prof` finds the line.",
        (Some(Runtime::Node), false) => {
            "`node --trace-sync-io` or `node --cpu-prof` finds the line."
        }
        (Some(Runtime::Dotnet), _) => "`dotnet-stack report -p PID` under load finds the method.",
        (Some(Runtime::Jvm), _) => "`jcmd PID Thread.print` under load finds the line.",
        (None, _) => {
            "A thread dump under load finds the line. For native code, `gdb -p PID -batch -ex 'thread apply all bt'` makes one, and pauses the process meanwhile."
        }
    };
    pid.map_or(sentence.into(), |pid| sentence.replace("PID", &pid.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runtime_is_known_by_its_own_files_only() {
        assert_eq!(Runtime::of_file("libpython3.11.so.1.0"), Some(Runtime::Python));
        assert_eq!(Runtime::of_file("node"), Some(Runtime::Node));
        assert_eq!(Runtime::of_file("bundler"), None);
        assert_eq!(Runtime::of_file("node-agent"), None);
    }
}
