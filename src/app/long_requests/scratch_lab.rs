//! A lab that the page may crash: a child process with data of its own, one at a time.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::time::{Instant, sleep};

use crate::http::Problem;
use crate::measure::LabProcess;

/// Time enough to download a report, or to try a curl line.
const IDLE_LIMIT: Duration = Duration::from_secs(600);

#[derive(Clone, Default)]
pub struct ScratchLab(Arc<Mutex<Option<Current>>>);

struct Current {
    /// So that a page never takes another page's lab for its own.
    id: String,
    process: LabProcess,
    used_at: Instant,
}

impl ScratchLab {
    /// Starts a new one in place of the last, and returns its id.
    pub async fn start(&self) -> anyhow::Result<String> {
        let mut current = self.0.lock().await;
        *current = None;
        let id = format!("{:08x}", fastrand::u32(..));
        let process = LabProcess::start(&[], &Vec::new()).await?;
        *current = Some(Current { id: id.clone(), process, used_at: Instant::now() });
        tokio::spawn(self.clone().end_when_idle(id.clone()));
        Ok(id)
    }

    pub async fn get(&self, id: &str) -> Result<MappedMutexGuard<'_, LabProcess>, Problem> {
        let found = MutexGuard::try_map(self.0.lock().await, |current| {
            let current = current.as_mut().filter(|current| current.id == id)?;
            current.used_at = Instant::now();
            Some(&mut current.process)
        });
        let detail =
            "that scratch lab has ended: it was idle for 10 minutes, or another was started";
        found.map_err(|_| Problem::new(StatusCode::GONE, detail))
    }

    async fn end_when_idle(self, id: String) {
        loop {
            sleep(IDLE_LIMIT / 10).await;
            let mut current = self.0.lock().await;
            current.take_if(|current| current.used_at.elapsed() > IDLE_LIMIT);
            if current.as_ref().is_none_or(|current| current.id != id) {
                return;
            }
        }
    }
}
