//! Scans all of the runtime's threads, which is too costly to do in every sample.

use starvelab_inspect::steps::{Process, StackReader};

use super::stacks;
use crate::platform;
use crate::samples::{ScannedThread, ThreadScan};

/// Stacks read in one scan. The next one starts with the threads that this one left out.
const MAX_STACKS: usize = 48;

/// Scans the threads with this `base_name`, or all but the caller while that is unknown.
pub(super) fn update(
    scan: &mut ThreadScan,
    base_name: Option<&str>,
    mut reader: Option<&mut StackReader>,
) {
    scan.round += 1;
    let me = platform::thread_id();
    let mut before = std::mem::take(&mut scan.threads);
    let read = |thread| {
        let status = platform::thread_status(thread)?;
        let cpu = platform::cpu_time(thread)?;
        let before = before.remove(&thread);
        let scanned = ScannedThread {
            cpu,
            runnable: status.runnable,
            read_in_round: before.as_ref().map_or(0, |before| before.read_in_round),
            asleep: before.filter(|before| before.cpu == cpu).and_then(|before| before.asleep),
        };
        (thread != me && base_name.is_none_or(|base_name| base_name == status.base_name))
            .then_some((thread, scanned))
    };
    scan.threads = platform::threads().into_iter().filter_map(read).collect();

    let mut unread: Vec<_> = scan
        .threads
        .iter_mut()
        .filter(|(_, scanned)| !scanned.runnable && scanned.asleep.is_none())
        .collect();
    unread.sort_by_key(|(thread, scanned)| (scanned.read_in_round, **thread));
    for (&thread, scanned) in unread.into_iter().take(MAX_STACKS) {
        scanned.read_in_round = scan.round;
        scanned.asleep = reader.as_mut().and_then(|reader| {
            stacks::asleep(reader, thread, &Process::Own.open_for(thread, "syscall")?)
        });
    }
}
