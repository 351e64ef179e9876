//! Ubuntu and others let a process read only its own descendants, and a test's `diagnose` is a
//! sibling of its target. So the target makes an exception for the tests and their children.

#![expect(unsafe_code, reason = "only prctl grants this")]

use std::os::unix::process::CommandExt;
use std::process::Command;

/// For this process itself.
pub fn allow_inspection() {
    allow(std::process::id());
}

pub fn inspectable(command: &mut Command) -> &mut Command {
    let tests = std::process::id();
    let grant = move || {
        allow(tests);
        Ok(())
    };
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(grant) }
}

/// It fails where there is no such rule.
#[cfg(target_os = "linux")]
fn allow(reader: u32) {
    // SAFETY: this option takes a number, and no pointer.
    unsafe { libc::prctl(libc::PR_SET_PTRACER, libc::c_ulong::from(reader)) };
}

#[cfg(not(target_os = "linux"))]
fn allow(_: u32) {}
