//! Each handler's body here is a lesson's, word for word. All around it is what any axum project
//! has: its own state, driver and error type.

#![cfg(test)]
#![allow(clippy::disallowed_methods, reason = "some lessons are faulty on purpose")]

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use tokio::sync::Semaphore;
use tower::ServiceExt;

/// Its queries wait until the test lets them finish.
#[derive(Clone)]
struct Db(Arc<Semaphore>);

impl Db {
    fn stalled() -> Self {
        Self(Arc::new(Semaphore::new(0)))
    }

    fn finish_queries(&self) {
        self.0.add_permits(1);
    }

    async fn fetch(&self, query: Lookup) -> anyhow::Result<u64> {
        let _turn = self.0.acquire().await?;
        Ok(query.id)
    }

    fn fetch_sync(&self, query: Lookup) -> anyhow::Result<u64> {
        futures::executor::block_on(self.fetch(query))
    }
}

#[derive(Clone, Copy)]
struct Lookup {
    id: u64,
}

struct AppError(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for AppError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for AppError {
    fn into_response(self) -> Response {
        (StatusCode::INTERNAL_SERVER_ERROR, self.0.to_string()).into_response()
    }
}

/// A route for each handler, at `/NAME/{id}`. A body may use the names before the colon.
macro_rules! pasted {
    ($db:ident, $query:ident, $limits:tt: $($handler:ident -> $reply:ty),*) => {
        Router::new()$(.route(concat!("/", stringify!($handler), "/{id}"), {
            #[allow(unused_variables, reason = "only some have a limit")]
            async fn handler(
                State($db): State<Db>,
                Extension(limit): Extension<Arc<Semaphore>>,
                Path(id): Path<u64>,
            ) -> Result<$reply, AppError> {
                let ($query, $limits) = (Lookup { id }, (limit.clone(), limit));
                include!(concat!(env!("OUT_DIR"), "/", stringify!($handler)))
            }
            get(handler)
        }))*
    };
}

/// Its limits have room for one call.
fn app(db: &Db) -> Router {
    let routes = pasted!(db, query, (bulkhead, threads):
        await_query -> Json<u64>,
        block_on_query -> Json<u64>,
        call_sync_driver -> Json<u64>,
        offload_sync_driver -> Json<u64>,
        block_in_place -> Json<u64>,
        offload_behind_bulkhead -> Response,
        use_own_thread -> Response,
        query_under_lock -> Json<u64>,
        lock_after_query -> Json<u64>
    );
    routes.layer(Extension(Arc::new(Semaphore::new(1)))).with_state(db.clone())
}

async fn call(app: &Router, handler: &str) -> Response {
    let request = Request::get(format!("/{handler}/42")).body(Body::empty()).unwrap();
    app.clone().oneshot(request).await.unwrap()
}

fn poll_once<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

async fn assert_is_the_order(reply: Response) {
    assert_eq!(axum::body::to_bytes(reply.into_body(), 100).await.unwrap(), "42");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_blocking_lesson_holds_its_thread_until_the_query_is_done() {
    for handler in ["block_on_query", "call_sync_driver", "query_under_lock", "block_in_place"] {
        let db = Db::stalled();
        let app = app(&db);
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(20)).await;
            db.finish_queries();
        });
        let Poll::Ready(reply) = poll_once(pin!(call(&app, handler))) else {
            panic!("{handler} gave its thread back");
        };
        assert_is_the_order(reply).await;
    }
}

#[tokio::test]
async fn a_fix_gives_its_thread_back_while_the_query_runs() {
    for handler in ["await_query", "offload_sync_driver", "lock_after_query"] {
        let db = Db::stalled();
        let app = app(&db);
        let mut reply = pin!(call(&app, handler));
        assert!(poll_once(reply.as_mut()).is_pending(), "{handler}");
        db.finish_queries();
        assert_is_the_order(reply.await).await;
    }
}

#[tokio::test]
async fn a_limit_refuses_the_excess_at_once() {
    for handler in ["offload_behind_bulkhead", "use_own_thread"] {
        let db = Db::stalled();
        let app = app(&db);
        let mut admitted = pin!(call(&app, handler));
        assert!(poll_once(admitted.as_mut()).is_pending(), "{handler}");

        let refused = call(&app, handler).await;
        assert_eq!(refused.status(), StatusCode::SERVICE_UNAVAILABLE, "{handler}");
        assert_eq!(refused.headers()["retry-after"], "1");
        db.finish_queries();
        assert_is_the_order(admitted.await).await;
    }
}
