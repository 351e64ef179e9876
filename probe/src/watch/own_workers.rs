//! Tells the workers of the runtime that the probe was started in from those of others.

use std::sync::Arc;

use starvelab_inspect::steps::{ThreadSample, Threads};

use super::canary::Canaries;
use crate::samples::ThreadId;

pub(super) enum OwnWorkers<'a> {
    CurrentThread(ThreadId),
    /// By their marks, or else by their name. Without either, all multi-thread runtimes count.
    MultiThread {
        marks: Arc<[u64]>,
        name: Option<&'a str>,
    },
}

impl<'a> OwnWorkers<'a> {
    /// The marks and the name are from the blocking pool, and count only if a worker has them too.
    pub fn new(threads: &Threads, canaries: &'a Canaries, marks: &Arc<[u64]>) -> Self {
        if canaries.is_current_thread() {
            return Self::CurrentThread(canaries.main_thread());
        }
        let workers = || threads.iter().filter(|thread| thread.is_worker());
        let is_shared = workers().any(|thread| thread.shares_runtime(marks) == Some(true));
        Self::MultiThread {
            marks: if is_shared { Arc::clone(marks) } else { Arc::default() },
            name: canaries.thread_base_name().filter(|name| workers().any(|it| &*it.name == *name)),
        }
    }

    pub fn has(&self, thread: &ThreadSample) -> bool {
        match self {
            _ if !thread.is_worker() => false,
            Self::CurrentThread(id) => thread.id == *id,
            Self::MultiThread { .. } if thread.current_thread => false,
            Self::MultiThread { marks, name } => thread
                .shares_runtime(marks)
                .unwrap_or_else(|| name.is_none_or(|name| name == &*thread.name)),
        }
    }
}
