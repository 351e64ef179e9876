//! Finds what a running thread is in the middle of, which `/proc` does not show.
//!
//! One long poll and many short ones have the same stacks. So a breakpoint, which only counts, is
//! set where the poll returns to Tokio. Where perf events are forbidden, the outer part of the stack
//! is found in memory: that shows whether it is a worker and whether its task changes, but no line.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::perf::{self, Breakpoint, StackCopy};
use super::reader::StackReader;
use super::unwind::{Call, Walk};
use crate::sample::{Poll, ThreadId, ThreadSample};
use crate::stack::{Role, Stack};

/// A long poll's stack is read again after this many samples.
const REFRESH_SAMPLES: u64 = 10;
/// How much of a stack is searched, and how many chains of calls in it may be left from earlier.
const SEARCH_BYTES: u64 = 128 * 1024;
const MAX_CHAINS: usize = 16;

/// Follows one thread for as long as it runs.
#[derive(Default)]
pub struct RunningThread {
    copy: Option<StackCopy>,
    poll: Option<WatchedPoll>,
    samples: u64,
}

struct WatchedPoll {
    id: u64,
    /// The call that the poll returns to. There is none for the future given to `block_on`.
    caller: Option<Call>,
    breakpoint: Option<Breakpoint>,
    fingerprint: u64,
    /// From after the watch began, and so proof that the thread was in the watched poll.
    stack: Option<Arc<Stack>>,
}

impl RunningThread {
    /// Updates the thread's role and poll. `last_sp` is where it last slept. Returns false once the
    /// thread is seen to be in no task of a worker.
    pub fn sample(
        &mut self,
        reader: &mut StackReader,
        thread: &mut ThreadSample,
        last_sp: Option<u64>,
    ) -> bool {
        self.samples += 1;
        if let Some(poll) = self.poll.take_if(|poll| poll.has_ended(reader, thread.id)) {
            self.copy = None;
            self.poll = Some(WatchedPoll::new(reader, thread.id, poll.caller, self.samples));
        }
        let has_stack = self.poll.as_ref().is_some_and(|poll| poll.stack.is_some());
        let wanted = !has_stack || self.samples.is_multiple_of(REFRESH_SAMPLES);
        if let Some((stack, calls)) = self.stack(reader, thread.id, last_sp, wanted) {
            (thread.role, thread.current_thread) = (Some(stack.role), stack.current_thread);
            if stack.role != Role::Polling {
                return false;
            }
            let caller = reader.caller_of_poll(&calls);
            match self.poll.as_mut().filter(|poll| poll.caller == caller) {
                Some(poll) => poll.stack = Some(stack),
                None => {
                    // A stack that was copied before the watch began says nothing about this poll.
                    self.copy = None;
                    self.poll = Some(WatchedPoll::new(reader, thread.id, caller, self.samples));
                }
            }
        }
        thread.poll = self.poll.as_ref().map(|poll| Poll {
            id: poll.id,
            exact: poll.breakpoint.is_some(),
            stack: poll.stack.clone(),
        });
        true
    }

    /// The stack that has been copied since the last sample. Asks for another if that is `wanted`.
    fn stack(
        &mut self,
        reader: &mut StackReader,
        thread: ThreadId,
        last_sp: Option<u64>,
        wanted: bool,
    ) -> Option<(Arc<Stack>, Vec<Call>)> {
        let copied = self.copy.as_ref().and_then(StackCopy::read);
        self.copy.take_if(|_| copied.is_some());
        if wanted && self.copy.is_none() && reader.coverage.busy_lines {
            match StackCopy::request(thread) {
                Ok(copy) => self.copy = Some(copy),
                Err(error) if matches!(error.raw_os_error(), Some(libc::ESRCH | libc::EMFILE)) => {}
                Err(_) => reader.coverage.busy_lines = false,
            }
        }
        if let Some((registers, words)) = copied {
            let chain = reader.walk_copy(registers, &words);
            let stack = reader.resolve(&chain);
            let has_role = !matches!(stack.role, Role::Other | Role::Unknown);
            return (has_role || self.poll.is_none()).then_some((stack, chain.calls));
        }
        (wanted && !reader.coverage.busy_lines).then(|| outer_stack(reader, thread, last_sp))?
    }
}

impl WatchedPoll {
    fn new(reader: &StackReader, thread: ThreadId, caller: Option<Call>, id: u64) -> Self {
        let returns_to = caller.filter(|_| reader.coverage.busy_lines).map(|call| call.address + 1);
        let breakpoint = returns_to.and_then(|address| Breakpoint::set(thread, address).ok());
        let fingerprint =
            if breakpoint.is_none() { fingerprint(reader, thread, caller) } else { 0 };
        Self { id, caller, breakpoint, fingerprint, stack: None }
    }

    fn has_ended(&self, reader: &StackReader, thread: ThreadId) -> bool {
        match &self.breakpoint {
            Some(breakpoint) => breakpoint.was_reached(),
            None => fingerprint(reader, thread, self.caller) != self.fingerprint,
        }
    }
}

/// Changes when the thread sleeps or polls another task. Tokio's frames around a poll hold the
/// task's address, and nothing writes to them until the poll returns.
fn fingerprint(reader: &StackReader, thread: ThreadId, caller: Option<Call>) -> u64 {
    let (mut hasher, mut frames) = (DefaultHasher::new(), [0; 256]);
    if let Some(caller) = caller {
        reader.memory.read(caller.sp.wrapping_sub(56), &mut frames);
    }
    let sleeps = reader.process.status_field::<u64>(Some(thread), "voluntary_ctxt_switches");
    (frames, sleeps).hash(&mut hasher);
    hasher.finish()
}

/// The thread's role, from the return addresses in its stack's memory. The innermost of them may be
/// left from calls that have returned, so the stack has no frames.
fn outer_stack(
    reader: &mut StackReader,
    thread: ThreadId,
    last_sp: Option<u64>,
) -> Option<(Arc<Stack>, Vec<Call>)> {
    let top =
        reader.process.main_stack(thread).or_else(|| perf::robust_list(thread)).or(last_sp)? & !7;
    let mut from = top.saturating_sub(SEARCH_BYTES);
    for _ in 0..MAX_CHAINS {
        let mut words = reader.memory.words();
        let chain = Walk::new(&mut reader.modules, &reader.memory, &mut words).search(from..top);
        drop(words);
        from = chain.calls.first()?.sp;
        let stack = reader.resolve(&chain);
        if stack.role != Role::Scheduling {
            return Some((Arc::new(Stack { frames: Vec::new(), ..*stack }), chain.calls));
        }
    }
    None
}
