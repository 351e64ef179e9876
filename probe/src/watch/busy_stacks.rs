//! With `sample_busy_threads`, reads where running workers are, by a signal.

use std::sync::Arc;
use std::time::Duration;

use starvelab_inspect::Kind;
use starvelab_inspect::steps::{ClassifiedSample, RateLimit, Stack, ThreadSample, Threads};

use crate::rules::Rules;
use crate::samples::{CurrentWork, Role, ThreadId};
use crate::{platform, slots};

/// The time between two signals, except for a route's first stack.
const GAP: Duration = Duration::from_millis(500);
const GAP_OUTSIDE_REQUESTS: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct BusyStacks {
    limit: RateLimit,
}

impl BusyStacks {
    /// Gives a stack to the busy worker whose route has gone longest without one.
    pub fn add_to_a_stall(
        &mut self,
        sample: &mut ClassifiedSample,
        threads: &mut Threads,
        current_work: &[CurrentWork],
        rules: &Rules,
    ) -> Option<()> {
        let busy =
            sample.stalls.iter_mut().filter(|it| it.kind == Kind::WorkerBusy && !it.may_yield);
        let stall = busy.min_by_key(|stall| rules.busy_stack_read_at(stall.route))?;
        let gap = rules.busy_stack_read_at(stall.route).map_or(Duration::ZERO, |_| GAP);
        let (thread, stack) = (stall.thread, self.read(stall.thread, gap, threads)?);
        let work = current_work.iter().find(|work| work.thread == thread);
        let same_route = work
            .is_none_or(|work| slots::read(work.slot).is_some_and(|now| now.route == work.route));
        let in_pool = work.is_some_and(|work| work.pool != 0);
        if !in_pool && stack.role == Role::Offloaded {
            threads.set_role(thread, stack.role);
            sample.stalls.retain(|stall| stall.thread != thread);
        } else if same_route && (in_pool || stack.role == Role::Polling) {
            stall.stack = Some(stack);
        }
        Some(())
    }

    /// Gives the rules the stack of a worker that runs outside any request, if they want one.
    pub fn add_outside_requests(
        &mut self,
        workers: &[ThreadSample],
        threads: &mut Threads,
        rules: &mut Rules,
    ) {
        let is_wanted = |it: &&ThreadSample| {
            it.is_running() && rules.wants_stack_outside_requests(it.work.route)
        };
        let stack = workers
            .iter()
            .find(is_wanted)
            .and_then(|thread| self.read(thread.id, GAP_OUTSIDE_REQUESTS, threads));
        if let Some(stack) = stack.filter(|stack| stack.role == Role::Polling) {
            rules.add_stack_outside_requests(&stack);
        }
    }

    fn read(
        &mut self,
        thread: ThreadId,
        gap: Duration,
        threads: &mut Threads,
    ) -> Option<Arc<Stack>> {
        let reader = threads.stacks.as_mut()?;
        let (registers, words) = self.limit.run(gap, 0, || platform::copy_stack(thread))??;
        Some(reader.copied(registers, &words))
    }
}
