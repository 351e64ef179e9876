//! What the lab's own metrics share.

use prometheus::{IntCounterVec, IntGauge, Registry, register_int_counter_vec_with_registry};

/// Adds one to a gauge for as long as it lives, so that cancelled work is subtracted too.
pub struct GaugeGuard(IntGauge);

impl GaugeGuard {
    pub fn new(gauge: &IntGauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for GaugeGuard {
    fn drop(&mut self) {
        self.0.dec();
    }
}

/// Counters by `outcome`. Each is exported from the start, since a missing series is not a 0.
pub fn outcomes(
    name: &str,
    help: &str,
    outcomes: &[&str],
    registry: &Registry,
) -> prometheus::Result<IntCounterVec> {
    let counters = register_int_counter_vec_with_registry!(name, help, &["outcome"], registry)?;
    for outcome in outcomes {
        counters.with_label_values(&[outcome]);
    }
    Ok(counters)
}
