use crate::sample::ThreadId;

/// Places in a program whose source files show where its packages lie. A process knows its own;
/// those of any other are found among its symbols.
#[derive(Clone, Debug, Default)]
pub struct Landmarks {
    /// The address of a function in Tokio's runtime.
    pub tokio: Option<u64>,
    /// The address of a function in the probe.
    pub probe: Option<u64>,
    /// The address of `main`.
    pub main: Option<u64>,
    /// A sleeping thread, and the end of the path of a file of the service's that is on its stack.
    pub caller: Option<(ThreadId, String)>,
}
