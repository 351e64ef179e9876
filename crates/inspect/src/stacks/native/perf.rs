//! Perf events on a running thread of another process. The kernel handles each in an interrupt, so
//! the thread gets no signal, and each fires once, so it is not slowed down.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use memmap2::{MmapOptions, MmapRaw};

use super::arch;
use crate::sample::ThreadId;

/// `perf_event_attr`, as far as Linux 3.7 had it.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    sample_period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    wakeup_events: u32,
    bp_type: u32,
    bp_addr: u64,
    bp_len: u64,
    branch_sample_type: u64,
    sample_regs_user: u64,
    sample_stack_user: u32,
    clockid: i32,
}

const TYPE_SOFTWARE: u32 = 1;
const TYPE_BREAKPOINT: u32 = 5;
const TASK_CLOCK: u64 = 1;
const ON_EXECUTION: u32 = 4;
const SAMPLE_USER_REGISTERS_AND_STACK: u64 = 1 << 12 | 1 << 13;
const DISABLED_AND_USER_CODE_ONLY: u64 = 1 | 1 << 5 | 1 << 6;
const FLAG_FD_CLOEXEC: libc::c_ulong = 8;
const IOC_REFRESH: u32 = 0x2402;
const RECORD_SAMPLE: u32 = 9;
/// Where the first page of a ring says how much has been written, in words.
const DATA_HEAD: usize = 128;
const STACK_BYTES: usize = 30 * 1024;

fn open(thread: ThreadId, attributes: Attributes) -> io::Result<File> {
    let size = size_of::<Attributes>() as u32;
    let attributes = Attributes { size, flags: DISABLED_AND_USER_CODE_ONLY, ..attributes };
    let (any_cpu, no_group) = (-1, -1);
    // SAFETY: the kernel uses `size` bytes of `attributes`, and the descriptor is new, so ours.
    unsafe {
        let call = libc::SYS_perf_event_open;
        match libc::syscall(call, &attributes, thread, any_cpu, no_group, FLAG_FD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor as i32)),
        }
    }
}

fn fire_once(event: &File) -> io::Result<()> {
    // SAFETY: this request takes a number, and touches no memory.
    match unsafe { libc::ioctl(event.as_raw_fd(), IOC_REFRESH as _, 1) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// A copy of a thread's registers and stack, which the kernel makes once the thread has run a bit.
pub(super) struct StackCopy {
    ring: MmapRaw,
    page: usize,
    _event: File,
}

impl StackCopy {
    pub fn request(thread: ThreadId) -> io::Result<Self> {
        let attributes = Attributes {
            kind: TYPE_SOFTWARE,
            config: TASK_CLOCK,
            sample_period: 500_000,
            sample_type: SAMPLE_USER_REGISTERS_AND_STACK,
            sample_regs_user: arch::PERF_REGISTERS,
            sample_stack_user: STACK_BYTES as u32,
            ..Attributes::default()
        };
        let event = open(thread, attributes)?;
        // SAFETY: takes a constant, and touches no memory.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let length = page + STACK_BYTES.next_power_of_two().max(page);
        let ring = MmapOptions::new().len(length).map_raw(&event)?;
        fire_once(&event)?;
        Ok(Self { ring, page, _event: event })
    }

    /// The registers and the words from the stack pointer upwards, if they have been copied yet.
    pub fn read(&self) -> Option<([u64; 4], Vec<u64>)> {
        // SAFETY: the mapping is aligned and lives as long as `self`, and atomics allow the kernel
        // to write to it meanwhile.
        let ring: &[AtomicU64] =
            unsafe { std::slice::from_raw_parts(self.ring.as_ptr().cast(), self.ring.len() / 8) };
        let written = ring[DATA_HEAD].load(Acquire) as usize / 8;
        let record: Vec<_> =
            ring[self.page / 8..].iter().take(written).map(|word| word.load(Relaxed)).collect();
        let [header, _abi, rest @ ..] = &record[..] else { return None };
        let (registers, rest) = rest.split_at_checked(arch::PERF_REGISTERS.count_ones() as usize)?;
        let (stack, rest) = rest.get(1..)?.split_at_checked(*rest.first()? as usize / 8)?;
        let copied = stack.get(..*rest.first()? as usize / 8)?;
        (*header as u32 == RECORD_SAMPLE).then(|| (arch::from_perf(registers), copied.to_vec()))
    }
}

/// Notes whether a thread reaches an address, with a debug register of the processor.
pub(super) struct Breakpoint(File);

impl Breakpoint {
    pub fn set(thread: ThreadId, address: u64) -> io::Result<Self> {
        let attributes = Attributes {
            kind: TYPE_BREAKPOINT,
            sample_period: 1,
            bp_type: ON_EXECUTION,
            bp_addr: address,
            bp_len: arch::BREAKPOINT_LENGTH,
            ..Attributes::default()
        };
        let event = open(thread, attributes)?;
        fire_once(&event).map(|()| Self(event))
    }

    pub fn was_reached(&self) -> bool {
        let mut count = [0; 8];
        (&self.0).read_exact(&mut count).is_err() || count != [0; 8]
    }
}

/// An address just above the stack of a thread that glibc started, as that is where it keeps the
/// thread's list of robust mutexes.
pub(super) fn robust_list(thread: ThreadId) -> Option<u64> {
    let (mut head, mut length) = (0_u64, 0_usize);
    // SAFETY: the kernel writes a pointer and a size, and nothing else.
    let status =
        unsafe { libc::syscall(libc::SYS_get_robust_list, thread, &mut head, &mut length) };
    (status == 0 && head != 0).then_some(head)
}
