//! The limits of the rules about workers and runtimes that need the probe's own inputs. The others
//! are in `starvelab-inspect`.

use std::time::Duration;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

// `worker-busy` outside the layer, where polls cannot be counted.

/// A worker that yields properly stays stale for about 30 polls while others are parked, or 61 when
/// none is. So it may use this much CPU time before it counts as busy, and less if a new task has
/// waited for `OTHERS_WAIT`.
pub const CPU_ALLOWANCE: Duration = ms(500);
pub const CPU_ALLOWANCE_WHEN_FULL: Duration = ms(1500);
pub const CPU_ALLOWANCE_WHEN_OTHERS_WAIT: Duration = ms(250);
pub const OTHERS_WAIT: Duration = ms(130);
/// A runtime with no parked worker in less than this share of recent samples is not full.
pub const MOSTLY_FREE_SHARE: f64 = 0.3;

// `blocking-pool-full`.

/// When the canary has waited this long, the threads' CPU times are saved for comparison.
pub const BASELINE_WAIT: Duration = ms(100);
pub const LONG_POOL_WAIT: Duration = ms(250);
/// After a pool was found full, a long wait within this time needs no second proof.
pub const EPISODE_TIMEOUT: Duration = ms(2000);
/// The pool was filled at most this long before a canary began to wait.
pub const FILLED_WITHIN: Duration = ms(200);

// `cpu-saturated`.

/// The queue delay must be this long, for this long without a break, with no worker parked in this
/// share of the samples. A service that uses all its CPU but keeps up is no finding.
pub const LONG_QUEUE_DELAY: Duration = ms(250);
pub const SUSTAINED: Duration = ms(750);
pub const MOSTLY_FULL_SHARE: f64 = 0.7;
/// The delay varies, so an episode ends only after this long without a long one.
pub const GRACE: Duration = ms(300);
/// With less CPU in use, workers that look busy are stuck for another reason, such as a runtime
/// that nobody drives.
pub const MIN_CORES: f64 = 0.05;

// The note on workers that are busy outside requests.

/// For this long, on average this many workers must run outside any request.
pub const BUSY_WINDOW: Duration = ms(2000);
pub const BUSY_WORKERS: f64 = 0.5;
/// Reading a request and writing its response happen outside the layer, and may take this long.
pub const SERVER_TIME_PER_REQUEST: Duration = ms(10);

// The note on live tasks.

/// The fewest live tasks must rise in this many periods in a row, of any one of these lengths.
pub const RISING_PERIODS: usize = 4;
pub const TASK_PERIODS: [Duration; 4] = [ms(1000), ms(10_000), ms(60_000), ms(600_000)];
/// And by this many in all.
pub const MIN_TASK_GROWTH: usize = 12;
/// The note stays this long after the growth has stopped, unless the tasks end.
pub const KEEP_TASKS_NOTE: Duration = ms(30_000);
