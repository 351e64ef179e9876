//! The page's time axis.

/// Seconds since the Unix epoch.
pub fn now_s() -> f64 {
    let since_epoch = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    starvelab_common::figures::seconds(since_epoch)
}
