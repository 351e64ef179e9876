//! A Tokio runtime on threads of its own.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, anyhow};
use tokio::runtime::{Builder, Handle, Runtime};

/// Unlike a [`Runtime`], this does not wait for its threads when dropped: they may be stuck.
pub struct OwnRuntime {
    handle: Handle,
    runtime: Option<Runtime>,
}

impl OwnRuntime {
    pub fn start(name: &str, workers: usize, blocking_threads: usize) -> anyhow::Result<Self> {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(workers).max_blocking_threads(blocking_threads);
        Self::build(name, builder)
    }

    pub fn build(name: &str, mut builder: Builder) -> anyhow::Result<Self> {
        builder.thread_name(name);
        // Tokio panics when the system refuses it a worker thread.
        let runtime = catch_unwind(AssertUnwindSafe(|| builder.enable_all().build()))
            .map_err(|_| anyhow!("the system refused the {name} threads (see `ulimit -u`)"))?
            .with_context(|| format!("cannot start the {name} runtime"))?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }
}

impl Deref for OwnRuntime {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for OwnRuntime {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
