//! A concurrency limit with no queue: a request over the limit gets 503 at once.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state, map_response_with_state};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use utoipa_axum::router::OpenApiRouter;

use super::shared::Lab;
use crate::http::Problem;

#[derive(Clone)]
pub struct Bulkhead {
    what: &'static str,
    size: usize,
    permits: Arc<Semaphore>,
}

impl Bulkhead {
    /// `what` names the things that are counted, in the plural, for the error.
    pub fn new(what: &'static str, size: usize) -> Self {
        Self { what, size, permits: Arc::new(Semaphore::new(size)) }
    }

    /// A permit, which is given back when dropped; or 503 with `Retry-After`.
    pub fn enter(&self) -> Result<OwnedSemaphorePermit, Problem> {
        self.permits.clone().try_acquire_owned().map_err(|_| self.refusal())
    }

    /// For a limit that is part of the lesson: its handlers take `Extension<Arc<Semaphore>>`, and
    /// the bare 503 with which they refuse becomes a problem document that names the limit.
    pub fn lend_to(&self, routes: OpenApiRouter<Lab>) -> OpenApiRouter<Lab> {
        let explain = async |State(bulkhead): State<Self>, reply: Response| {
            let is_refusal = reply.status() == StatusCode::SERVICE_UNAVAILABLE
                && !reply.headers().contains_key(CONTENT_TYPE);
            if is_refusal { bulkhead.refusal().into_response() } else { reply }
        };
        routes
            .route_layer(Extension(self.permits.clone()))
            .route_layer(map_response_with_state(self.clone(), explain))
    }

    /// For a limit that only protects the machine: the handlers never see it. Each request's
    /// `SyncDb` or `Hasher` keeps the permit.
    pub fn in_front_of(&self, routes: OpenApiRouter<Lab>) -> OpenApiRouter<Lab> {
        let admit = async |State(bulkhead): State<Self>, mut request: Request, handler: Next| {
            request.extensions_mut().insert(Arc::new(bulkhead.enter()?));
            Ok::<_, Problem>(handler.run(request).await)
        };
        routes.route_layer(from_fn_with_state(self.clone(), admit))
    }

    fn refusal(&self) -> Problem {
        Problem::busy(format!("the limit of {} {} is reached", self.size, self.what))
    }
}
