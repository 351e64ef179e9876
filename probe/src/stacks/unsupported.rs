//! Stands in where stacks cannot be read. None of these types has a value.

use std::sync::Arc;

use super::own::OwnCode;
use crate::samples::{SleepDetail, Stack, ThreadId};

pub(crate) enum StackReader {}
pub(crate) enum SyscallFile {}
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syscall {}

impl StackReader {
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

    pub fn asleep(&mut self, _: &SyscallFile, syscall: Syscall) -> Option<SleepDetail> {
        match syscall {}
    }

    pub fn running(&mut self, _: ThreadId) -> Option<Arc<Stack>> {
        match *self {}
    }
}

impl SyscallFile {
    pub fn open(_: ThreadId) -> Option<Self> {
        None
    }

    pub fn read(&self) -> Option<Syscall> {
        match *self {}
    }
}

impl Syscall {
    pub fn poller(self) -> Option<i32> {
        match self {}
    }
}
