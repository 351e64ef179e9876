//! Every deliberate hang goes through here, so that it ends: at `--max-hold`, a reset or shutdown.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::StatusCode;
use humantime::format_duration;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::coop::unconstrained;
use tokio_util::sync::CancellationToken;

use crate::http::Problem;

/// Why a hang ended before its work did.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum HangEnded {
    #[error("this request hung for {}, and was ended by --max-hold", format_duration(*.0))]
    MaxHold(Duration),
    #[error("this request was ended because the server was reset or is stopping")]
    Reset,
}

impl From<HangEnded> for Problem {
    fn from(reason: HangEnded) -> Self {
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, reason.to_string())
    }
}

#[derive(Clone)]
pub struct Hangs {
    max_hold: Duration,
    timers: Handle,
    reset: Arc<Mutex<ResetSignal>>,
}

#[derive(Default)]
struct ResetSignal {
    token: CancellationToken,
    /// When the token was last replaced. A loop that waits for a core or a lock can sleep through
    /// a whole reset, and never see the cancelled one.
    renewed_at: Option<Instant>,
}

impl Hangs {
    /// `timers` is a runtime that never starves.
    pub fn new(max_hold: Duration, timers: Handle) -> Self {
        Self { max_hold, timers, reset: Arc::default() }
    }

    #[cfg(feature = "postgres")]
    pub fn max_hold(&self) -> Duration {
        self.max_hold
    }

    /// Waits until the hang that began at `since` must end.
    #[cfg(feature = "postgres")]
    pub async fn ended(&self, since: Instant) {
        let wait = async {
            // The reset may have come and gone before this was first polled.
            if self.check(since).is_ok() {
                tokio::time::sleep_until((since + self.max_hold).into()).await;
            }
        };
        self.until_reset(wait).await.ok();
    }

    /// Puts the calling thread to sleep until `work` is done, or the hang that began at `since`
    /// is ended.
    pub fn park_until<T>(
        &self,
        work: impl Future<Output = T>,
        since: Instant,
    ) -> Result<T, HangEnded> {
        self.check(since)?;
        let deadline = since + self.max_hold;
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        // Once their cooperative budget is spent, Tokio's futures would wait for this task to
        // yield, which it never does.
        let mut work = pin!(unconstrained(self.until_reset(work)));
        loop {
            if let Poll::Ready(outcome) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
                return outcome;
            }
            let left = deadline.checked_duration_since(Instant::now());
            thread::park_timeout(left.ok_or(HangEnded::MaxHold(self.max_hold))?);
        }
    }

    /// The same limits as a future, which ends even if the thread that polls it is blocked on it.
    pub async fn bound<T>(&self, work: impl Future<Output = T>) -> Result<T, HangEnded> {
        let bounded = {
            let _on_a_healthy_runtime = self.timers.enter();
            tokio::time::timeout(self.max_hold, self.until_reset(work))
        };
        unconstrained(bounded).await.unwrap_or(Err(HangEnded::MaxHold(self.max_hold)))
    }

    /// Bounds `work` only if `futures::executor::block_on` polls it. Awaited, it is no hang.
    pub async fn bound_under_block_on<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, HangEnded> {
        // That executor refuses to be entered twice.
        if futures::executor::enter().is_ok() {
            return Ok(work.await);
        }
        // Boxed, or every awaited query would carry room for the timer too.
        Box::pin(self.bound(work)).await
    }

    /// Drops `work` when the lab is reset or stops.
    pub async fn until_reset<T>(&self, work: impl Future<Output = T>) -> Result<T, HangEnded> {
        let token = self.reset.lock().token.clone();
        token.run_until_cancelled_owned(work).await.ok_or(HangEnded::Reset)
    }

    /// For a loop that holds its thread: whether it may go on, having begun at `since`.
    pub fn check(&self, since: Instant) -> Result<(), HangEnded> {
        let reset = self.reset.lock();
        if reset.token.is_cancelled() || Some(since) < reset.renewed_at {
            return Err(HangEnded::Reset);
        }
        if since.elapsed() > self.max_hold {
            return Err(HangEnded::MaxHold(self.max_hold));
        }
        Ok(())
    }

    /// Ends every hang, and refuses new ones until [`Self::allow_again`].
    pub fn end_all(&self) {
        let token = self.reset.lock().token.clone();
        token.cancel();
    }

    pub fn allow_again(&self) {
        *self.reset.lock() = ResetSignal { renewed_at: Some(Instant::now()), ..Default::default() };
    }
}

pub(super) async fn bound_request(
    State(hangs): State<Hangs>,
    request: Request,
    handler: Next,
) -> Result<Response, Problem> {
    Ok(hangs.bound(handler.run(request)).await?)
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

    fn hangs(max_hold: Duration) -> Hangs {
        Hangs::new(max_hold, Handle::current())
    }

    #[tokio::test]
    async fn a_hang_ends_at_max_hold() {
        let max_hold = Duration::from_millis(10);
        let outcome = hangs(max_hold).park_until(pending::<()>(), Instant::now());
        assert_eq!(outcome, Err(HangEnded::MaxHold(max_hold)));
    }

    #[tokio::test]
    async fn a_reset_ends_hangs_and_refuses_new_ones_until_it_is_over() {
        let hangs = hangs(AN_HOUR);
        thread::scope(|scope| {
            let hang = scope.spawn(|| hangs.park_until(pending::<()>(), Instant::now()));
            hangs.end_all();
            assert_eq!(hang.join().unwrap(), Err(HangEnded::Reset));
        });
        assert_eq!(hangs.park_until(ready(1), Instant::now()), Err(HangEnded::Reset));

        hangs.allow_again();
        assert_eq!(hangs.park_until(ready(1), Instant::now()), Ok(1));
    }

    #[tokio::test]
    async fn a_loop_that_slept_through_a_reset_is_still_ended() {
        let (hangs, began) = (hangs(AN_HOUR), Instant::now() - Duration::from_millis(1));
        hangs.end_all();
        hangs.allow_again();
        assert_eq!(hangs.check(began), Err(HangEnded::Reset));
        assert_eq!(hangs.check(Instant::now()), Ok(()));
    }

    #[tokio::test(start_paused = true)]
    async fn a_stuck_task_ends_at_max_hold() {
        let outcome = hangs(AN_HOUR).bound(pending::<()>()).await;
        assert_eq!(outcome, Err(HangEnded::MaxHold(AN_HOUR)));
    }
}
