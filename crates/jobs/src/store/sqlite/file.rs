//! Opens the database file, and leaves alone one that is damaged, newer or not ours.

#![allow(clippy::disallowed_methods, reason = "only at the start, before anything is served")]

use std::fs::{File, TryLockError};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE as KEEP_LOG_ON_CLOSE;
use rusqlite::{Connection, ErrorCode};

use super::table::Table;
use crate::data_dir;
use crate::store::StoreLimits;

pub const NAME: &str = "jobs.sqlite";
const SCHEMA_VERSION: i32 = 1;

/// `job` is the whole job as JSON. `shelf` (its state) and `due_at` are derived, for the index.
const SCHEMA: &str = "
    CREATE TABLE jobs (
        id     BLOB PRIMARY KEY,
        key    TEXT,
        shelf  INTEGER NOT NULL,
        due_at INTEGER NOT NULL,
        job    TEXT NOT NULL,
        result TEXT
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX jobs_by_shelf ON jobs (shelf, due_at);
    CREATE UNIQUE INDEX jobs_by_key ON jobs (key) WHERE key IS NOT NULL;";

const DAMAGED: &str = "it is damaged, and was left as it is. Restore it, move it away to start \
                       with no jobs, or choose another --data-dir";

pub fn open(folder: &Path, limits: StoreLimits) -> Result<Table> {
    // On a full disk the folder may lack only its .gitignore, and still have jobs to read.
    data_dir::prepare(folder).or_else(|error| match folder.join(NAME).exists() {
        true if data_dir::is_full(&error) => Ok(()),
        _ => Err(error),
    })?;
    let lock = lock(folder)?;
    let path = folder.join(NAME);
    connect(&path, "NORMAL")
        // Then the log's index is in memory and needs no room, but no other program can look in.
        .or_else(
            |error| {
                if data_dir::is_full(&error) { connect(&path, "EXCLUSIVE") } else { Err(error) }
            },
        )
        .and_then(|db| Ok(Table::recover(db, lock, limits)?))
        .map_err(|error| match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => error.context(DAMAGED),
            _ => error,
        })
        .with_context(|| format!("cannot open the job store {}", path.display()))
}

/// The system releases this lock however the process ends. Holding it proves that whoever held
/// a lease before is gone.
fn lock(folder: &Path) -> Result<File> {
    let path = folder.join("jobs.lock");
    let cannot_lock = || format!("cannot lock {}", path.display());
    let file = data_dir::touch(&path).with_context(cannot_lock)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!(
            "the data folder {} is in use by another starvelab. Stop that one, or give this one \
             its own --data-dir",
            folder.display()
        ),
        Err(TryLockError::Error(error)) => Err(error).with_context(cannot_lock),
    }
}

fn connect(path: &Path, locking_mode: &str) -> Result<Connection> {
    // SQLite would make it readable by all. Its write-ahead log gets the same permissions.
    data_dir::touch(path)?;
    ensure!(has_sqlite_header(path)?, "{DAMAGED}: it does not begin as a database does");
    let db = Connection::open(path)?;
    // Closing would otherwise write the log into a file that is about to be refused.
    db.set_db_config(KEEP_LOG_ON_CLOSE, true)?;
    db.pragma_update(None, "locking_mode", locking_mode)?;
    let version: i32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(
        version <= SCHEMA_VERSION,
        "it has schema version {version}, and this starvelab knows only up to {SCHEMA_VERSION}. \
         Use the newer starvelab that wrote it, or choose another --data-dir"
    );
    let verdict: String = db.query_one("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    ensure!(verdict == "ok", "{DAMAGED}: {verdict}");
    let (is_empty, is_ours): (bool, bool) = db.query_one(
        "SELECT count(*) = 0, total(name = 'jobs_by_shelf') > 0 FROM sqlite_schema",
        [],
        |row| row.try_into(),
    )?;
    ensure!(
        if version == 0 { is_empty } else { is_ours },
        "it is another program's database. Choose another --data-dir"
    );
    db.set_db_config(KEEP_LOG_ON_CLOSE, false)?;

    // FULL syncs the log at each commit. On macOS, only `fullfsync` makes a sync reach the disk.
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
    )?;
    if version == 0 {
        db.execute_batch(&format!(
            "BEGIN; {SCHEMA} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT"
        ))?;
    }
    Ok(db)
}

/// SQLite skips this check while a crash's log covers the first page, and it deletes a log that
/// it finds beside an empty file.
fn has_sqlite_header(path: &Path) -> Result<bool> {
    const MAGIC: &[u8] = b"SQLite format 3\0";
    let mut start = Vec::new();
    File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    let has_log = path.with_extension("sqlite-wal").metadata().is_ok_and(|log| log.len() > 0);
    Ok(start == MAGIC || (start.is_empty() && !has_log))
}
