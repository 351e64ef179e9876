//! What the lab's own metrics share.

use prometheus::IntGauge;

/// Adds one to a gauge for as long as it lives, so that cancelled work is subtracted too.
pub struct Counted(IntGauge);

impl Counted {
    pub fn new(gauge: &IntGauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}
