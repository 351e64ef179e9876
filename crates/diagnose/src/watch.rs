//! Samples a process on a thread of its own, so that reading the result never waits for a sample.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use starvelab_inspect::{AttachError, Inspector, Options};

use crate::deadline::{self, LONGEST_READ};
use crate::processes::{self, Process};
use crate::runtime::Runtime;
use crate::snapshot::{Identity, Program, Snapshot};

/// At first each sample is published, for a quick answer.
const EAGER_FOR: Duration = Duration::from_secs(1);
/// Then it is as often as the live page draws its lanes.
const PUBLISH_EVERY: Duration = Duration::from_millis(100);

struct Latest {
    snapshot: Mutex<Arc<Snapshot>>,
    published: Condvar,
}

/// The sampling ends when the last clone is dropped.
#[derive(Clone)]
pub struct Watch(Arc<Latest>);

impl Watch {
    /// Blocks while it reads the program, and takes the first sample.
    pub fn start(pid: u32, options: Options, watched_by: Program) -> anyhow::Result<Self> {
        let attach = move || Self::attach(pid, options, watched_by);
        deadline::within(LONGEST_READ, &format!("process {pid}"), attach)
    }

    fn attach(pid: u32, options: Options, watched_by: Program) -> anyhow::Result<Self> {
        let mut inspector = Inspector::attach(pid, options)?;
        let process = Process::read(pid).ok_or(AttachError::NoSuchProcess(pid))?;
        let has_ended = inspector.sample().is_err();
        let runtime = Runtime::of(&process, &inspector.coverage());
        let others = if runtime.is_none() { processes::all() } else { Vec::new() };
        let children = others.iter().filter(|other| other.parent == pid);
        let children = children.map(|child| (child.pid, child.name().into())).collect();
        let process = Identity { pid, name: process.name().into(), runtime, children, watched_by };

        let first = Snapshot::take(&process, &inspector, has_ended);
        let snapshot = Mutex::new(Arc::new(first));
        let watch = Self(Arc::new(Latest { snapshot, published: Condvar::new() }));
        let latest = Arc::downgrade(&watch.0);
        let thread = std::thread::Builder::new().name("inspect".into());
        thread.spawn(move || keep_sampling(inspector, &process, &latest))?;
        Ok(watch)
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        lock(&self.0).clone()
    }

    /// Blocks until the next snapshot, and only briefly if none comes.
    pub(crate) fn wait_for_news(&self) {
        drop(self.0.published.wait_timeout(lock(&self.0), 2 * PUBLISH_EVERY));
    }
}

fn keep_sampling(mut inspector: Inspector, process: &Identity, latest: &Weak<Latest>) {
    let (start, mut has_ended) = (Instant::now(), false);
    let mut published = start;
    while !has_ended {
        std::thread::sleep(inspector.pause());
        has_ended = inspector.sample().is_err();
        if has_ended || start.elapsed() < EAGER_FOR || published.elapsed() >= PUBLISH_EVERY {
            let Some(latest) = latest.upgrade() else { return };
            let snapshot = Arc::new(Snapshot::take(process, &inspector, has_ended));
            *lock(&latest) = snapshot;
            latest.published.notify_all();
            published = Instant::now();
        }
    }
}

fn lock(latest: &Latest) -> MutexGuard<'_, Arc<Snapshot>> {
    latest.snapshot.lock().unwrap_or_else(PoisonError::into_inner)
}
