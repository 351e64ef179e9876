//! Why the bystander was hurt. Each cause needs evidence that the others would not give.

use serde::Serialize;
use starvelab_load::Failure;
use starvelab_probe::Kind;

use super::activity::{Activity, Waited};
use super::harm::Harm;
use super::pool_size::Pool;

/// Threads that wait for a core for this share of the time that they want one are short of CPU.
const CROWDED_SHARE: f64 = 1.0 / 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// Threads sleep while requests wait for them.
    Starvation,
    /// The route computes on the threads that serve the bystander, and gets the CPU for it.
    Computing,
    /// Threads wait for a core.
    Overload,
    /// The server drops connections, or stops accepting them, with threads to spare.
    ConnectionLimit,
    /// Threads are free, and the bystander awaits something that the route has used up.
    SharedLimit,
    /// The bystander is answered at once, with an error or with something unusual.
    Refusal,
    Unknown,
}

/// Of the step in which the bystander suffered most.
pub struct Clues<'a> {
    pub harm: &'a Harm,
    /// Only of a process that the user has named: the owner of the port may be a proxy.
    pub activity: Option<&'a Activity>,
    /// The probe's first finding.
    pub finding: Option<Kind>,
    pub pool: Option<Pool>,
    /// Requests that the route served.
    pub served: usize,
    /// How many the server worked on at once, if it could not keep up.
    pub in_progress: Option<f64>,
}

impl Clues<'_> {
    pub fn cause(&self) -> Cause {
        let rules = [Self::failures, Self::cpu, Self::probe, Self::sleep];
        rules.iter().find_map(|rule| rule(self)).unwrap_or(Cause::Unknown)
    }

    fn failures(&self) -> Option<Cause> {
        let is_dropped = |failure: &Failure| {
            matches!(failure, Failure::ConnectionLost(_) | Failure::ConnectionRefused)
        };
        let (commonest, _) = self.harm.failures.iter().max_by_key(|(_, count)| **count)?;
        let cause = if is_dropped(commonest) { Cause::ConnectionLimit } else { Cause::Refusal };
        (*commonest != Failure::Timeout && self.harm.failed_share() > self.harm.stalled_share())
            .then_some(cause)
    }

    fn cpu(&self) -> Option<Cause> {
        let cpu = self.activity?.in_stalls;
        let is_crowded = cpu.waiting_for_core >= CROWDED_SHARE * cpu.wanted();
        // A large pool of sleeping threads may well use a core between them.
        let is_much = self.pool.is_none_or(|pool| cpu.wanted() >= pool.size as f64 / 2.0);
        (self.activity?.is_held_up_by_cpu() && is_much).then_some(if is_crowded {
            Cause::Overload
        } else {
            Cause::Computing
        })
    }

    fn probe(&self) -> Option<Cause> {
        match self.finding? {
            Kind::WorkerBlocked | Kind::BlockingPoolFull => Some(Cause::Starvation),
            Kind::WorkerBusy => Some(Cause::Computing),
            Kind::CpuSaturated | Kind::CpuThrottled => Some(Cause::Overload),
            _ => None,
        }
    }

    /// The threads were asleep: inside requests, or for lack of work?
    fn sleep(&self) -> Option<Cause> {
        let activity = self.activity?;
        let measured = self.pool.map(|pool| pool.size as f64);
        let needed = measured.or(self.in_progress).unwrap_or(1.0).max(1.0);
        // A thread that holds requests wakes at least once for each.
        let its_share = f64::max(2.0, self.served as f64 / needed / 4.0);
        let at_work =
            activity.wake_ups.iter().filter(|count| **count as f64 >= its_share).count() as f64;
        let are_enough = at_work >= 0.75 * needed;

        if activity.in_blocking_calls >= 0.6 * measured.unwrap_or(1.0) {
            return Some(Cause::Starvation);
        }
        match activity.requests_waited? {
            Waited::ToBeRead | Waited::ToBeAccepted if are_enough => Some(Cause::Starvation),
            Waited::ToBeRead | Waited::ToBeAccepted if measured.is_some() => {
                Some(Cause::ConnectionLimit)
            }
            Waited::ToBeRead => Some(Cause::Starvation),
            Waited::ToBeAccepted => None,
            // One thread has read the request, so a pool behind it would make one more.
            Waited::InsideTheServer => (at_work <= needed).then_some(Cause::SharedLimit),
        }
    }
}

#[cfg(test)]
mod tests {
    use starvelab_load::Broken;

    use super::super::activity::CpuUse;
    use super::*;

    fn cause(harm: Harm, activity: Option<Activity>, pool: Option<usize>) -> Cause {
        let pool = pool.map(|size| Pool { size, hold: 0.2 });
        let activity = activity.as_ref();
        Clues { harm: &harm, activity, finding: None, pool, served: 100, in_progress: Some(10.0) }
            .cause()
    }

    fn stalled(activity: Activity, pool: Option<usize>) -> Cause {
        cause(Harm::default(), Some(activity), pool)
    }

    fn asleep(threads: usize, waited: Waited) -> Activity {
        Activity {
            requests_waited: Some(waited),
            wake_ups: vec![50; threads],
            ..Activity::default()
        }
    }

    fn busy(running: f64, waiting_for_core: f64) -> Activity {
        Activity { in_stalls: CpuUse { running, waiting_for_core }, ..asleep(1, Waited::ToBeRead) }
    }

    #[test]
    fn starvation_needs_sleeping_threads_that_could_hold_the_requests() {
        assert_eq!(stalled(asleep(1, Waited::ToBeRead), None), Cause::Starvation);
        assert_eq!(stalled(asleep(10, Waited::ToBeAccepted), Some(10)), Cause::Starvation);
        assert_eq!(stalled(asleep(1, Waited::ToBeAccepted), Some(10)), Cause::ConnectionLimit);
        assert_eq!(stalled(asleep(1, Waited::ToBeAccepted), None), Cause::Unknown);
        assert_eq!(cause(Harm::default(), None, Some(10)), Cause::Unknown);
    }

    #[test]
    fn requests_that_were_read_wait_for_a_pool_or_for_a_semaphore() {
        let read = |threads| asleep(threads, Waited::InsideTheServer);
        assert_eq!(stalled(read(1), Some(10)), Cause::SharedLimit);
        assert_eq!(stalled(read(1), Some(1)), Cause::SharedLimit);
        assert_eq!(stalled(read(11), Some(10)), Cause::Unknown);
        assert_eq!(
            stalled(Activity { in_blocking_calls: 9.0, ..read(11) }, Some(10)),
            Cause::Starvation
        );
    }

    #[test]
    fn computing_is_told_from_waiting_for_a_core_and_from_a_large_pools_overhead() {
        assert_eq!(stalled(busy(0.98, 0.02), Some(1)), Cause::Computing);
        assert_eq!(stalled(busy(0.33, 0.67), Some(1)), Cause::Overload);
        let pool = Activity { wake_ups: vec![50; 40], ..busy(0.9, 0.0) };
        assert_eq!(stalled(pool, Some(40)), Cause::Starvation);
    }

    #[test]
    fn quick_failures_are_no_starvation() {
        let failing = |failure| {
            let mut harm = Harm::default();
            harm.failures.insert(failure, 9);
            cause(harm, Some(asleep(1, Waited::ToBeRead)), None)
        };
        assert_eq!(failing(Failure::ConnectionLost(Broken::BeforeReply)), Cause::ConnectionLimit);
        assert_eq!(failing(Failure::OtherBody), Cause::Refusal);
    }
}
