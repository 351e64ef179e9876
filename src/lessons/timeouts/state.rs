//! The state of the routes that have a deadline.

use super::deadlines::Deadlines;
use crate::lab::backend::Backend;
use crate::lab::executor::Executor;

pub struct Timeouts {
    pub backend: Backend,
    pub executor: Executor,
    pub deadlines: Deadlines,
}
