//! Stands in where stacks cannot be read.

use std::sync::Arc;

use super::landmarks::Landmarks;
use super::syscall::Syscall;
use crate::coverage::Coverage;
use crate::options::{AttachError, Options};
use crate::process::Process;
use crate::sample::ThreadSample;
use crate::stack::{SleepDetail, Stack};

/// There is no such value.
pub enum StackReader {}

impl StackReader {
    pub const SUPPORTED: bool = false;

    pub fn open(
        _: Process,
        _: &Options,
        _: Option<Landmarks>,
    ) -> Result<Option<Self>, AttachError> {
        Ok(None)
    }

    pub fn coverage(&self) -> &Coverage {
        match *self {}
    }

    pub fn release_memory(&mut self) {
        match *self {}
    }

    pub fn asleep(&mut self, _: Syscall, _: impl Fn() -> bool) -> Option<SleepDetail> {
        match *self {}
    }

    pub fn named(&mut self, _: &[u64], _: bool) -> Arc<Stack> {
        match *self {}
    }

    pub fn runtime_marks(&mut self, _: Syscall) -> Option<Vec<u64>> {
        match *self {}
    }

    pub fn copied(&mut self, _: [u64; 4], _: &[u64]) -> Arc<Stack> {
        match *self {}
    }
}

#[derive(Default)]
pub struct RunningThread {}

impl RunningThread {
    pub fn sample(
        &mut self,
        reader: &mut StackReader,
        _: &mut ThreadSample,
        _: Option<u64>,
    ) -> bool {
        match *reader {}
    }
}
