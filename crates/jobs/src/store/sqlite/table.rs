//! The store's SQL. All of it runs on the writer's thread.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Row, params};
use tokio::sync::watch;

use crate::model::{Job, JobId, Queue, Timestamp};
use crate::store::{Backlog, Result, StoreError, StoreLimits};

/// A row's state, in the `shelf` column. Its `due_at` is when a waiting job is due, when a lease
/// lapses, or when a job that is done last changed. These numbers are stored.
#[derive(Clone, Copy)]
enum RowState {
    Queued = 0,
    Running = 1,
    Undelivered = 2,
    Delivering = 3,
    Done = 4,
    /// Kept for a person to look at, out of the way of the rest.
    Unreadable = 5,
}

impl RowState {
    fn of(queue: Option<Queue>, leased: bool) -> i64 {
        (match (queue, leased) {
            (Some(Queue::Run), false) => Self::Queued,
            (Some(Queue::Run), true) => Self::Running,
            (Some(Queue::Deliver), false) => Self::Undelivered,
            (Some(Queue::Deliver), true) => Self::Delivering,
            (None, _) => Self::Done,
        }) as i64
    }
}

pub struct Table {
    pub db: Connection,
    limits: StoreLimits,
    /// Counted as they come and go, since counting rows takes longer the more there are.
    unfinished: usize,
    /// What the open transaction has saved, to be announced once it commits.
    changed: Vec<Arc<Job>>,
    watchers: HashMap<JobId, watch::Sender<Arc<Job>>>,
    /// Declared last, so that it is released after the database has closed.
    _lock: File,
}

impl Table {
    /// Takes over from the last process, whose leases all ended with it.
    pub fn recover(db: Connection, lock: File, limits: StoreLimits) -> Result<Self> {
        let (changed, watchers) = Default::default();
        let mut table = Self { db, limits, unfinished: 0, changed, watchers, _lock: lock };
        table.recount()?;
        if let Err(error) = table.release_leases() {
            // They lapse by themselves.
            tracing::error!("{error}; stored jobs can be read, and go on when it can write again");
            table.roll_back()?;
        }
        Ok(table)
    }

    fn release_leases(&mut self) -> Result<()> {
        self.begin()?;
        for state in [RowState::Running, RowState::Delivering] {
            for mut job in self.due_in(state as i64, Timestamp(i64::MAX), usize::MAX)? {
                job.release();
                self.save(job, None)?;
            }
        }
        self.commit().map(drop)
    }

    pub fn begin(&self) -> Result<()> {
        self.db.prepare_cached("BEGIN")?.execute([])?;
        Ok(())
    }

    /// Commits, tells the watchers, and returns the jobs that changed.
    pub fn commit(&mut self) -> Result<Vec<Arc<Job>>> {
        self.db.prepare_cached("COMMIT")?.execute([])?;
        for job in &self.changed {
            if let Some(watchers) = self.watchers.get(&job.id) {
                watchers.send_replace(job.clone());
            }
        }
        Ok(std::mem::take(&mut self.changed))
    }

    pub fn roll_back(&mut self) -> Result<()> {
        self.changed.clear();
        // After some errors, a full disk among them, SQLite has done so already.
        if !self.db.is_autocommit() {
            self.db.execute_batch("ROLLBACK")?;
        }
        self.recount()
    }

    pub fn insert(&mut self, job: Arc<Job>, json: &str) -> Result<Arc<Job>> {
        if let Some(key) = &job.idempotency_key {
            let mut select = self.db.prepare_cached("SELECT job FROM jobs WHERE key = ?")?;
            if let Some(first) = select.query_one([key], |row| Ok(decode(row))).optional()? {
                return first.map(Arc::new);
            }
        }
        if self.unfinished >= self.limits.capacity {
            return Err(StoreError::Full(self.unfinished));
        }
        let (state, due_at) = self.index_columns(&job);
        self.db
            .prepare_cached("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, NULL)")?
            .execute(params![job.id.as_bytes(), job.idempotency_key, state, due_at.0, json])?;
        self.unfinished += 1;
        self.changed.push(job.clone());
        Ok(job)
    }

    pub fn load(&self, id: JobId) -> Result<Job> {
        let mut select = self.db.prepare_cached("SELECT job FROM jobs WHERE id = ?")?;
        select.query_one([id.as_bytes()], |row| Ok(decode(row)))?
    }

    pub fn result(&self, id: JobId) -> Result<String> {
        let sql = "SELECT result FROM jobs WHERE id = ? AND result IS NOT NULL";
        Ok(self.db.prepare_cached(sql)?.query_one([id.as_bytes()], |row| row.get(0))?)
    }

    pub fn watch(&mut self, id: JobId) -> Result<watch::Receiver<Arc<Job>>> {
        if let Some(watchers) = self.watchers.get(&id) {
            return Ok(watchers.subscribe());
        }
        let (watchers, first) = watch::channel(Arc::new(self.load(id)?));
        self.watchers.insert(id, watchers);
        Ok(first)
    }

    /// Loads a job, lets `edit` change it, and saves it, which also renews its lease.
    pub fn edit<T>(
        &mut self,
        id: JobId,
        result: Option<&str>,
        edit: impl FnOnce(&mut Job) -> Result<T>,
    ) -> Result<(Arc<Job>, T)> {
        let mut job = self.load(id)?;
        let was_finished = job.status.is_finished();
        let outcome = edit(&mut job)?;
        let job = self.save(job, result)?;
        self.unfinished -= usize::from(job.status.is_finished() && !was_finished);
        Ok((job, outcome))
    }

