//! Every limit that decides whether something is a finding.

use std::time::Duration;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A sample that comes later than this, as after a pause of the whole machine, counts as this long.
pub const MAX_INTERVAL: Duration = ms(100);

// Whether one worker is stalled.

/// CPU time in one poll from which it counts as not yielding.
pub const LONG_POLL: Duration = ms(20);
/// CPU time in one task that is worth a note, where its polls cannot be told apart.
pub const LONG_RUN: Duration = ms(500);
/// A wait for a lock that is too long to be blamed on its holder waiting for a core.
pub const LONG_CONTENTION: Duration = ms(350);
/// Threads that get this share of the CPU time that they are ready for are not short of cores.
pub const FAIR_CPU_SHARE: f64 = 0.75;
/// Workers that wait for a lock during this share of about the last second queue for it, however
/// crowded the machine is. A holder is only preempted as often as it holds the lock.
pub const STANDING_QUEUE_SHARE: f64 = 0.7;
pub const STANDING_QUEUE_TIME: Duration = ms(1000);
/// A sleep in a non-blocking call that is too long to be the kernel's housekeeping.
pub const LONG_HOUSEKEEPING: Duration = ms(1000);
/// Connections that wait this long beside idle workers are the main task's to accept.
pub const UNACCEPTED: Duration = ms(700);
/// Connections that wait this long behind a computation show that it does not yield.
pub const UNACCEPTED_BEHIND_COMPUTATION: Duration = ms(1400);

// Which threads count as workers.

/// A main thread that has not run for this long only waits for the workers, as actix-web's does.
pub const IDLE_MAIN_THREAD: Duration = ms(1000);
/// A worker may be missing from a sample or two, but not for this long.
pub const LOST_AFTER: Duration = ms(1000);

// Whether stalls are a finding.

/// One stall this long is a finding.
pub const LONG_STALL: Duration = ms(100);
/// How long a stall is remembered.
pub const HISTORY: Duration = ms(2000);
/// Short stalls are a finding once they add up. Each entry is a window of time, and the least that
/// must be lost in it on average: as a number of workers, and as a share of their pool.
pub const WINDOWS: [(Duration, f64, f64); 2] = [(ms(400), 0.5, 0.10), (HISTORY, 0.25, 0.05)];
/// And only if this many samples caught one, so that a single hiccup is not taken for a pattern.
pub const MIN_SAMPLES: usize = 8;
/// A place is named if it has this share of the time lost, and was caught this often and recently.
pub const MIN_SHARE: f64 = 0.05;
pub const MIN_SAMPLES_AT_PLACE: usize = 3;
pub const RECENT: Duration = ms(250);
/// A finding stays for this long after its rule last reported it, so that it does not flicker.
pub const KEEP_FOR: Duration = ms(750);

// Whether a CPU quota is a finding.

pub const THROTTLING_WINDOW: Duration = ms(1000);
pub const MIN_THROTTLED_PERIODS: u64 = 3;
pub const MIN_THROTTLED_SHARE: f64 = 0.25;
/// An idle service loses nothing when a busy neighbour in its cgroup spends the quota.
pub const MIN_SHARE_OF_QUOTA: f64 = 0.2;
