//! Groups the workers that share their work.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::sample::{Sample, ThreadSample};

const MAIN_THREAD: &str = "main thread";
/// The probe's listener runs on a runtime of its own, which is none of the service's.
const PROBE_LISTENER: &str = "probe-http";

/// The workers by the name of their pool. Current-thread runtimes with one name are one pool, as a
/// server such as actix-web spreads its requests over them.
pub(super) fn pools(
    sample: &Sample,
    is_idle: impl Fn(&ThreadSample) -> bool,
) -> BTreeMap<Cow<'_, str>, Vec<&ThreadSample>> {
    let workers = sample.threads.iter().filter(|it| it.is_worker() && &*it.name != PROBE_LISTENER);
    let is_main = |thread: &ThreadSample| thread.id == sample.main_thread && thread.current_thread;
    let has_others = workers.clone().any(|thread| !is_main(thread));
    let (mut pools, mut multi_thread) = (BTreeMap::<Cow<str>, Vec<_>>::new(), Vec::new());
    for thread in workers {
        let pool = match &thread.work.pool {
            _ if is_main(thread) && has_others && is_idle(thread) => continue,
            Some(pool) => (**pool).into(),
            None if is_main(thread) => MAIN_THREAD.into(),
            None if thread.current_thread => format!("{} (current-thread)", thread.name).into(),
            None => {
                multi_thread.push(thread);
                continue;
            }
        };
        pools.entry(pool).or_default().push(thread);
    }
    for runtime in runtimes(multi_thread) {
        let name = &*runtime[0].name;
        let numbered = (2..).map(|number| format!("{name} ({number})").into());
        let mut names = std::iter::once(Cow::from(name)).chain(numbered);
        pools.extend(names.find(|name| !pools.contains_key(name)).map(|name| (name, runtime)));
    }
    pools
}

/// Groups the workers of multi-thread runtimes by their marks or, lacking those, by their names.
/// Unmarked workers that each have a name of their own are taken for one runtime.
fn runtimes(mut workers: Vec<&ThreadSample>) -> Vec<Vec<&ThreadSample>> {
    // This order stays the same when a worker moves to another thread.
    workers.sort_by_key(|it| (it.runtime_marks.is_empty(), it.runtime_marks.first()));
    let mut runtimes: Vec<Vec<&ThreadSample>> = Vec::new();
    for thread in workers {
        let belongs = |other: &&ThreadSample| {
            thread.shares_runtime(&other.runtime_marks).unwrap_or(thread.name == other.name)
        };
        match runtimes.iter_mut().find(|runtime| runtime.iter().any(belongs)) {
            Some(runtime) => runtime.push(thread),
            None => runtimes.push(vec![thread]),
        }
    }
    let is_alone = |runtime: &mut Vec<&ThreadSample>| {
        runtime.len() == 1 && runtime[0].runtime_marks.is_empty()
    };
    let alone: Vec<_> = runtimes.extract_if(.., is_alone).flatten().collect();
    runtimes.extend((!alone.is_empty()).then_some(alone));
    runtimes
}
