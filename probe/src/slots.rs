//! Where each thread records what it is working on, for the sampler to read.
//!
//! A slot has one writer, its thread, so a write is a plain store: no lock, no contention.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

use crate::platform;
use crate::samples::{CurrentWork, RouteId};

const CAPACITY: usize = 4096;

static SLOTS: [Slot; CAPACITY] = [const { Slot::new() }; CAPACITY];
static EVER_USED: AtomicUsize = AtomicUsize::new(0);
/// Threads beyond the capacity write here, and nobody reads it.
static UNWATCHED: Slot = Slot::new();

thread_local! {
    static CLAIM: Claim = Claim::new();
}

#[repr(align(64))]
pub(crate) struct Slot {
    taken: AtomicBool,
    working: AtomicBool,
    handed_over: AtomicBool,
    thread: AtomicU32,
    route: AtomicU32,
    pool: AtomicU32,
    polls: AtomicU64,
}

impl Slot {
    const fn new() -> Self {
        Self {
            taken: AtomicBool::new(false),
            working: AtomicBool::new(false),
            handed_over: AtomicBool::new(false),
            thread: AtomicU32::new(0),
            route: AtomicU32::new(0),
            pool: AtomicU32::new(0),
            polls: AtomicU64::new(0),
        }
    }

    #[inline]
    pub fn current() -> &'static Self {
        CLAIM.try_with(|claim| claim.0).unwrap_or(&UNWATCHED)
    }

    #[inline]
    pub fn route(&self) -> Option<RouteId> {
        RouteId::from_bits(self.route.load(Relaxed))
    }

    /// Records `route` until the guard is dropped.
    #[inline]
    pub fn enter(&'static self, route: RouteId) -> Entered {
        let outer = self.route.load(Relaxed);
        if outer == 0 {
            self.handed_over.store(false, Relaxed);
        }
        self.count_poll();
        self.route.store(route.bits(), Relaxed);
        Entered { slot: self, outer }
    }

    /// Lasts until the thread leaves its outermost route, and means nothing outside one.
    pub fn mark_handed_over(&self) {
        self.handed_over.store(true, Relaxed);
    }

    pub fn set_pool(&self, pool: u32) {
        self.pool.store(pool, Relaxed);
    }

    /// Returns what it was before.
    #[inline]
    pub fn set_working(&self, working: bool) -> bool {
        let before = self.working.load(Relaxed);
        self.count_poll();
        self.working.store(working, Relaxed);
        before
    }

    #[inline]
    fn count_poll(&self) {
        self.polls.store(self.polls.load(Relaxed) + 1, Relaxed);
    }
}

pub(crate) struct Entered {
    slot: &'static Slot,
    outer: u32,
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        self.slot.route.store(self.outer, Relaxed);
    }
}

/// What each live thread that has a slot is working on.
pub(crate) fn read_all() -> Vec<CurrentWork> {
    (0..EVER_USED.load(Acquire)).filter_map(read).collect()
}

pub(crate) fn read(index: usize) -> Option<CurrentWork> {
    let slot = &SLOTS[index];
    let thread = slot.thread.load(Acquire);
    let (route, pool) = (slot.route(), slot.pool.load(Relaxed));
    (thread != 0).then(|| CurrentWork {
        slot: index,
        thread,
        route,
        pool,
        working: slot.working.load(Relaxed),
        handed_over: route.is_some() && pool == 0 && slot.handed_over.load(Relaxed),
        polls: slot.polls.load(Relaxed),
    })
}

struct Claim(&'static Slot);

impl Claim {
    fn new() -> Self {
        let Some(index) = SLOTS.iter().position(|slot| !slot.taken.swap(true, Acquire)) else {
            return Self(&UNWATCHED);
        };
        SLOTS[index].thread.store(platform::thread_id(), Release);
        EVER_USED.fetch_max(index + 1, Release);
        Self(&SLOTS[index])
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.thread.store(0, Relaxed);
        self.0.set_pool(0);
        self.0.set_working(false);
        self.0.taken.store(false, Release);
    }
}
