//! Tells which runtime a thread belongs to, whatever its name. Each thread that Tokio starts keeps
//! an `Arc` of its runtime's handle in its outermost frames. Nothing says in which word, so this
//! gives every word there that points to what looks like a widely shared `Arc`.

use super::memory::Memory;
use super::modules::Modules;
use super::unwind::Chain;

/// A runtime's handle has at least this many owners, and a thread's own `Arc`s have fewer.
const OWNERS: std::ops::Range<u64> = 4..1 << 28;
const WEAK_OWNERS: std::ops::Range<u64> = 1..1 << 16;
const MAX_WORDS: usize = 1024;

/// `None` if the chain does not show the start of one of Tokio's threads.
pub(super) fn read(modules: &Modules, memory: &Memory, chain: &Chain) -> Option<Vec<u64>> {
    let in_pool = |address| {
        modules.frames_at(address).iter().any(|frame| frame.is_in("runtime/blocking/pool"))
    };
    let start = chain.calls.iter().rposition(|call| in_pool(call.address))?;
    // Its callee may be the one that has saved the register.
    let (callee, caller) = (chain.calls.get(start.checked_sub(1)?)?, chain.calls.get(start + 1)?);
    let mut stack = memory.words();
    let words = (callee.sp..caller.sp).step_by(8).take(MAX_WORDS).filter_map(&mut stack);
    let mut marks: Vec<_> =
        words.filter(|&word| word > 1 << 16 && word.is_multiple_of(8)).collect();
    marks.sort_unstable();
    marks.dedup();
    let is_shared_arc = |&address: &u64| {
        let mut counts = [[0; 8]; 2];
        let is_readable = memory.read(address, counts.as_flattened_mut()).is_some();
        let [strong, weak] = counts.map(u64::from_ne_bytes);
        is_readable && OWNERS.contains(&strong) && WEAK_OWNERS.contains(&weak)
    };
    marks.retain(is_shared_arc);
    Some(marks)
}
