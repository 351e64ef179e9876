use std::{fmt, io};

/// Why the probe could not start. The service itself is unaffected, and can go on without it.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// [`Probe::start`](crate::Probe::start) was called outside a Tokio runtime.
    NoRuntime,
    /// The address is taken, malformed or not permitted.
    Listen {
        /// The address, as it was given.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The registry already has metrics with the probe's names.
    #[cfg(feature = "metrics")]
    Registry(prometheus::Error),
    /// The system refused one of the probe's threads.
    Thread(io::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoRuntime => write!(f, "the probe must be started inside a Tokio runtime"),
            Self::Listen { address, cause } => {
                write!(f, "the probe cannot listen on {address}: {cause}")
            }
            #[cfg(feature = "metrics")]
            Self::Registry(cause) => write!(f, "the probe cannot register its metrics: {cause}"),
            Self::Thread(cause) => write!(f, "the probe cannot start a thread: {cause}"),
        }
    }
}

impl std::error::Error for Error {}
