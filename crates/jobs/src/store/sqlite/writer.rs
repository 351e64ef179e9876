//! The one thread that owns the database.
//!
//! A sync to disk costs the same for one row as for a hundred. So the thread takes all the writes
//! that arrived during the last commit, makes them one transaction, and only then answers them.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, iter};

use parking_lot::Mutex;
use tokio::sync::futures::Notified;
use tokio::sync::{Notify, oneshot};

use super::table::Table;
use crate::data_dir::{self, CHECK_FOR_ROOM_EVERY};
use crate::model::Queue;
use crate::store::{Result, StoreError};

/// Bounds the time for which the first write of a group waits for the last.
const LARGEST_GROUP: usize = 1024;
const SWEEP_EVERY: Duration = Duration::from_secs(1);

enum Request {
    Read(Box<dyn FnOnce(&mut Table) + Send>),
    Write(Write),
}

/// Runs unless the transaction has failed, and may fail it.
type Write = Box<dyn FnOnce(&mut Table, &mut Result<()>) -> Answer + Send>;
/// Answers the caller, given the transaction's fate.
type Answer = Box<dyn FnOnce(Result<()>)>;

pub struct Writer {
    requests: mpsc::Sender<Request>,
    /// One for each queue.
    arrivals: Arc<[Notify; 2]>,
    /// Why the database is not open yet.
    not_open: Arc<Mutex<Option<StoreError>>>,
    /// Declared after `requests`, whose end is what stops the thread.
    _thread: Joined,
}

impl Writer {
    /// If the disk has no room for the database, this refuses all requests until it has.
    pub fn start(
        open: impl Fn() -> anyhow::Result<Table> + Send + 'static,
    ) -> anyhow::Result<Self> {
        let (table, not_open) = match open() {
            Ok(table) => (Some(table), None),
            Err(error) if data_dir::is_full(&error) => {
                tracing::error!("{error:#}; jobs get 503 until it can be written");
                (None, Some(unavailable(&error)))
            }
            Err(error) => return Err(error),
        };
        let not_open = Arc::new(Mutex::new(not_open));
        let (requests, inbox) = mpsc::channel();
        let arrivals = Arc::<[Notify; 2]>::default();
        let thread = thread::Builder::new().name("job-store".into()).spawn({
            let (arrivals, not_open) = (arrivals.clone(), not_open.clone());
            move || {
                if let Some(table) = table.or_else(|| keep_trying(open, &inbox, &not_open)) {
                    serve(table, &inbox, &arrivals);
                }
            }
        })?;
        Ok(Self { requests, arrivals, not_open, _thread: Joined(Some(thread)) })
    }

    /// Runs between transactions, so it sees only what is durable, and works on a full disk.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut Table) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (caller, answer) = oneshot::channel();
        let read = move |table: &mut Table| drop(caller.send(read(table)));
        self.ask(Request::Read(Box::new(read)), answer).await
    }

    /// Returns once the write is on disk.
    pub async fn write<T: Send + 'static>(
        &self,
        write: impl FnOnce(&mut Table) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (caller, answer) = oneshot::channel();
        let write = move |table: &mut Table, transaction: &mut Result<()>| -> Answer {
            let outcome = transaction.clone().and_then(|()| write(table));
            if let Err(error @ StoreError::Unavailable(_)) = &outcome {
                *transaction = Err(error.clone());
            }
            Box::new(move |committed| drop(caller.send(committed.and(outcome))))
        };
        self.ask(Request::Write(Box::new(write)), answer).await
    }

    /// Resolves once a job has been put in `queue` after this call.
    pub fn arrival(&self, queue: Queue) -> Notified<'_> {
        self.arrivals[queue as usize].notified()
    }

    async fn ask<T>(&self, request: Request, answer: oneshot::Receiver<Result<T>>) -> Result<T> {
        self.not_open.lock().clone().map_or(Ok(()), Err)?;
        let stopped = || StoreError::Unavailable("its thread has stopped".into());
        self.requests.send(request).map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }
}

/// `None` if the store is dropped first.
#[expect(clippy::disallowed_methods, reason = "the writer has a thread of its own")]
fn keep_trying(
    open: impl Fn() -> anyhow::Result<Table>,
    inbox: &mpsc::Receiver<Request>,
    not_open: &Mutex<Option<StoreError>>,
) -> Option<Table> {
    while let Err(RecvTimeoutError::Timeout) = inbox.recv_timeout(CHECK_FOR_ROOM_EVERY) {
        let opened = open();
        *not_open.lock() = opened.as_ref().err().map(unavailable);
        if opened.is_ok() {
            return opened.ok();
        }
    }
    None
}

/// Clients read it, so it names no folder.
fn unavailable(error: &anyhow::Error) -> StoreError {
    let kind = error.downcast_ref().map(|error: &io::Error| error.kind().to_string());
    StoreError::Unavailable(kind.unwrap_or_else(|| "it cannot be opened".into()))
}

#[expect(clippy::disallowed_methods, reason = "the writer has a thread of its own")]
fn serve(mut table: Table, inbox: &mpsc::Receiver<Request>, arrivals: &[Notify; 2]) {
    let mut next_sweep = Instant::now();
    let mut failing = false;
    loop {
        if Instant::now() >= next_sweep {
            let more = table.sweep().inspect_err(|error| tracing::error!("{error}"));
            if more != Ok(true) {
                next_sweep = Instant::now() + SWEEP_EVERY;
            }
        }
        let first = match inbox.recv_timeout(next_sweep.saturating_duration_since(Instant::now())) {
            Ok(request) => request,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let mut writes = Vec::new();
        for request in iter::once(first).chain(inbox.try_iter()).take(LARGEST_GROUP) {
            match request {
                Request::Read(read) => read(&mut table),
                Request::Write(write) => writes.push(write),
            }
        }
        if !writes.is_empty() {
            match commit_group(&mut table, writes, arrivals) {
                Err(error) if !failing => {
                    failing = true;
                    tracing::error!("{error}; new jobs get 503 until it can write again");
                }
                // A group that changed nothing had no need of the disk.
                Ok(1..) => failing = false,
                _ => {}
            }
        }
    }
}

/// Returns how many changes it made.
fn commit_group(table: &mut Table, writes: Vec<Write>, arrivals: &[Notify; 2]) -> Result<usize> {
    let mut transaction = table.begin();
    let answers: Vec<_> = writes.into_iter().map(|write| write(table, &mut transaction)).collect();
    let committed = transaction.and_then(|()| table.commit()).map(|changed| {
        for queue in [Queue::Run, Queue::Deliver] {
            if changed.iter().any(|job| !job.leased && job.due() == Some(queue)) {
                arrivals[queue as usize].notify_waiters();
            }
        }
        changed.len()
    });
    if committed.is_err()
        && let Err(error) = table.roll_back()
    {
        tracing::error!("{error}");
    }
    for answer in answers {
        answer(committed.clone().map(drop));
    }
    committed
}

/// Waits for the thread when dropped, so that the folder is free for the next store.
struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    #[expect(
        clippy::disallowed_methods,
        reason = "a store is closed only once its writes are on disk"
    )]
    fn drop(&mut self) {
        drop(self.0.take().map(JoinHandle::join));
    }
}
