//! Reads the source files that a program's debug data names.

use std::fs::{self, File, Metadata};
use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Component, Path};

use super::files::Process;

const MAX_FILE_BYTES: u64 = 4 * 1024 * 1024;
const READABLE_BY_ALL: u32 = 0o004;

pub struct SourceFile {
    pub text: String,
    metadata: Metadata,
}

impl SourceFile {
    /// Looks where the compiler saw the file, in the process's own file system.
    pub fn of(process: Process, path: &str) -> Option<Self> {
        let file = Self::below(&process.path("root"), path.strip_prefix('/')?)?;
        // A process must not get to see, through this, what its own user may not read.
        let owner = fs::metadata(process.path("")).ok()?.uid();
        (file.metadata.uid() == owner || file.metadata.mode() & READABLE_BY_ALL != 0)
            .then_some(file)
    }

    /// The path comes from the process, and this may run as root. So it reads only a plain Rust file
    /// below `root`, and follows no link on the way.
    pub fn below(root: &Path, relative: &str) -> Option<Self> {
        let mut path = root.to_owned();
        for part in Path::new(relative).components().filter(|part| *part != Component::CurDir) {
            let Component::Normal(name) = part else { return None };
            path.push(name);
            fs::symlink_metadata(&path).ok().filter(|entry| entry.is_dir() || entry.is_file())?;
        }
        path.extension().filter(|extension| *extension == "rs")?;
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = File::options().read(true).custom_flags(flags).open(path).ok()?;
        let metadata = file.metadata().ok()?;
        let mut bytes = Vec::new();
        file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into();
        Some(Self { text, metadata })
    }

    /// Whether it has changed since the process's program was built.
    pub fn is_newer_than(&self, process: Process) -> bool {
        let built = fs::metadata(process.path("exe")).and_then(|program| program.modified());
        built.is_ok_and(|built| self.metadata.modified().is_ok_and(|changed| changed > built))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_rust_file_below_the_root_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        fs::write(path("notes"), "text").unwrap();
        fs::write(path("code.rs"), "text").unwrap();
        std::os::unix::fs::symlink(path("notes"), path("link.rs")).unwrap();
        std::os::unix::fs::symlink(folder.path(), path("linked")).unwrap();
        fs::create_dir(path("inner")).unwrap();
        let is_read = |name: &str| SourceFile::below(folder.path(), name).is_some();
        assert!(is_read("code.rs"));
        for name in [
            "notes",
            "link.rs",
            "linked/code.rs",
            "inner/../code.rs",
            path("code.rs").to_str().unwrap(),
        ] {
            assert!(!is_read(name), "{name}");
        }
    }
}
