//! Samples a process on a thread of its own, so that reading the result never waits for a sample.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use starvelab_inspect::{AttachError, Inspector, Options};

use crate::processes::{self, Process};
use crate::runtime::Runtime;
use crate::snapshot::{Identity, Program, Snapshot};

/// As often as the live page draws its lanes.
const PUBLISH_EVERY: Duration = Duration::from_millis(100);

type Latest = Mutex<Arc<Snapshot>>;

/// The sampling ends when the last clone is dropped.
#[derive(Clone)]
pub struct Watch(Arc<Latest>);

impl Watch {
    /// Blocks while it reads the program, and takes the first sample.
    pub fn start(pid: u32, options: Options, watched_by: Program) -> anyhow::Result<Self> {
        let mut inspector = Inspector::attach(pid, options)?;
        let process = Process::read(pid).ok_or(AttachError::NoSuchProcess(pid))?;
        let has_ended = inspector.sample().is_err();
        let runtime = Runtime::of(&process, &inspector.coverage());
        let others = if runtime.is_none() { processes::all() } else { Vec::new() };
        let children = others.iter().filter(|other| other.parent == pid);
        let children = children.map(|child| (child.pid, child.name().into())).collect();
        let process = Identity { pid, name: process.name().into(), runtime, children, watched_by };

        let first = Snapshot::take(&process, &inspector, has_ended);
        let watch = Self(Arc::new(Mutex::new(Arc::new(first))));
        let latest = Arc::downgrade(&watch.0);
        let thread = std::thread::Builder::new().name("inspect".into());
        thread.spawn(move || keep_sampling(inspector, &process, &latest))?;
        Ok(watch)
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        lock(&self.0).clone()
    }
}

#[expect(clippy::disallowed_methods, reason = "this thread is not a worker")]
fn keep_sampling(mut inspector: Inspector, process: &Identity, latest: &Weak<Latest>) {
    loop {
        let (start, mut has_ended) = (Instant::now(), false);
        while !has_ended && start.elapsed() < PUBLISH_EVERY {
            std::thread::sleep(inspector.pause());
            has_ended = inspector.sample().is_err();
        }
        let Some(latest) = latest.upgrade() else { return };
        let snapshot = Arc::new(Snapshot::take(process, &inspector, has_ended));
        *lock(&latest) = snapshot;
        if has_ended {
            return;
        }
    }
}

fn lock(latest: &Latest) -> MutexGuard<'_, Arc<Snapshot>> {
    latest.lock().unwrap_or_else(PoisonError::into_inner)
}
