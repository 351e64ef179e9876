use starvelab_inspect::Frame;

/// Each is described at the `Builder` method that sets it.
#[derive(Debug, Default)]
pub(crate) struct Options {
    pub sample_busy_threads: bool,
    pub only_this_runtime: bool,
    pub long_lived_routes: Vec<String>,
    pub own_crates: Vec<String>,
    pub point_at: Option<fn(&Frame) -> bool>,
    pub portable: bool,
}
