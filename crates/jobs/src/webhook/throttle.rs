//! How hard one receiver may be called.
//!
//! Once it says that it is overloaded, it gets a pause and then one call at a time. Each other
//! answer doubles that number again.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::model::{DeliveryAttempt, Timestamp};

const CALLS_AT_ONCE: u32 = 64;
const WAIT_FOR_TURN: Duration = Duration::from_secs(1);
/// For an overloaded receiver that sends no `Retry-After`.
const PAUSE: Duration = Duration::from_secs(1);

pub struct Throttle {
    permits: Semaphore,
    state: Mutex<State>,
}

struct State {
    permits_per_call: u32,
    paused_until: Timestamp,
}

impl Default for Throttle {
    fn default() -> Self {
        Self {
            permits: Semaphore::new(CALLS_AT_ONCE as usize),
            state: Mutex::new(State { permits_per_call: 1, paused_until: Timestamp(0) }),
        }
    }
}

impl Throttle {
    /// The right to make one call, unless the receiver is paused or stays busy.
    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        let permits = self.state.lock().permits_per_call;
        let turn = timeout(WAIT_FOR_TURN, self.permits.acquire_many(permits)).await.ok()?.ok();
        turn.filter(|_| !self.is_paused())
    }

    pub fn learn_from(&self, attempt: &DeliveryAttempt) {
        let asked = attempt.not_before.filter(|_| matches!(attempt.status, Some(429 | 502..=504)));
        let overloaded = matches!(attempt.status, Some(429 | 502 | 504));
        let mut state = self.state.lock();
        if let Some(until) = asked.or(overloaded.then(|| Timestamp::now() + PAUSE)) {
            state.permits_per_call = CALLS_AT_ONCE;
            state.paused_until = state.paused_until.max(until);
        } else if attempt.status.is_some() {
            state.permits_per_call = state.permits_per_call.div_ceil(2);
        }
    }

    pub fn paused_until(&self) -> Timestamp {
        self.state.lock().paused_until
    }

    pub fn is_paused(&self) -> bool {
        self.paused_until() > Timestamp::now()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(status: u16, not_before: Option<Timestamp>) -> DeliveryAttempt {
        DeliveryAttempt { at: Timestamp::now(), status: Some(status), error: None, not_before }
    }

    async fn calls_at_once(throttle: &Throttle) -> usize {
        let mut turns = Vec::new();
        while let Some(turn) = throttle.turn().await {
            turns.push(turn);
        }
        turns.len()
    }

    #[test]
    fn only_an_overloaded_receiver_is_paused() {
        let start = Timestamp::now();
        let later = Some(start + Duration::from_secs(3600));
        for (status, not_before, pauses) in [
            (429, None, true),
            (502, None, true),
            (504, None, true),
            (503, later, true),
            (500, None, false),
            (404, later, false),
            (204, later, false),
        ] {
            let throttle = Throttle::default();
            throttle.learn_from(&answer(status, not_before));
            let at_least = not_before.unwrap_or(start + PAUSE);
            assert_eq!(throttle.paused_until() >= at_least, pauses, "{status}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn calls_stop_for_a_pause_and_then_double_from_one() {
        let throttle = Throttle::default();
        throttle.learn_from(&answer(429, Some(Timestamp(1))));
        for expected in [1, 2, 4, 8, 16, 32, 64, 64] {
            assert_eq!(calls_at_once(&throttle).await, expected);
            throttle.learn_from(&answer(204, None));
        }
        throttle.learn_from(&answer(429, Some(Timestamp(i64::MAX))));
        assert_eq!(calls_at_once(&throttle).await, 0);
    }
}
