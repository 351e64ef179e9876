//! The worker time that recent samples found lost to stalls, oldest first.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::rules::classified::{ClassifiedSample, Stall};
use crate::thresholds::HISTORY;

/// What these stalls of the sample add to the time lost.
pub(super) fn lost_to(stalls: &[&Stall], sample: &ClassifiedSample) -> Duration {
    stalls.iter().map(|stall| sample.interval + stall.lost_earlier).sum()
}

/// Returns whether there was anything to forget.
pub(super) fn forget_old(losses: &mut VecDeque<(Instant, Duration)>, now: Instant) -> bool {
    let old = losses.partition_point(|(at, _)| now - *at >= HISTORY);
    losses.drain(..old).count() > 0
}

/// How many of `losses` fall in the last `window`, and their sum.
pub(super) fn within(
    losses: &VecDeque<(Instant, Duration)>,
    window: Duration,
    now: Instant,
) -> (usize, Duration) {
    let recent = losses.iter().rev().take_while(|(at, _)| now - *at < window);
    recent.fold((0, Duration::ZERO), |(count, sum), (_, lost)| (count + 1, sum + *lost))
}
