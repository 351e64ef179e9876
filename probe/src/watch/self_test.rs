//! Proves that a worker is recognised, at rest and inside a task, and an await too. That
//! rests on names in Tokio's private modules, which any release may change.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use starvelab_inspect::steps::{Await, Awaited, StackReader, Threads};
use tokio::runtime::Builder;
use tokio::sync::Semaphore;

use crate::awaits::first_wait_of;
use crate::platform;
use crate::samples::{Role, ThreadId};

const NAME: &str = "probe-self-test";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Failure {
    NoStack,
    NotRecognised,
}

pub(super) fn run(threads: &mut Threads, current_thread: bool) -> Result<(), Failure> {
    let mut builder = match current_thread {
        true => Builder::new_current_thread(),
        false => Builder::new_multi_thread(),
    };
    let runtime = builder.worker_threads(1).thread_name(NAME).enable_all().build();
    let runtime = runtime.map_err(|_| Failure::NoStack)?;
    let (tell, told) = mpsc::channel();
    let (release, released) = mpsc::channel::<()>();
    runtime.spawn(async move {
        let _ = tell.send(platform::thread_id());
        let _ = released.recv();
    });
    let last_task = runtime.spawn(std::future::pending::<()>());
    let stop = last_task.abort_handle();
    let driver = thread::Builder::new().name(NAME.into()).spawn(move || {
        let _ = runtime.block_on(last_task);
    });
    let driver = driver.map_err(|_| Failure::NoStack)?;

    let result = told.recv().map_err(|_| Failure::NoStack).and_then(|worker| {
        reaches(threads, worker, Role::Polling)?;
        drop(release);
        reaches(threads, worker, Role::Scheduling)
    });
    stop.abort();
    let _ = driver.join();
    result
}

/// Whether a wait for a permit is traced, and told from a wait for input.
pub(super) fn recognises_an_await(stacks: &mut StackReader) -> bool {
    let drained = Semaphore::new(0);
    let calls = first_wait_of(drained.acquire());
    calls.is_some_and(|calls| Await::of(stacks.named(&calls, false)).awaited == Awaited::Permit)
}

fn reaches(threads: &mut Threads, worker: ThreadId, role: Role) -> Result<(), Failure> {
    let mut failure = Failure::NoStack;
    for _ in 0..500 {
        thread::sleep(Duration::from_millis(2));
        match threads.read(worker, None, None).and_then(|thread| thread.asleep.as_ref()) {
            Some(asleep) if asleep.stack.role == role => return Ok(()),
            Some(_) => failure = Failure::NotRecognised,
            None => {}
        }
    }
    Err(failure)
}

#[cfg(all(test, target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests {
    use starvelab_inspect::Options;
    use starvelab_inspect::steps::Process;

    use super::*;

    #[test]
    fn a_worker_passes_and_a_stack_without_tokio_does_not() {
        let reader = StackReader::open(Process::Own, &Options::default(), None).unwrap();
        let mut threads = Threads::new(Process::Own, reader);
        assert_eq!([false, true].map(|kind| run(&mut threads, kind)), [Ok(()); 2]);
        assert!(recognises_an_await(threads.stacks.as_mut().unwrap()));

        let (tell, told) = mpsc::channel();
        thread::spawn(move || {
            tell.send(platform::thread_id()).unwrap();
            thread::sleep(Duration::from_secs(60));
        });
        let plain_thread = reaches(&mut threads, told.recv().unwrap(), Role::Polling);
        assert_eq!(plain_thread, Err(Failure::NotRecognised));
    }
}
