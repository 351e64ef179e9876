//! Reads stacks, and remembers what their addresses mean.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::memory::Memory;
use super::modules::Modules;
use super::unwind::{Call, Chain, UNKNOWN, Walk};
use super::{program, runtime_marks, wait};
use crate::classify::{OwnCode, classify, is_std, name_inlined};
use crate::coverage::Coverage;
use crate::options::{AttachError, Options};
use crate::process::{Process, SourceFile};
use crate::stack::{SleepDetail, Stack};
use crate::stacks::landmarks::Landmarks;
use crate::stacks::syscall::Syscall;

/// Distinct stacks kept resolved, at some 20 kB each.
const MAX_STACKS: usize = 256;
/// Of a deeper stack, only this many calls at each end are named: the place, and the thread's role.
const CALLS_AT_EACH_END: usize = 256;
const MAX_FRAMES: usize = 8192;

pub struct StackReader {
    pub(super) process: Process,
    pub(super) memory: Memory,
    pub(super) modules: Modules,
    own: OwnCode,
    pub(super) coverage: Coverage,
    read_debug_data: bool,
    resolved: HashMap<Vec<u64>, Arc<Stack>>,
}

impl StackReader {
    pub const SUPPORTED: bool = true;

    /// `None` if the process's memory or its program cannot be read.
    pub fn open(
        process: Process,
        options: &Options,
        landmarks: Option<Landmarks>,
    ) -> Result<Option<Self>, AttachError> {
        let (Ok(memory), Some(_)) = (Memory::open(process), process.open("syscall")) else {
            return Ok(None);
        };
        let mut modules = Modules::load(process);
        if let Some(path) = &options.debug_file {
            let refused = |why| AttachError::DebugFile { path: path.clone(), why };
            modules.use_debug_file(path).map_err(refused)?;
        }
        // A `Location` is relative to its workspace, and the caller's stack says where that was.
        let caller = landmarks.as_ref().and_then(|landmarks| landmarks.caller.clone());
        let caller_file = caller.map(|(thread, file)| {
            let syscall = process.open_for(thread, "syscall").and_then(|file| Syscall::read(&file));
            let calls = syscall.map(|syscall| walk(&mut modules, &memory, syscall).calls);
            let frames = calls.iter().flatten().flat_map(|call| modules.frames_at(call.address));
            let mut paths = frames.filter_map(|frame| frame.file);
            paths.find(|path| path.ends_with(&file) && !is_std(path)).unwrap_or(file)
        });
        let described =
            program::describe(&modules, landmarks, caller_file, options.own_crates.clone());
        Ok(described.map(|(coverage, own)| Self {
            process,
            memory,
            modules,
            own,
            // A service's seccomp filter may kill it for a perf event, so the probe opens none.
            coverage: Coverage { busy_lines: process != Process::Own, ..coverage },
            read_debug_data: true,
            resolved: HashMap::new(),
        }))
    }

    /// What the program's file shows.
    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    pub fn release_memory(&mut self) {
        self.modules.free_unused_debug_data(Instant::now());
        if std::mem::take(&mut self.read_debug_data) {
            self.modules.release_pages();
        }
    }

    /// The stack of a thread found in `syscall`, if it has `stayed` there while that was read.
    pub fn asleep(&mut self, syscall: Syscall, stayed: impl Fn() -> bool) -> Option<SleepDetail> {
        let chain = walk(&mut self.modules, &self.memory, syscall);
        let stack = stayed().then(|| self.resolve(&chain))?;
        let (wait, call) = wait::of(self.process, syscall, &stack.frames);
        let in_kernel_housekeeping = wait::is_kernel_housekeeping(syscall, &stack.frames);
        let poller = wait::polls_io(syscall).then_some(syscall.first_argument as i32);
        Some(SleepDetail { stack, wait, call, in_kernel_housekeeping, poller })
    }

    /// What a thread that sleeps in `syscall` shares with the other threads of its runtime.
    pub fn runtime_marks(&mut self, syscall: Syscall) -> Option<Vec<u64>> {
        let chain = walk(&mut self.modules, &self.memory, syscall);
        runtime_marks::read(&self.modules, &self.memory, &chain)
    }

    /// The stack of a running thread, from a copy of its program counter, its stack, frame and
    /// link registers, and the `words` from its stack pointer upwards.
    pub fn copied(&mut self, registers: [u64; 4], words: &[u64]) -> Arc<Stack> {
        let chain = self.walk_copy(registers, words);
        self.resolve(&chain)
    }

    pub(super) fn walk_copy(&mut self, registers: [u64; 4], copy: &[u64]) -> Chain {
        // Frames beyond the copy's end are the outer ones, which change the least.
        let mut live = self.memory.words();
        let mut words = |address: u64| {
            let index = address.checked_sub(registers[1])? as usize / 8;
            copy.get(index).copied().or_else(|| live(address))
        };
        Walk::new(&mut self.modules, &self.memory, &mut words).starting_at(registers)
    }

    /// The call that the innermost task's poll returns to.
    pub(super) fn caller_of_poll(&self, calls: &[Call]) -> Option<Call> {
        let polls = |call: &Call| {
            let function = self.modules.function_at(call.address);
            function.is_some_and(|it| it.is_in("runtime/task") && it.name_has(&["poll"]))
        };
        calls.get(calls.iter().position(polls)? + 1).copied()
    }

    pub(super) fn resolve(&mut self, chain: &Chain) -> Arc<Stack> {
        let (inner, rest) = chain.calls.split_at(chain.calls.len().min(CALLS_AT_EACH_END));
        let outer = &rest[rest.len().saturating_sub(CALLS_AT_EACH_END)..];
        let addresses: Vec<_> = inner.iter().chain(outer).map(|call| call.address).collect();
        self.named(&addresses, chain.reaches_root())
    }

    /// The stack whose calls are at `addresses`, innermost first. It `is_whole` if they reach the
    /// function in which the thread started.
    pub fn named(&mut self, addresses: &[u64], is_whole: bool) -> Arc<Stack> {
        if let Some(stack) = self.resolved.get(addresses) {
            return Arc::clone(stack);
        }
        self.read_debug_data = true;
        let frames = addresses.iter().flat_map(|&address| self.modules.frames_at(address));
        let mut frames: Vec<_> = frames.take(MAX_FRAMES).collect();
        frames.iter_mut().for_each(|frame| frame.own = self.own.has(frame));
        name_inlined(&mut frames, |path| {
            let file = SourceFile::of(self.process, path)?;
            (!file.is_newer_than(self.process)).then_some(file.text)
        });
        let stack = Arc::new(classify(frames, is_whole));
        if self.resolved.len() >= MAX_STACKS {
            self.resolved.clear();
        }
        self.resolved.insert(addresses.to_vec(), Arc::clone(&stack));
        stack
    }
}

fn walk(modules: &mut Modules, memory: &Memory, syscall: Syscall) -> Chain {
    let registers = [syscall.pc, syscall.sp, UNKNOWN, UNKNOWN];
    Walk::new(modules, memory, &mut memory.words()).starting_at(registers)
}
