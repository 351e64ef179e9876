//! Finding a process by its id or its name.

use std::fs;
use std::path::Path;

use anyhow::{bail, ensure};
use starvelab_inspect::AttachError;

const MOST_LISTED: usize = 20;
const COMMAND_CHARS: usize = 80;

pub struct Process {
    pub pid: u32,
    pub parent: u32,
    /// The file name in its command line, the name that `ps` shows, and the program's file name.
    pub names: Vec<String>,
    command: String,
}

impl Process {
    /// A thread's id, as `top -H` shows it, leads to its process.
    pub fn read(id: u32) -> Option<Self> {
        let text = |file| Some(String::from_utf8_lossy(&fs::read(file).ok()?).into_owned());
        let status = text(format!("/proc/{id}/status"))?;
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let pid = field("Tgid:")?.parse().ok()?;
        // A kernel thread has no command line, and neither has a process that has exited.
        let command = text(format!("/proc/{pid}/cmdline")).filter(|line| !line.is_empty())?;
        let program = fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
        let program = program.to_string_lossy();
        let names = [
            file_name(command.split('\0').next()?),
            field("Name:")?,
            file_name(program.trim_end_matches(" (deleted)")),
        ];
        Some(Self {
            pid,
            parent: field("PPid:")?.parse().ok()?,
            names: names.into_iter().filter(|name| !name.is_empty()).map(plain).collect(),
            command: without_secrets(&plain(&command)).chars().take(COMMAND_CHARS).collect(),
        })
    }

    pub fn name(&self) -> &str {
        self.names.first().map_or("", String::as_str)
    }
}

pub fn all() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|pid| *pid != std::process::id()).filter_map(Process::read).collect()
}

pub fn find(pid_or_name: &str) -> anyhow::Result<u32> {
    ensure!(cfg!(target_os = "linux"), AttachError::NeedsLinux);
    let Ok(id) = pid_or_name.parse() else {
        return choose(file_name(pid_or_name), &all());
    };
    match Process::read(id) {
        Some(process) => Ok(process.pid),
        None if Path::new(&format!("/proc/{id}")).exists() => {
            bail!("process {id} has exited, or is part of the kernel")
        }
        None => bail!(
            "there is no process {id} here. A container has ids of its own: try the program's name"
        ),
    }
}

fn choose(name: &str, all: &[Process]) -> anyhow::Result<u32> {
    let whose_name = |fits: &dyn Fn(&str) -> bool| {
        Vec::from_iter(all.iter().filter(|process| process.names.iter().any(|own| fits(own))))
    };
    let shown = plain(name);
    match &whose_name(&|own| own == name)[..] {
        [only] => Ok(only.pid),
        [] => match &whose_name(&|own| own.to_lowercase().contains(&name.to_lowercase()))[..] {
            [] => bail!("no running program is called `{shown}`"),
            similar => {
                bail!("no running program is called `{shown}`. These are similar:{}", list(similar))
            }
        },
        several => bail!(
            "{} processes are called `{shown}`. Give the id of one:{}",
            several.len(),
            list(several)
        ),
    }
}

fn list(processes: &[&Process]) -> String {
    let line = |process: &&Process| format!("\n  {:>7}  {}", process.pid, process.command.trim());
    let more = (processes.len() > MOST_LISTED)
        .then(|| format!("\n  and {} more", processes.len() - MOST_LISTED));
    processes.iter().take(MOST_LISTED).map(line).chain(more).collect()
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A list of processes gets pasted into tickets. So a command line ends where a secret may begin.
fn without_secrets(command: &str) -> String {
    let is_secret = |word: &&str| {
        let word = word.to_lowercase();
        ["@", "pass", "token", "secret", "key", "auth"].iter().any(|sign| word.contains(sign))
    };
    let words = Vec::from_iter(command.split(' '));
    match words.iter().skip(1).position(is_secret) {
        Some(last_shown) => words[..=last_shown].join(" ") + " …",
        None => command.into(),
    }
}

/// A process chooses its own name, which must not steer the terminal.
fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_command_line_has_no_secret() {
        for rest in ["postgres://lab:hunter2@db/shop", "--Token hunter2", "db?password=hunter2"] {
            assert_eq!(without_secrets(&format!("auth --port 80 {rest}")), "auth --port 80 …");
        }
    }

    #[test]
    fn only_a_whole_name_that_one_process_has_chooses_it() {
        let process = |(pid, name): (u32, &str)| Process {
            pid,
            parent: 1,
            names: vec![name.into()],
            command: format!("{name} --port {pid}"),
        };
        let all = [(7, "shop"), (8, "shop-worker"), (9, "shop-worker")].map(process);
        assert_eq!(choose("shop", &all).unwrap(), 7);

        let error = |name| choose(name, &all).unwrap_err().to_string();
        assert!(error("shop-worker").starts_with("2 processes are called"));
        assert!(error("shop-worker").ends_with("9  shop-worker --port 9"));
        assert!(error("Worker").contains("These are similar:\n        8  shop-worker"));
        assert_eq!(error("cart"), "no running program is called `cart`");
    }
}
