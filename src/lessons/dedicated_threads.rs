//! A new thread for each call, up to a cap.

use tokio::sync::oneshot;

use crate::http::Problem;
use crate::lab::bulkhead::Bulkhead;

const MAX_THREADS: usize = 1000;

pub struct DedicatedThreads(Bulkhead);

impl Default for DedicatedThreads {
    fn default() -> Self {
        Self(Bulkhead::new("dedicated threads", MAX_THREADS))
    }
}

impl DedicatedThreads {
    pub async fn run<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let place = self.0.enter()?;
        let (answer, answered) = oneshot::channel();
        std::thread::Builder::new()
            .name("dedicated".into())
            .spawn(move || {
                let _place = place;
                answer.send(call()).ok();
            })
            .map_err(|error| Problem::busy(format!("cannot start a thread: {error}")))?;
        answered.await.map_err(Problem::internal)
    }
}
