//! Groups the workers that share their work.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::sample::{Sample, ThreadSample};

const MAIN_THREAD: &str = "main thread";
/// The probe's listener runs on a runtime of its own, which is none of the service's.
const PROBE_LISTENER: &str = "probe-http";

/// The workers by the name of their pool. Threads with the same name and kind of runtime are one
/// pool, and so are the workers of a multi-thread runtime that each have a name of their own.
pub(super) fn pools(
    sample: &Sample,
    is_idle: impl Fn(&ThreadSample) -> bool,
) -> BTreeMap<Cow<'_, str>, Vec<&ThreadSample>> {
    let workers = sample.threads.iter().filter(|it| it.is_worker() && &*it.name != PROBE_LISTENER);
    let is_main = |thread: &ThreadSample| thread.id == sample.main_thread && thread.current_thread;
    let has_others = workers.clone().any(|thread| !is_main(thread));
    let has_namesake = |thread: &ThreadSample| {
        workers.clone().any(|other| other.id != thread.id && other.name == thread.name)
    };
    let mut pools = BTreeMap::<_, Vec<_>>::new();
    for thread in workers.clone() {
        let pool: Cow<str> = match &thread.work.pool {
            _ if is_main(thread) && has_others && is_idle(thread) => continue,
            Some(pool) => (**pool).into(),
            None if is_main(thread) => MAIN_THREAD.into(),
            None if thread.current_thread => format!("{} (current-thread)", thread.name).into(),
            None if has_namesake(thread) => (*thread.name).into(),
            None => "other workers".into(),
        };
        pools.entry(pool).or_default().push(thread);
    }
    pools
}
