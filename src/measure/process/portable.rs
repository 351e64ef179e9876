//! Without `/proc`, threads and sockets are unknown.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::SocketAddr;

use super::sample::{Queues, ThreadTimes};

pub fn listening_on(_: SocketAddr) -> Vec<u32> {
    Vec::new()
}

pub fn watch_for_restart(_: SocketAddr) -> impl FnOnce() -> bool {
    || false
}

pub fn holds_a_listener(_: u32) -> bool {
    false
}

pub fn listening_ports(_: &[u32]) -> HashSet<u16> {
    HashSet::new()
}

pub fn cpu_seconds(_: u32) -> Option<f64> {
    None
}

pub fn thread_times(_: &[u32]) -> HashMap<i32, ThreadTimes> {
    HashMap::new()
}

pub fn sleepers(_: &[u32]) -> BTreeMap<String, usize> {
    BTreeMap::new()
}

pub fn queues(_: &[u32], _: &HashSet<u16>) -> Option<Queues> {
    None
}
