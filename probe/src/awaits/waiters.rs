//! The unfinished futures of one route or tracked name.

use std::sync::{Arc, Mutex};
use std::task::Waker;

use super::waiter::{Waiter, WaiterSample};
use crate::threads::{SHARDS, lock, shard};

/// How many places are read under one lock, so that a worker hardly ever waits for it.
const CHUNK: usize = 128;

#[derive(Default)]
pub(crate) struct Waiters([Shard; SHARDS]);

#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<Places>);

#[derive(Default)]
struct Places {
    all: Vec<Option<Arc<Waiter>>>,
    free: Vec<usize>,
}

/// Keeps a future on the list until it is dropped.
pub(super) struct Listed {
    pub waiter: Arc<Waiter>,
    shard: &'static Shard,
    place: usize,
}

impl Waiters {
    #[inline(never)]
    pub(super) fn add(&'static self, waker: Option<&Waker>) -> Listed {
        let (waiter, shard) = (Arc::new(Waiter::new(waker)), &self.0[shard()]);
        let mut places = lock(&shard.0);
        let place = places.free.pop().unwrap_or_else(|| {
            places.all.push(None);
            places.all.len() - 1
        });
        places.all[place] = Some(Arc::clone(&waiter));
        Listed { waiter, shard, place }
    }

    /// Those that are `wanted`, each with its state.
    pub fn sampled(
        &self,
        mut wanted: impl FnMut(&WaiterSample) -> bool,
    ) -> Vec<(Arc<Waiter>, WaiterSample)> {
        let mut waiters = Vec::new();
        for shard in &self.0 {
            for chunk in 0.. {
                let places = lock(&shard.0);
                let Some(chunk) = places.all.chunks(CHUNK).nth(chunk) else { break };
                waiters.extend(chunk.iter().flatten().filter_map(|waiter| {
                    waiter
                        .sample_if(|it| it.end.is_none() && wanted(it))
                        .map(|sample| (Arc::clone(waiter), sample))
                }));
            }
        }
        waiters
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.waiter.end();
        let mut places = lock(&self.shard.0);
        places.all[self.place] = None;
        places.free.push(self.place);
        if places.free.len() == places.all.len() {
            places.all.clear();
            places.free.clear();
        }
    }
}

/// The first of each list, then the second of each, and so on: a long list delays no other.
pub(crate) fn in_turns<T>(lists: &[Vec<T>]) -> impl Iterator<Item = &T> {
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    (0..longest).flat_map(move |turn| lists.iter().filter_map(move |list| list.get(turn)))
}
