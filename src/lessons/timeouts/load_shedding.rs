//! The server's own defence against a retry storm: tower refuses what it could not serve in time,
//! so the backend's queue stays short whatever the clients do.

use axum::Json;
use axum::error_handling::HandleErrorLayer;
use tower::limit::GlobalConcurrencyLimitLayer;
use tower::{BoxError, ServiceBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::Problem;
use crate::lab::Lab;
use crate::lab::db::Db;
use crate::lab::order::{OrderQuery, OrderReply, OrderResponses};

const MAX_IN_FLIGHT: usize = 32;

pub fn routes() -> OpenApiRouter<Lab> {
    let refuse = async |_: BoxError| {
        Problem::busy(format!("{MAX_IN_FLIGHT} requests are already in progress"))
    };
    let shed_load = ServiceBuilder::new()
        .layer(HandleErrorLayer::new(refuse))
        .load_shed()
        .layer(GlobalConcurrencyLimitLayer::new(MAX_IN_FLIGHT));
    OpenApiRouter::new().routes(routes!(order_unless_overloaded)).route_layer(shed_load)
}

/// The `async` order, or 503 with `Retry-After` when 32 are in progress.
#[utoipa::path(
    get,
    path = "/timeouts/load-shedding/{id}",
    tag = "timeouts",
    params(OrderQuery),
    responses(OrderResponses)
)]
async fn order_unless_overloaded(db: Db, query: OrderQuery) -> OrderReply {
    let order = db.fetch(query).await?;
    Ok(Json(order))
}
