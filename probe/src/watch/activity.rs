//! For how long each thread has been doing what it does now.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use starvelab_inspect::ThreadState;
use starvelab_inspect::steps::ThreadSample;

use crate::samples::{ActiveThread, Activity, CurrentWork, Role, ThreadId};

#[derive(Default)]
pub(super) struct Activities {
    previous: HashMap<ThreadId, Period>,
    current: HashMap<ThreadId, Period>,
}

/// An unbroken time of running, or of sleeping, in one poll.
#[derive(Clone, Copy)]
struct Period {
    running: bool,
    polls: u64,
    began: (Instant, Duration),
    last_ran: (Instant, Duration),
}

impl Activities {
    /// Ends the periods of the threads that the last sample left out.
    pub fn begin_sample(&mut self) {
        std::mem::swap(&mut self.previous, &mut self.current);
        self.current.clear();
    }

    /// `None` for a parked worker.
    pub fn of(
        &mut self,
        thread: &ThreadSample,
        work: CurrentWork,
        now: Instant,
    ) -> Option<ActiveThread> {
        if thread.asleep.as_ref().is_some_and(|asleep| asleep.stack.role == Role::Scheduling) {
            return None;
        }
        let (running, cpu) = (thread.state == ThreadState::Running, thread.times.cpu);
        let new = Period { running, polls: work.polls, began: (now, cpu), last_ran: (now, cpu) };
        let same = |period: &&Period| (period.running, period.polls) == (running, work.polls);
        let mut period = *self.previous.get(&thread.id).filter(same).unwrap_or(&new);
        if period.last_ran.1 != cpu {
            period.last_ran = (now, cpu);
        }
        self.current.insert(thread.id, period);
        let activity = match running {
            true => Activity::Running { cpu: cpu.saturating_sub(period.began.1) },
            false => Activity::Asleep {
                since_last_run: now - period.last_ran.0,
                detail: thread.asleep.clone(),
            },
        };
        Some(ActiveThread { work, lasted: now - period.began.0, activity })
    }
}
