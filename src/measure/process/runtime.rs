//! What a server is written on, from the files that it has loaded.

use std::fs::File;
use std::io::Read;

use serde::Serialize;

use super::system::mapped_files;

/// A program's constants come before its debug data, and seldom later than this.
const SEARCHED_BYTES: u64 = 64 * 1024 * 1024;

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
    pub fn of(pid: u32) -> Option<Self> {
        let files = mapped_files(pid);
        let mut names = files.iter().filter_map(|path| path.file_name()?.to_str());
        names.find_map(Self::of_file).or_else(|| links_tokio(pid).then_some(Self::Tokio))
    }

    fn of_file(name: &str) -> Option<Self> {
        match name.split(|c: char| !c.is_ascii_alphabetic()).next()? {
            "python" | "libpython" => Some(Self::Python),
            // Deno links Tokio, and Bun is like Node in what blocks it.
            "node" | "nodejs" | "libnode" | "deno" | "bun" => Some(Self::Node),
            "libcoreclr" => Some(Self::Dotnet),
            "libjvm" => Some(Self::Jvm),
            _ => None,
        }
    }
}

/// Even a stripped program keeps the paths of Tokio's files, for its panic messages.
fn links_tokio(pid: u32) -> bool {
    let mut program = Vec::new();
    let file = File::open(format!("/proc/{pid}/exe"));
    file.and_then(|file| file.take(SEARCHED_BYTES).read_to_end(&mut program)).is_ok()
        && memchr::memmem::find(&program, b"/tokio-1.").is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runtime_is_known_by_its_own_files_only() {
        assert_eq!(Runtime::of_file("libpython3.11.so.1.0"), Some(Runtime::Python));
        assert_eq!(Runtime::of_file("node"), Some(Runtime::Node));
        assert_eq!(Runtime::of_file("bundler"), None);
    }
}
