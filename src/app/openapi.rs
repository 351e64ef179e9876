//! `/openapi.json` for both ports, and `/docs` to read it offline.

use axum::routing::get;
use axum::{Json, Router};
use http::HeaderMap;
use utoipa::openapi::{InfoBuilder, OpenApi, Server};
use utoipa_swagger_ui::{Config, SwaggerUi};

use crate::http::guard;

pub fn routes(mut api: OpenApi, server_port: u16, mut control_api: OpenApi) -> Router {
    for path in control_api.paths.paths.values_mut() {
        path.servers = Some(vec![Server::new("/")]);
    }
    api.merge(control_api);
    api.info = InfoBuilder::new()
        .title(env!("CARGO_PKG_NAME"))
        .version(env!("CARGO_PKG_VERSION"))
        .description(Some(env!("CARGO_PKG_DESCRIPTION")))
        .build();

    let document = async move |headers: HeaderMap| {
        // The name by which this client knows the machine: in a container, we cannot know it.
        let host = guard::host(&headers);
        let host = host.as_ref().map_or("localhost", |host| host.host());
        api.servers = Some(vec![Server::new(format!("http://{host}:{server_port}"))]);
        Json(api)
    };
    let page = SwaggerUi::new("/docs").config(Config::from("/openapi.json").validator_url("none"));
    Router::new().route("/openapi.json", get(document)).merge(page)
}
