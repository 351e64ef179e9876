//! Stands in where stacks cannot be read. None of these types has a value.

use std::sync::Arc;

use super::{Asleep, OwnCode, Stack};
use crate::platform::ThreadId;

pub(crate) enum Reader {}
pub(crate) enum SleepFile {}
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sleep {}

impl Reader {
    pub fn start(_: OwnCode, _current_thread: bool, limits: &mut Vec<String>) -> Option<Self> {
        limits.push("Findings have no stack or source line: those need Linux on x86-64.".into());
        None
    }

    pub fn release_memory(&mut self) {
        match *self {}
    }

    pub fn lost_access(&self) -> Option<&'static str> {
        match *self {}
    }

    pub fn sees_inlined_frames(&self) -> bool {
        match *self {}
    }

    pub fn asleep(&mut self, _: &SleepFile, sleep: Sleep) -> Option<Asleep> {
        match sleep {}
    }

    pub fn running(&mut self, _: ThreadId) -> Option<Arc<Stack>> {
        match *self {}
    }
}

impl SleepFile {
    pub fn open(_: ThreadId) -> Option<Self> {
        None
    }

    pub fn read(&self) -> Option<Sleep> {
        match *self {}
    }
}

impl Sleep {
    pub fn poller(self) -> Option<i32> {
        match self {}
    }
}
