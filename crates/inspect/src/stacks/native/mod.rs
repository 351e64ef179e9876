//! Stacks on x86-64 and arm64 Linux.
//!
//! A signal or a debugger would make the service's `nanosleep`, `poll` and timed reads fail with
//! `EINTR`. So the kernel says where a sleeping thread stopped, and its stack is read from there
//! through `/proc/PID/mem`, where a bad address is an error and not a crash.

mod arch;
mod debug_data;
mod debug_file;
pub(crate) mod dwarf;
mod elf;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod maps;
mod memory;
mod modules;
mod perf;
mod program;
mod reader;
mod running;
mod runtime_marks;
mod symbols;
mod unwind;
mod wait;

pub use reader::StackReader;
pub use running::RunningThread;
