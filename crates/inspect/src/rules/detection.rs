use std::sync::Arc;
use std::time::Instant;

use crate::diagnosis::{Finding, Kind};
use crate::stack::Stack;
use crate::wording::advice;

/// A fault that a rule sees now. Detections with the same kind and key are one finding.
pub struct Detection {
    /// Tells this fault from others of its kind, from one sample to the next.
    pub key: String,
    pub since: Instant,
    pub stack: Option<Arc<Stack>>,
    pub finding: Finding,
}

impl Detection {
    /// The only fault of its kind, with no stack.
    pub fn new(kind: Kind, since: Instant, headline: String, evidence: Vec<String>) -> Self {
        let advice = advice(kind, None).into();
        let finding = Finding { kind, headline, evidence, advice, ..Finding::default() };
        Self { key: String::new(), since, stack: None, finding }
    }
}
