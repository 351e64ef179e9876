//! Copies the registers and stack of a running thread, which only that thread can do.
//!
//! The signal comes from a timer on the thread's own CPU clock. A sleeping thread's clock stands
//! still, and kernels since 5.10 raise such a signal on the way back to user code, so it does not
//! interrupt a system call.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;
use std::{mem, ptr, thread};

use super::linux::thread_id;
use crate::samples::ThreadId;

const WORDS: usize = 64 * 1024;
/// Values of `WANTED` that are no thread's id.
const NOBODY: u32 = 0;
const COPYING: u32 = u32::MAX;

static WANTED: AtomicU32 = AtomicU32::new(NOBODY);
static MEMORY: AtomicI32 = AtomicI32::new(-1);
static REGISTERS: [AtomicU64; 4] = [const { AtomicU64::new(0) }; 4];
static STACK: [AtomicU64; WORDS] = [const { AtomicU64::new(0) }; WORDS];
static COPIED_WORDS: AtomicUsize = AtomicUsize::new(0);

/// The program counter, the stack, frame and link registers, and the words from the stack pointer
/// upwards. Gives up after some 12 ms, as it must if the thread sleeps or gets no CPU.
pub(crate) fn copy_stack(thread: ThreadId) -> Option<([u64; 4], Vec<u64>)> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    static SIGNAL: OnceLock<Option<(i32, File)>> = OnceLock::new();
    let _turn = ONE_AT_A_TIME.try_lock().ok()?;
    let (signal, _) = SIGNAL.get_or_init(install).as_ref()?;
    // A thread that was descheduled inside the handler still owns the buffer.
    WANTED.compare_exchange(NOBODY, thread, SeqCst, SeqCst).ok()?;

    // SAFETY: the structures are plain data, and the timer is deleted once, only if created.
    unsafe {
        let mut event: libc::sigevent = mem::zeroed();
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_signo = *signal;
        event.sigev_notify_thread_id = thread as i32;
        let mut timer: libc::timer_t = mem::zeroed();
        if libc::timer_create(cpu_clock(thread), &mut event, &mut timer) == 0 {
            let mut once: libc::itimerspec = mem::zeroed();
            // Far enough off that it cannot expire within the call, which would signal at once.
            once.it_value.tv_nsec = 1_000_000;
            libc::timer_settime(timer, 0, &once, ptr::null_mut());
            for _ in (0..6).take_while(|_| WANTED.load(SeqCst) != NOBODY) {
                thread::sleep(Duration::from_millis(2));
            }
            libc::timer_delete(timer);
        }
    }

    let answered = WANTED.compare_exchange(thread, NOBODY, SeqCst, SeqCst) == Err(NOBODY);
    answered.then(|| {
        (
            REGISTERS.each_ref().map(|register| register.load(SeqCst)),
            STACK[..COPIED_WORDS.load(SeqCst)].iter().map(|word| word.load(SeqCst)).collect(),
        )
    })
}

/// The kernel's `MAKE_THREAD_CPUCLOCK(thread, CPUCLOCK_SCHED)`.
fn cpu_clock(thread: ThreadId) -> libc::clockid_t {
    (!(thread as libc::clockid_t) << 3) | 6
}

/// Takes a real-time signal that nobody handles; profilers keep `SIGPROF`.
fn install() -> Option<(i32, File)> {
    let memory = File::open("/proc/self/mem").ok()?;
    MEMORY.store(memory.as_raw_fd(), SeqCst);
    // SAFETY: the structures are plain data, and `on_signal` has the `SA_SIGINFO` signature.
    let claim = |&signal: &i32| unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        if libc::sigaction(signal, ptr::null(), &mut action) != 0
            || action.sa_sigaction != libc::SIG_DFL
        {
            return false;
        }
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        libc::sigaction(signal, &action, ptr::null_mut()) == 0
    };
    Some(((libc::SIGRTMIN() + 8..libc::SIGRTMAX()).find(claim)?, memory))
}

extern "C" fn on_signal(_: i32, _: *mut libc::siginfo_t, context: *mut libc::c_void) {
    if WANTED.compare_exchange(thread_id(), COPYING, SeqCst, SeqCst).is_err() {
        return;
    }
    // SAFETY: the kernel passes a valid `ucontext_t`. `COPYING` gives this thread the buffer.
    // `pread` is async-signal-safe, and stops at unmapped memory where a copy would crash.
    unsafe {
        let errno = *libc::__errno_location();
        let saved = registers(&(*context.cast::<libc::ucontext_t>()).uc_mcontext);
        let buffer = STACK.as_ptr().cast_mut().cast();
        let bytes = libc::pread(MEMORY.load(SeqCst), buffer, size_of_val(&STACK), saved[1] as _);
        COPIED_WORDS.store(bytes.max(0) as usize / 8, SeqCst);
        for (register, value) in REGISTERS.iter().zip(saved) {
            register.store(value, SeqCst);
        }
        *libc::__errno_location() = errno;
    }
    WANTED.store(NOBODY, SeqCst);
}

#[cfg(target_arch = "x86_64")]
fn registers(saved: &libc::mcontext_t) -> [u64; 4] {
    let register = |index: i32| saved.gregs[index as usize] as u64;
    [register(libc::REG_RIP), register(libc::REG_RSP), register(libc::REG_RBP), 0]
}

#[cfg(target_arch = "aarch64")]
fn registers(saved: &libc::mcontext_t) -> [u64; 4] {
    [saved.pc, saved.sp, saved.regs[29], saved.regs[30]]
}
