//! What all lessons share: the backend, the executor, and the limit on hangs.
//!
//! The drivers and the hash are here too, so that a finding points at the lesson that calls them.

pub mod backend;
pub mod bulkhead;
pub mod computation;
pub mod executor;
pub mod hangs;
pub mod order;
mod waste;

use std::ops::Deref;
use std::sync::Arc;

use self::backend::Backend;
use self::executor::Executor;
use self::hangs::Hangs;

/// The state of a lesson that has none of its own: one pointer, since axum clones it for every
/// request.
#[derive(Clone)]
pub struct Lab(Arc<Shared>);

pub struct Shared {
    pub backend: Backend,
    pub executor: Executor,
    pub hangs: Hangs,
}

impl Lab {
    pub fn new(backend: Backend, executor: Executor, hangs: Hangs) -> Self {
        Self(Arc::new(Shared { backend, executor, hangs }))
    }
}

impl Deref for Lab {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
