//! Finds a route's counters from its template, without a lock.

use std::hash::Hasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use rustc_hash::FxHasher;
#[cfg(feature = "metrics")]
use tokio_metrics::TaskMonitor;

use super::stats::RouteStats;
use crate::samples::RouteId;

/// Templates past this many share one label, which bounds memory and the size of a scrape.
const MAX_ROUTES: usize = 1000;
const CELLS: usize = 2048;
const OVERFLOW: &str = "other";

/// An open-addressed table that only ever grows.
pub(crate) struct Routes {
    /// Tells this table's [`RouteId`]s from those of another monitor in the process.
    first_id: u32,
    cells: Box<[OnceLock<Box<RouteStats>>]>,
    len: AtomicUsize,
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
            len: AtomicUsize::new(0),
            #[cfg(feature = "metrics")]
            tasks: TaskMonitor::new(),
        }))
    }

    #[inline]
    pub fn named(&self, template: &str) -> &RouteStats {
        let mut hasher = FxHasher::default();
        hasher.write(template.as_bytes());
        let mut index = hasher.finish() as usize % CELLS;
        loop {
            match self.cells[index].get() {
                Some(stats) if stats.template == template => return stats,
                Some(_) => index = (index + 1) % CELLS,
                None if template != OVERFLOW && self.len.load(Relaxed) >= MAX_ROUTES => {
                    return self.named(OVERFLOW);
                }
                None => self.fill(index, template),
            }
        }
    }

    #[cold]
    fn fill(&self, index: usize, template: &str) {
        let route = RouteId::from_bits(self.first_id + index as u32).expect("ids start at 1");
        let stats = Box::new(RouteStats::new(route, template));
        if self.cells[index].set(stats).is_ok() {
            self.len.fetch_add(1, Relaxed);
        }
    }

    pub fn template(&self, route: RouteId) -> Option<&str> {
        let index = route.bits().checked_sub(self.first_id)?;
        Some(&self.cells.get(index as usize)?.get()?.template)
    }

    pub fn iter(&self) -> impl Iterator<Item = &RouteStats> {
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
        assert_eq!(Routes::leak().template(routes.named("/1").route), None);
    }
}
