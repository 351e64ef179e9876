//! The folder that holds the job store and the webhook secret.

#![allow(clippy::disallowed_methods, reason = "only at the start, before anything is served")]

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use anyhow::Context;

pub const CHECK_FOR_ROOM_EVERY: Duration = Duration::from_secs(1);

/// Names each file, and not `*`: the folder may be one that the user keeps other things in.
const GITIGNORE: &str = "/.gitignore\n/jobs.lock\n/jobs.sqlite*\n/published\n/webhook-secret\n";

/// Makes the folder, private to its owner and ignored by git.
pub fn prepare(folder: &Path) -> anyhow::Result<()> {
    let prepare = || {
        fs::create_dir_all(folder)?;
        if fs::read_dir(folder)?.next().is_none() {
            // A mounted volume may belong to another user. The files are private all the same.
            fs::set_permissions(folder, Permissions::from_mode(0o700)).ok();
        }
        create_once(&folder.join(".gitignore"), GITIGNORE)
    };
    prepare().with_context(|| {
        format!("cannot use the data folder {} (choose another with --data-dir)", folder.display())
    })
}

/// Makes a private file unless there is one. It appears whole or not at all, whoever else is
/// making it and whenever the power fails.
pub fn create_once(path: &Path, contents: &str) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(contents.as_bytes())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => File::open(folder)?.sync_all(),
    }
}

/// Opens a file as it is, or makes an empty private one.
pub fn touch(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(0o600).open(path)
}

/// Whether a write failed for lack of room, which may pass by itself. SQLite reports a quota or a
/// limit on a file's size as any other I/O error.
pub fn is_full(error: &anyhow::Error) -> bool {
    use ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    use rusqlite::ErrorCode::{DiskFull, SystemIoFailure};
    let system = error.downcast_ref().map(io::Error::kind);
    let sqlite = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(system, Some(StorageFull | QuotaExceeded | FileTooLarge))
        || matches!(sqlite, Some(DiskFull | SystemIoFailure))
}
