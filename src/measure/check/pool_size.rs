//! Measures how many of the route's requests the server takes at once, and for how long each.
//!
//! A bystander that comes just after a burst of requests is answered at once while a thread is
//! left. With none left, it waits for as long as a request holds its thread.

/// A shorter delay cannot be told from the time that it takes to send a burst.
const SHORTEST_HOLD: f64 = 0.005;
/// Twice the burst takes twice the time to read. Only a full pool makes the delay jump by more.
const JUMP: f64 = 3.0;
const TRIES: usize = 3;
const LARGEST_POOL: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pool {
    pub size: usize,
    /// In seconds.
    pub hold: f64,
}

impl Pool {
    /// The requests a second at which it is full.
    pub fn capacity(self) -> f64 {
        self.size as f64 / self.hold
    }
}

/// `latency` is the route's at rest. `delay_after` sends a burst of that many requests, and gives the seconds until a bystander was
/// answered. It gives `None` if a request failed or the burst is not allowed.
pub async fn measure(
    latency: f64,
    mut delay_after: impl AsyncFnMut(usize) -> Option<f64>,
) -> Option<Pool> {
    let (mut fits, mut delay_before) = (0, 0.0);
    for burst in (0..).map(|power| 1 << power).take_while(|burst| *burst <= LARGEST_POOL) {
        let jump = SHORTEST_HOLD + JUMP * delay_before;
        let mut delay = least_delay(&mut delay_after, burst, jump).await?;
        // No request holds a thread for longer than it takes, so this is past any pool's size.
        if delay > 2.5 * latency + SHORTEST_HOLD {
            return None;
        }
        if delay >= jump {
            let pool =
                smallest_that_fills(&mut delay_after, fits, Pool { size: burst, hold: delay })
                    .await?;
            // Two and a half times as many must take two turns, or this is no pool of that size.
            for _ in 0..TRIES {
                let longer = delay_after(pool.size * 5 / 2).await?;
                if (1.7..2.3).contains(&(longer / pool.hold)) {
                    return (pool.hold < 1.5 * latency)
                        .then_some(Pool { hold: pool.hold.min(latency), ..pool });
                }
                // On Tokio, one blocked worker can hold up the sockets of all, and two may not.
                delay = delay.min(longer);
            }
        }
        (fits, delay_before) = (burst, delay);
    }
    None
}

/// To within a tenth.
async fn smallest_that_fills(
    delay_after: &mut impl AsyncFnMut(usize) -> Option<f64>,
    mut fits: usize,
    mut full: Pool,
) -> Option<Pool> {
    while full.size - fits > usize::max(1, full.size / 10) {
        let size = fits.midpoint(full.size);
        match least_delay(delay_after, size, full.hold / 2.0).await? {
            hold if hold >= full.hold / 2.0 => full = Pool { size, hold },
            _ => fits = size,
        }
    }
    Some(full)
}

/// Noise only adds to a delay, so one that reaches `doubtful` is measured again.
async fn least_delay(
    delay_after: &mut impl AsyncFnMut(usize) -> Option<f64>,
    burst: usize,
    doubtful: f64,
) -> Option<f64> {
    let mut least = f64::MAX;
    for _ in 0..TRIES {
        if least >= doubtful {
            least = least.min(delay_after(burst).await?);
        }
    }
    Some(least)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use proptest::prelude::*;

    use super::*;

    /// Of a server that takes 0.1 ms to read a request.
    fn measured(delay: impl Fn(usize) -> f64) -> Option<Pool> {
        measure(1.0, async |burst| Some(0.001 + 0.0001 * burst as f64 + delay(burst)))
            .now_or_never()?
    }

    proptest! {
        #![proptest_config(starvelab_common::seeded())]

        #[test]
        fn a_pool_is_measured(size in 1..=LARGEST_POOL, ms in 100..1000u32) {
            let hold = f64::from(ms) / 1000.0;
            let pool = measured(|burst| (burst / size) as f64 * hold).unwrap();
            prop_assert!(pool.size.abs_diff(size) <= size / 8 && (pool.hold - hold).abs() < 0.03, "{pool:?}");
        }

        #[test]
        fn a_loop_that_blocks_briefly_is_never_taken_for_a_pool(micros in 0..20_000u32) {
            let pool = measured(|burst| burst as f64 * f64::from(micros) / 1e6);
            prop_assert!(pool.is_none_or(|pool| pool.size == 1), "{pool:?}");
            prop_assert!(pool.is_some() || micros < 8000);
        }
    }

    #[test]
    fn one_request_that_stalls_all_does_not_hide_the_pool() {
        let pool = measured(|burst| if burst == 1 { 0.2 } else { (burst / 4) as f64 * 0.2 });
        assert_eq!(pool.map(|pool| pool.size), Some(4));
    }

    #[test]
    fn a_pool_that_grows_has_no_size() {
        assert_eq!(measured(|burst| if burst >= 4 { 0.2 } else { 0.0 }), None);
    }
}
