//! The replies to the errors of Tokio's and std's own calls, so that a lesson needs only `?`.

use std::io::{self, ErrorKind};

use http::StatusCode;
use tokio::sync::{AcquireError, oneshot};
use tokio::task::JoinError;
use tokio::time::error::Elapsed;

use crate::http::Problem;

impl From<Elapsed> for Problem {
    fn from(_: Elapsed) -> Self {
        Self::new(StatusCode::GATEWAY_TIMEOUT, "the deadline passed")
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            // What `pthread_create` answers at a limit on threads or memory.
            ErrorKind::WouldBlock | ErrorKind::OutOfMemory => {
                Self::busy(format!("cannot start a thread: {error}"))
            }
            _ => Self::internal(error),
        }
    }
}

impl From<JoinError> for Problem {
    fn from(error: JoinError) -> Self {
        Self::internal(error)
    }
}

impl From<AcquireError> for Problem {
    fn from(error: AcquireError) -> Self {
        Self::internal(error)
    }
}

impl From<oneshot::error::RecvError> for Problem {
    fn from(error: oneshot::error::RecvError) -> Self {
        Self::internal(error)
    }
}
