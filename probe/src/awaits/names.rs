//! Takes recorded addresses from the workers to the sampler, which has the debug data to name them.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use starvelab_inspect::steps::{Await, StackReader};

use super::recorder::Recorded;
use super::trace::Trace;
use crate::threads::lock;

const MAX_NAMED: usize = 256;

#[derive(Default)]
pub(crate) struct Tracer {
    unnamed: Mutex<Vec<Unnamed>>,
    named: Mutex<HashMap<Vec<u64>, Arc<Await>>>,
    has_stacks: AtomicBool,
    runtime_is_healthy: AtomicBool,
}

pub(super) struct Unnamed {
    pub trace: Arc<Trace>,
    pub branches: Vec<Recorded>,
    pub before: Option<Arc<Trace>>,
}

impl Tracer {
    /// The sampler calls this with each sample.
    pub fn name_new_traces(&self, stacks: Option<&mut StackReader>) {
        self.has_stacks.store(stacks.is_some(), Relaxed);
        let Some(stacks) = stacks else { return };
        let mut named = lock(&self.named);
        self.name_with(|calls| {
            if named.len() >= MAX_NAMED {
                named.clear();
            }
            let name = |calls: &Vec<u64>| Arc::new(Await::of(stacks.named(calls, false)));
            Arc::clone(named.entry(calls).or_insert_with_key(name))
        });
    }

    pub fn name_with(&self, mut name: impl FnMut(Vec<u64>) -> Arc<Await>) {
        let unnamed = std::mem::take(&mut *lock(&self.unnamed));
        for Unnamed { trace, branches, before } in unnamed {
            let branches = branches.into_iter().map(|(branch, calls)| (branch, name(calls)));
            trace.name(branches.collect(), before.as_deref());
        }
    }

    pub(super) fn queue(&self, unnamed: Unnamed) {
        lock(&self.unnamed).push(unnamed);
    }

    /// Whether a trace would get names in this build.
    pub fn has_stacks(&self) -> bool {
        self.has_stacks.load(Relaxed)
    }

    /// A trace wakes a parked worker, which would take over I/O from a blocked one, and so hide
    /// that stall.
    pub fn may_trace(&self) -> bool {
        self.has_stacks() && self.runtime_is_healthy.load(Relaxed)
    }

    pub fn set_healthy(&self, healthy: bool) {
        self.runtime_is_healthy.store(healthy, Relaxed);
    }
}
