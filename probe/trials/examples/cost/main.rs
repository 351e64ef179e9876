//! Prints what the probe costs, and how quickly it reports. Run it through `bench/probe`.
#![allow(clippy::disallowed_methods, reason = "it blocks between measurements")]

mod layer;
#[cfg(target_os = "linux")]
mod service;

fn main() {
    layer::measure();
    #[cfg(target_os = "linux")]
    service::measure();
}

fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) * percent / 100]
}