    pub fn claim(&mut self, queue: Queue, most: usize) -> Result<Vec<Arc<Job>>> {
        let now = Timestamp::now();
        let mut jobs = self.due_in(RowState::of(Some(queue), true), now, most)?;
        jobs.extend(self.due_in(RowState::of(Some(queue), false), now, most - jobs.len())?);
        let lease = |mut job: Job| {
            job.claim();
            self.save(job, None)
        };
        jobs.into_iter().map(lease).collect()
    }

    /// When a job is next due in `queue`, or a lease in it lapses.
    pub fn next_due(&self, queue: Queue) -> Result<Option<Timestamp>> {
        let waiting = self.first_due(RowState::of(Some(queue), false))?;
        let lapsing = self.first_due(RowState::of(Some(queue), true))?;
        Ok(waiting.into_iter().chain(lapsing).min())
    }

    pub fn backlog(&self, queue: Queue) -> Result<Backlog> {
        let waiting = RowState::of(Some(queue), false);
        let depth = match queue {
            Queue::Run => self.unfinished - self.count(RowState::Running as i64)?,
            Queue::Deliver => self.count(waiting)?,
        };
        Ok(Backlog { depth: depth as u64, first_due: self.first_due(waiting)? })
    }

    /// Deletes some of the jobs that have expired, and returns whether there may be more.
    pub fn sweep(&mut self) -> Result<bool> {
        const MOST: usize = 1000;
        self.watchers.retain(|_, watchers| !watchers.is_closed());
        let sql = "DELETE FROM jobs WHERE id IN
                   (SELECT id FROM jobs WHERE shelf = ? AND due_at < ? LIMIT ?)";
        let before = Timestamp::now() - self.limits.retention;
        let arguments = [RowState::Done as i64, before.0, MOST as i64];
        Ok(self.db.prepare_cached(sql)?.execute(arguments)? == MOST)
    }

    fn save(&mut self, job: Job, result: Option<&str>) -> Result<Arc<Job>> {
        let sql = "UPDATE jobs SET shelf = ?, due_at = ?, job = ?, result = coalesce(?, result)
                   WHERE id = ?";
        let (state, due_at) = self.index_columns(&job);
        let values = params![state, due_at.0, encode(&job), result, job.id.as_bytes()];
        self.db.prepare_cached(sql)?.execute(values)?;
        let job = Arc::new(job);
        self.changed.push(job.clone());
        Ok(job)
    }

    fn index_columns(&self, job: &Job) -> (i64, Timestamp) {
        let due_at = if job.leased { Timestamp::now() + self.limits.lease } else { job.due_at };
        (RowState::of(job.due(), job.leased), due_at)
    }

    fn due_in(&mut self, state: i64, now: Timestamp, most: usize) -> Result<Vec<Job>> {
        let sql = "SELECT job, id FROM jobs WHERE shelf = ? AND due_at <= ? ORDER BY due_at";
        let rows: Vec<_> = (self.db.prepare_cached(sql)?)
            .query_map([state, now.0], |row| Ok((decode(row), row.get(1)?)))?
            .take(most)
            .collect::<rusqlite::Result<_>>()?;
        let mut jobs = Vec::with_capacity(rows.len());
        for (job, id) in rows {
            match job {
                Ok(job) => jobs.push(job),
                Err(error) => self.set_aside(JobId::from_bytes(id), &error)?,
            }
        }
        Ok(jobs)
    }

    fn set_aside(&mut self, id: JobId, error: &StoreError) -> Result<()> {
        tracing::error!(job = %id, "{error}; it stays in the store, and will not run");
        let values = params![RowState::Unreadable as i64, id.as_bytes()];
        self.db.execute("UPDATE jobs SET shelf = ? WHERE id = ?", values)?;
        self.recount()
    }

    fn first_due(&self, state: i64) -> Result<Option<Timestamp>> {
        let mut select = self.db.prepare_cached("SELECT min(due_at) FROM jobs WHERE shelf = ?")?;
        Ok(select.query_one([state], |row| row.get::<_, Option<i64>>(0))?.map(Timestamp))
    }

    fn count(&self, state: i64) -> Result<usize> {
        let mut select = self.db.prepare_cached("SELECT count(*) FROM jobs WHERE shelf = ?")?;
        Ok(select.query_one([state], |row| row.get::<_, u32>(0))? as usize)
    }

    fn recount(&mut self) -> Result<()> {
        self.unfinished =
            self.count(RowState::Queued as i64)? + self.count(RowState::Running as i64)?;
        Ok(())
    }
}

pub fn encode(job: &Job) -> String {
    serde_json::to_string(job).expect("a job is plain data")
}

/// Reads the job in a row's first column.
fn decode(row: &Row) -> Result<Job> {
    let json = row.get_ref(0)?.as_bytes().unwrap_or_default();
    serde_json::from_slice(json).map_err(|error| StoreError::Damaged(error.to_string()))
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error {
            rusqlite::Error::QueryReturnedNoRows => Self::NotFound,
            error => Self::Unavailable(error.to_string()),
        }
    }
}
