//! Stacks on x86-64 Linux.
//!
//! A signal would make the service's `nanosleep`, `poll` and timed reads fail with `EINTR`. So a
//! sleeping thread is never signalled: the kernel says where it stopped, and its stack is read
//! from there through `/proc/self/mem`, where a bad address is an error and not a crash.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod maps;
mod memory;
mod modules;
mod syscall;
mod unwind;
mod wait;

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use super::classify;
use super::own::OwnCode;
use crate::platform::{self, signal};
use crate::samples::{SleepDetail, Stack, ThreadId};
use memory::Memory;
use modules::Modules;
pub(crate) use syscall::{Syscall, SyscallFile};

/// Distinct stacks kept resolved, at some 20 kB each.
const MAX_STACKS: usize = 256;

const NO_ACCESS: &str = "Findings have no stack or source line: this process may not read \
    /proc/self/task/*/syscall and /proc/self/mem. That happens after a setuid call, or with file capabilities; \
    start it as its final user, or call prctl(PR_SET_DUMPABLE, 1). Some sandboxes lack those files.";
const STRIPPED: &str = "Findings have no stack or source line, as the program is stripped. Remove \
    `strip`, and set `debug = \"line-tables-only\"` under [profile.release] in Cargo.toml.";
const NO_LINES: &str = "Findings may name functions but no source line, as line tables are missing. \
    Set `debug = \"line-tables-only\"` under [profile.release] in Cargo.toml, for dependencies too.";

pub(crate) struct StackReader {
    memory: Memory,
    modules: Modules,
    own: OwnCode,
    current_thread: bool,
    tokio_has_lines: bool,
    read_debug_data: bool,
    resolved: HashMap<Vec<u64>, Arc<Stack>>,
}

impl StackReader {
    /// Reads the stack of a test thread, and adds what is missing to `limits`.
    pub fn start(mut own: OwnCode, current_thread: bool, limits: &mut Vec<String>) -> Option<Self> {
        let mut lacks = |limit: &str| {
            limits.push(limit.into());
            None
        };
        let Ok(memory) = Memory::open() else {
            return lacks(NO_ACCESS);
        };
        let mut modules = Modules::load();
        let caller_file = SyscallFile::open(own.caller_thread).and_then(|file| file.read());
        let caller_file = caller_file.map(|syscall| {
            unwind::walk(&mut modules, &memory, syscall.registers(), &mut memory.words())
        });
        let frames =
            caller_file.into_iter().flatten().flat_map(|address| modules.frames_at(address));
        own.find_caller_file(frames.filter_map(|frame| frame.file));
        let mut function_at =
            |address: *const ()| modules.frames_at(address as u64).pop().unwrap_or_default();
        let in_tokio = function_at(tokio::runtime::Handle::try_current as _);
        let in_probe = function_at(Self::passes_self_test as _);
        if !in_tokio.is_in("runtime") {
            return lacks(STRIPPED);
        }
        own.locate_packages(in_tokio.file.as_deref(), in_probe.file.as_deref());
        let mut reader = Self {
            memory,
            modules,
            own,
            current_thread,
            tokio_has_lines: in_tokio.file.is_some(),
            read_debug_data: true,
            resolved: HashMap::new(),
        };
        if !reader.passes_self_test() {
            return lacks(NO_ACCESS);
        }
        if !reader.tokio_has_lines {
            lacks(NO_LINES);
        }
        Some(reader)
    }

    fn passes_self_test(&mut self) -> bool {
        let (tell, told) = mpsc::channel();
        let (_release, released) = mpsc::channel::<()>();
        let _sleeper = thread::Builder::new().name("probe-self-test".into()).spawn(move || {
            let _ = tell.send(platform::thread_id());
            let _ = released.recv();
        });
        let Some(file) = told.recv().ok().and_then(SyscallFile::open) else {
            return false;
        };
        (0..500).any(|_| {
            thread::sleep(Duration::from_millis(2));
            file.read().and_then(|syscall| self.asleep(&file, syscall)).is_some()
        })
    }

    pub fn release_memory(&mut self) {
        if std::mem::take(&mut self.read_debug_data) {
            self.modules.release_debug_pages();
        }
    }

    pub fn lost_access(&self) -> Option<&'static str> {
        let refused =
            Memory::open().is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied);
        refused.then_some(NO_ACCESS)
    }

    /// Without inlined frames, `block_in_place` looks like any other blocking.
    pub fn sees_inlined_frames(&self) -> bool {
        self.tokio_has_lines
    }

    /// The stack of a thread found in `syscall`, unless it has moved on meanwhile.
    pub fn asleep(&mut self, file: &SyscallFile, syscall: Syscall) -> Option<SleepDetail> {
        let cpu_before = platform::cpu_time(file.thread);
        if file.read() != Some(syscall) {
            return None;
        }
        let addresses = unwind::walk(
            &mut self.modules,
            &self.memory,
            syscall.registers(),
            &mut self.memory.words(),
        );
        if platform::cpu_time(file.thread) != cpu_before || file.read() != Some(syscall) {
            return None;
        }
        let stack = self.resolve(addresses);
        let (wait, call) = wait::of(syscall, &stack.frames);
        let in_kernel_housekeeping = wait::is_kernel_housekeeping(syscall, &stack.frames);
        Some(SleepDetail { stack, wait, call, in_kernel_housekeeping, poller: syscall.poller() })
    }

    /// The stack of a thread that is computing, by a signal.
    pub fn running(&mut self, thread: ThreadId) -> Option<Arc<Stack>> {
        let signal::Capture { registers, stack } = signal::capture(thread)?;
        let mut words =
            |address: u64| stack.get(address.checked_sub(registers[1])? as usize / 8).copied();
        let addresses = unwind::walk(&mut self.modules, &self.memory, registers, &mut words);
        Some(self.resolve(addresses))
    }

    fn resolve(&mut self, addresses: Vec<u64>) -> Arc<Stack> {
        if let Some(stack) = self.resolved.get(&addresses) {
            return Arc::clone(stack);
        }
        self.read_debug_data = true;
        let mut frames: Vec<_> =
            addresses.iter().flat_map(|&address| self.modules.frames_at(address)).collect();
        for frame in &mut frames {
            frame.own = frame.file.as_ref().is_some_and(|file| self.own.contains(file));
        }
        let stack = Arc::new(classify::stack(frames, self.current_thread));
        if self.resolved.len() >= MAX_STACKS {
            self.resolved.clear();
        }
        self.resolved.insert(addresses, Arc::clone(&stack));
        stack
    }
}
