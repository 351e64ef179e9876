//! Why a request did not succeed.

use std::fmt;
use std::io::{self, ErrorKind};

use http::StatusCode;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    Timeout,
    ConnectionRefused,
    ConnectionLost(Broken),
    /// A 4xx or a 5xx or, where the usual answer is known, any status but the usual one.
    Status(StatusCode),
    /// The usual status, with a content type that is not the usual one.
    OtherContentType,
    /// The usual status and content type, with a body that is not the usual one.
    OtherBody,
    /// A followed job failed or was cancelled.
    JobFailed,
    /// A followed job was unknown to the server, or not heard of in time.
    JobLost,
    /// A 202 had no `Location`, or no `id`, to follow its job by.
    JobUnnamed,
    /// The driver's own fault, and never the server's. It says what the driver ran out of.
    NotSent(&'static str),
}

/// Why no whole reply came on a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Broken {
    BeforeReply,
    InBody,
    SpeaksHttp2,
    SpeaksTls,
    NotHttp,
}

impl Failure {
    pub const BEHIND: Self = Self::NotSent(if cfg!(debug_assertions) {
        "it fell behind its schedule, and this build is not optimised (build with --release)"
    } else {
        "it fell behind its schedule (too little CPU)"
    });
    pub const TOO_MANY_IN_FLIGHT: Self =
        Self::NotSent("it reached its limit of requests in flight");

    /// Whether trying again could help.
    pub fn is_transient(self) -> bool {
        match self {
            Self::Timeout | Self::ConnectionRefused | Self::ConnectionLost(_) => true,
            Self::Status(status) => matches!(status.as_u16(), 408 | 429 | 502..=504),
            _ => false,
        }
    }

    pub(super) fn of_connect(error: io::Error) -> Self {
        match (error.kind(), error.raw_os_error()) {
            (_, Some(libc::EMFILE | libc::ENFILE)) => {
                Self::NotSent("it ran out of file descriptors (see `ulimit -Hn`)")
            }
            (ErrorKind::AddrNotAvailable | ErrorKind::AddrInUse, _) => {
                Self::NotSent("it ran out of local ports")
            }
            (_, Some(libc::ENOMEM | libc::ENOBUFS)) => Self::NotSent("it ran out of memory"),
            (ErrorKind::ConnectionRefused, _) => Self::ConnectionRefused,
            (ErrorKind::TimedOut, _) => Self::Timeout,
            _ => Self::ConnectionLost(Broken::BeforeReply),
        }
    }

    /// Every cause that a scenario's result can name.
    pub fn causes() -> impl Iterator<Item = Self> {
        let statuses = (400..600).flat_map(StatusCode::from_u16).map(Self::Status);
        [Self::Timeout, Self::ConnectionRefused, Self::ConnectionLost(Broken::BeforeReply)]
            .into_iter()
            .chain([Self::JobFailed, Self::JobLost, Self::JobUnnamed])
            .chain(statuses)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timeout => f.write_str("timeout"),
            Self::ConnectionRefused => f.write_str("connection_refused"),
            Self::ConnectionLost(_) => f.write_str("connection_lost"),
            Self::Status(status) => write!(f, "http_{}", status.as_u16()),
            Self::OtherContentType => f.write_str("other_content_type"),
            Self::OtherBody => f.write_str("other_body"),
            Self::JobFailed => f.write_str("job_failed"),
            Self::JobLost => f.write_str("job_lost"),
            Self::JobUnnamed => f.write_str("job_unnamed"),
            Self::NotSent(reason) => f.write_str(reason),
        }
    }
}
