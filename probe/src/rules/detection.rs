use std::sync::Arc;
use std::time::Instant;

use crate::diagnosis::Finding;
use crate::samples::Stack;

/// A fault that a rule sees now. Detections with the same kind and key are one finding.
pub(super) struct Detection {
    /// Tells this fault from others of its kind, from one sample to the next.
    pub key: String,
    pub since: Instant,
    pub stack: Option<Arc<Stack>>,
    pub finding: Finding,
}
