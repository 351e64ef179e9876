//! A new thread for each call, up to a cap.

use std::sync::LazyLock;

use tokio::sync::oneshot;

use crate::http::Problem;
use crate::lab::bulkhead::Bulkhead;

static THREADS: LazyLock<Bulkhead> = LazyLock::new(|| Bulkhead::new("dedicated threads", 1000));

pub async fn run<T: Send + 'static>(
    call: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Problem> {
    let permit = THREADS.enter()?;
    let (answer, answered) = oneshot::channel();
    std::thread::Builder::new()
        .name("dedicated".into())
        .spawn(move || {
            let _permit = permit;
            answer.send(call()).ok();
        })
        .map_err(|error| Problem::busy(format!("cannot start a thread: {error}")))?;
    answered.await.map_err(Problem::internal)
}
