//! A single-threaded context, like .NET's `SynchronizationContext` or a UI thread.

use async_task::{Runnable, Task};
use tokio::sync::mpsc;

/// Work that starts on a context also continues on it, one piece at a time.
pub struct SyncContext {
    continuations: mpsc::UnboundedSender<Runnable>,
}

impl SyncContext {
    /// Runs `body` on a new context. Continuations get their turn whenever `body` awaits.
    pub async fn run<F: Future>(body: impl FnOnce(Self) -> F) -> F::Output {
        let (continuations, mut queue) = mpsc::unbounded_channel();
        let mut body = std::pin::pin!(body(Self { continuations }));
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
        work: impl Future<Output = T> + Send + 'static,
    ) -> Task<T> {
        let continuations = self.continuations.clone();
        start(work, move |rest| drop(continuations.send(rest)))
    }

    /// `ConfigureAwait(false)`: the rest of `work` runs on whichever thread ends its wait.
    pub fn start_without_returning<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Task<T> {
        start(work, |rest| _ = rest.run())
    }
}

fn start<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
    continue_with: impl Fn(Runnable) + Send + Sync + 'static,
) -> Task<T> {
    let (first_part, task) = async_task::spawn(work, continue_with);
    first_part.run();
    task
}
