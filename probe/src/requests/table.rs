//! Finds a route's counters from its template, without a lock.

use std::hash::Hasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use rustc_hash::FxHasher;
#[cfg(feature = "metrics")]
use tokio_metrics::TaskMonitor;

use super::stats::RouteStats;
use crate::awaits::Tracer;
use crate::samples::RouteId;

/// Templates past this many share one label, which bounds memory and the size of a scrape.
const MAX_ROUTES: usize = 1000;
const MAX_TRACKED_NAMES: usize = 500;
const CELLS: usize = 2048;
const OVERFLOW: &str = "other";

/// An open-addressed table that only ever grows.
pub(crate) struct Routes {
    /// Tells this table's [`RouteId`]s from those of another monitor in the process.
    first_id: u32,
    cells: Box<[OnceLock<Box<RouteStats>>]>,
    /// How many routes there are, and how many tracked names.
    len: [AtomicUsize; 2],
    pub tracer: Tracer,
    /// How many new RPC names the server has answered with "unimplemented".
    #[cfg(feature = "tower")]
    pub unknown_rpcs: AtomicUsize,
    #[cfg(feature = "metrics")]
    pub tasks: TaskMonitor,
}

impl Routes {
    /// The table lives as long as the process. axum clones a service for each request, and a
    /// reference count that all workers share would cost more than the rest of the layer.
    pub fn leak() -> &'static Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        Box::leak(Box::new(Self {
            first_id: NEXT_ID.fetch_add(CELLS as u32, Relaxed),
            cells: (0..CELLS).map(|_| OnceLock::new()).collect(),
            len: Default::default(),
            tracer: Tracer::default(),
            #[cfg(feature = "tower")]
            unknown_rpcs: AtomicUsize::new(0),
            #[cfg(feature = "metrics")]
            tasks: TaskMonitor::new(),
        }))
    }

    #[inline]
    pub fn named(&self, template: &str) -> &RouteStats {
        self.find(template, false).unwrap_or_else(|_| self.add(template, false))
    }

    pub fn tracked(&self, name: &str) -> &RouteStats {
        self.add(name, true)
    }

    #[cfg(feature = "tower")]
    pub fn get(&self, template: &str) -> Option<&RouteStats> {
        self.find(template, false).ok()
    }

    /// The error is the free cell in which it would go.
    #[inline(always)]
    fn find(&self, template: &str, is_tracked: bool) -> Result<&RouteStats, usize> {
        let mut hasher = FxHasher::default();
        hasher.write(template.as_bytes());
        let mut index = hasher.finish() as usize % CELLS;
        while let Some(stats) = self.cells[index].get() {
            if stats.template == template && stats.is_tracked == is_tracked {
                return Ok(stats);
            }
            index = (index + 1) % CELLS;
        }
        Err(index)
    }

    #[cold]
    fn add(&self, template: &str, is_tracked: bool) -> &RouteStats {
        let len = &self.len[usize::from(is_tracked)];
        let max = if is_tracked { MAX_TRACKED_NAMES } else { MAX_ROUTES };
        loop {
            let index = match self.find(template, is_tracked) {
                Ok(stats) => return stats,
                Err(_) if template != OVERFLOW && len.load(Relaxed) >= max => {
                    return self.add(OVERFLOW, is_tracked);
                }
                Err(free) => free,
            };
            let route = RouteId::from_bits(self.first_id + index as u32).expect("ids start at 1");
            if self.cells[index].set(Box::new(RouteStats::new(route, template, is_tracked))).is_ok()
            {
                len.fetch_add(1, Relaxed);
            }
        }
    }

    pub fn template(&self, route: RouteId) -> Option<&str> {
        let index = route.bits().checked_sub(self.first_id)?;
        Some(&self.cells.get(index as usize)?.get()?.template)
    }

    /// The routes of requests.
    pub fn iter(&self) -> impl Iterator<Item = &RouteStats> {
        self.with_tracked().filter(|stats| !stats.is_tracked)
    }

    pub fn with_tracked(&self) -> impl Iterator<Item = &RouteStats> {
        self.cells.iter().filter_map(|cell| Some(&**cell.get()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routes_past_the_limit_share_a_label() {
        let routes = Routes::leak();
        for n in 0..3 * MAX_ROUTES {
            let template = format!("/{n}");
            let expected = if n < MAX_ROUTES { &template } else { OVERFLOW };
            assert_eq!(routes.template(routes.named(&template).route), Some(expected));
        }
        assert_eq!(routes.iter().count(), MAX_ROUTES + 1);
        assert!(routes.tracked("/1").route != routes.named("/1").route);
        assert_eq!(Routes::leak().template(routes.named("/1").route), None);
    }
}
