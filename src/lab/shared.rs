//! The state of the lessons' router, and the layers that it lends to their routes.

use std::ops::Deref;
use std::sync::Arc;

use axum::middleware::from_fn_with_state;
use utoipa_axum::router::OpenApiRouter;

use super::backend::Backend;
use super::executor::Executor;
use super::hangs::{self, Hangs};
use super::offloads;

/// One pointer, since axum clones it for every request.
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

    /// For routes that hand their `SyncDb` or `Hasher` to a pool: counts those calls, and bounds
    /// their queue.
    pub fn count_offloads(&self, routes: OpenApiRouter<Self>) -> OpenApiRouter<Self> {
        routes.route_layer(from_fn_with_state(self.executor.offloads.clone(), offloads::count))
    }

    /// For routes whose `.await` may never end: drops the handler at `--max-hold` or a reset.
    pub fn end_hangs(&self, routes: OpenApiRouter<Self>) -> OpenApiRouter<Self> {
        routes.route_layer(from_fn_with_state(self.hangs.clone(), hangs::bound_request))
    }
}

impl Deref for Lab {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
