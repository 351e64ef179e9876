//! A single-threaded context, like .NET's `SynchronizationContext` or a UI thread.

use std::convert::Infallible;
use std::pin::pin;

use async_task::Runnable;
use axum::extract::FromRequestParts;
use http::request::Parts;
use tokio::sync::{Mutex, mpsc};

use super::shared::Lab;
use crate::http::Problem;

/// Work that starts on a context also continues on it, one piece at a time. Each request gets a
/// context of its own.
pub struct SyncContext {
    lab: Lab,
    continuations: mpsc::UnboundedSender<Runnable>,
    queue: Mutex<mpsc::UnboundedReceiver<Runnable>>,
}

impl SyncContext {
    /// Runs `body` on the context. Continuations get their turn whenever `body` awaits.
    pub async fn run<F: Future>(&self, body: F) -> F::Output {
        let (mut body, mut queue) = (pin!(body), self.queue.lock().await);
        loop {
            tokio::select! {
                output = &mut body => return output,
                Some(continuation) = queue.recv() => continuation.run(),
            };
        }
    }

    /// Like a call to a C# `async` method: runs `work` up to its first wait, and queues the rest.
    pub fn start<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Problem>> + Send + 'static,
    ) -> impl Future<Output = Result<T, Problem>> {
        let continuations = self.continuations.clone();
        self.start_with(work, move |rest| drop(continuations.send(rest)))
    }

    /// `ConfigureAwait(false)`: the rest of `work` runs on whichever thread ends its wait.
    pub fn start_without_returning<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Problem>> + Send + 'static,
    ) -> impl Future<Output = Result<T, Problem>> {
        self.start_with(work, |rest| _ = rest.run())
    }

    fn start_with<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Problem>> + Send + 'static,
        continue_with: impl Fn(Runnable) + Send + Sync + 'static,
    ) -> impl Future<Output = Result<T, Problem>> {
        let (first_part, task) = async_task::spawn(work, continue_with);
        first_part.run();
        async { self.lab.hangs.bound_under_block_on(task).await? }
    }
}

impl FromRequestParts<Lab> for SyncContext {
    type Rejection = Infallible;

    async fn from_request_parts(_: &mut Parts, lab: &Lab) -> Result<Self, Infallible> {
        let (continuations, queue) = mpsc::unbounded_channel();
        Ok(Self { lab: lab.clone(), continuations, queue: Mutex::new(queue) })
    }
}
