//! The phases of a job's life. Each has a stream of tickets.

use std::fmt::Display;

use crate::model::{Job, Queue};

/// In the order that a job goes through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Run,
    Deliver,
    Expire,
}

impl Phase {
    pub const ALL: [Self; 3] = [Self::Run, Self::Deliver, Self::Expire];

    pub fn of(job: &Job) -> Self {
        job.due().map_or(Self::Expire, Self::from)
    }

    pub fn stream(self) -> &'static str {
        ["STARVELAB_RUN", "STARVELAB_DELIVER", "STARVELAB_EXPIRE"][self as usize]
    }

    pub fn subject(self, job: impl Display) -> String {
        format!("starvelab.{}.{job}", ["run", "deliver", "expire"][self as usize])
    }
}

impl From<Queue> for Phase {
    fn from(queue: Queue) -> Self {
        match queue {
            Queue::Run => Self::Run,
            Queue::Deliver => Self::Deliver,
        }
    }
}
