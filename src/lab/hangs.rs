//! Every deliberate hang goes through here, so that every one of them ends.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use http::StatusCode;
use humantime::format_duration;
use parking_lot::Mutex;
use tokio::task::coop::unconstrained;
use tokio_util::sync::CancellationToken;

use crate::http::Problem;

/// Why a hang ended before its work did.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LetGo {
    #[error("the lab let go of this request after {} (--max-hold)", format_duration(*.0))]
    MaxHold(Duration),
    #[error("the lab let go of this request, because it was reset or is stopping")]
    Released,
}

impl From<LetGo> for Problem {
    fn from(reason: LetGo) -> Self {
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, reason.to_string())
    }
}

#[derive(Clone)]
pub struct Hazards {
    max_hold: Duration,
    release: Arc<Mutex<Release>>,
}

#[derive(Default)]
struct Release {
    token: CancellationToken,
    /// A loop that waits for a core or a lock may not look at the token until it has been replaced.
    rearmed: Option<Instant>,
}

impl Hazards {
    pub fn new(max_hold: Duration) -> Self {
        Self { max_hold, release: Arc::default() }
    }

    pub fn max_hold(&self) -> Duration {
        self.max_hold
    }

    /// Puts the calling thread to sleep until `work` is done, or the lab lets go.
    pub fn park_until<T>(&self, work: impl Future<Output = T>) -> Result<T, LetGo> {
        let deadline = Instant::now() + self.max_hold;
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        // Out of budget, Tokio's futures would wait for this task to yield, which it never does.
        let mut work = pin!(unconstrained(self.until_released(work)));
        loop {
            if let Poll::Ready(outcome) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
                return outcome;
            }
            let left = deadline.checked_duration_since(Instant::now());
            thread::park_timeout(left.ok_or(LetGo::MaxHold(self.max_hold))?);
        }
    }

    /// The same bounds for a hang that holds a task and not a thread.
    pub async fn bound<T>(&self, work: impl Future<Output = T>) -> Result<T, LetGo> {
        tokio::time::timeout(self.max_hold, self.until_released(work))
            .await
            .unwrap_or(Err(LetGo::MaxHold(self.max_hold)))
    }

    /// Drops `work` when the lab is reset or stops.
    pub async fn until_released<T>(&self, work: impl Future<Output = T>) -> Result<T, LetGo> {
        let release = self.release.lock().token.clone();
        release.run_until_cancelled_owned(work).await.ok_or(LetGo::Released)
    }

    /// For a loop that holds its thread: whether it may go on, having begun at `since`.
    pub fn check(&self, since: Instant) -> Result<(), LetGo> {
        let release = self.release.lock();
        if release.token.is_cancelled() || Some(since) < release.rearmed {
            return Err(LetGo::Released);
        }
        if since.elapsed() > self.max_hold {
            return Err(LetGo::MaxHold(self.max_hold));
        }
        Ok(())
    }

    /// Ends every hang, and refuses new ones until [`rearm`](Self::rearm).
    pub fn release(&self) {
        let release = self.release.lock().token.clone();
        release.cancel();
    }

    pub fn rearm(&self) {
        *self.release.lock() = Release { rearmed: Some(Instant::now()), ..Release::default() };
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use super::*;

    const AN_HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn a_hang_ends_at_max_hold() {
        let max_hold = Duration::from_millis(10);
        let outcome = Hazards::new(max_hold).park_until(pending::<()>());
        assert_eq!(outcome, Err(LetGo::MaxHold(max_hold)));
    }

    #[test]
    fn a_release_ends_hangs_and_refuses_new_ones_until_rearmed() {
        let hazards = Hazards::new(AN_HOUR);
        thread::scope(|scope| {
            let hang = scope.spawn(|| hazards.park_until(pending::<()>()));
            hazards.release();
            assert_eq!(hang.join().unwrap(), Err(LetGo::Released));
        });
        assert_eq!(hazards.park_until(ready(1)), Err(LetGo::Released));

        hazards.rearm();
        assert_eq!(hazards.park_until(ready(1)), Ok(1));
    }

    #[test]
    fn a_loop_that_slept_through_a_release_is_still_let_go() {
        let (hazards, began) = (Hazards::new(AN_HOUR), Instant::now() - Duration::from_millis(1));
        hazards.release();
        hazards.rearm();
        assert_eq!(hazards.check(began), Err(LetGo::Released));
        assert_eq!(hazards.check(Instant::now()), Ok(()));
    }

    #[tokio::test(start_paused = true)]
    async fn a_stuck_task_ends_at_max_hold() {
        let outcome = Hazards::new(AN_HOUR).bound(pending::<()>()).await;
        assert_eq!(outcome, Err(LetGo::MaxHold(AN_HOUR)));
    }
}
