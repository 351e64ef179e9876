//! `/openapi.json` for both ports, and `/docs` to read it offline.

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use http::HeaderMap;
use serde_json::{Value, json};
use utoipa::openapi::{InfoBuilder, OpenApi, Server, Tag};
use utoipa_swagger_ui::{Config, SwaggerUi};

use crate::http::guard;

/// The order of the sections. One that is not listed comes after these.
const TAGS: [(&str, &str); 10] = [
    ("orders", "One query, fetched in ways that starve the server and in ways that do not"),
    ("reports", "One slow report, by each pattern for long requests"),
    ("jobs", "A durable report's status, events and result"),
    ("bystander", "A route that does no work, and so shows when others starve it"),
    ("timeouts", "What goes on after a client has left"),
    ("fan-out", "Several calls at once"),
    ("cpu", "Computing on a worker, and off it"),
    ("faults", "Other ways to hold a worker, each with its fix"),
    ("control", "On the control port, which answers while the server starves"),
    ("live page", "What the live page calls, on the control port"),
];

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
    let tag = |(name, about)| Tag::builder().name(name).description(Some(about)).build();
    api.tags = Some(TAGS.map(tag).into());

    // As text it takes a fraction of the memory. It is shared, since axum copies a handler for each layer.
    let text: Arc<str> = api.to_json().expect("its keys are strings").into();
    let document = async move |headers: HeaderMap| {
        // The name by which this client knows the machine: in a container, we cannot know it.
        let host = guard::host(&headers);
        let host = host.as_ref().map_or("localhost", |host| host.host());
        let mut api: Value = serde_json::from_str(&text).expect("it was written as JSON");
        api["servers"] = json!([Server::new(format!("http://{host}:{server_port}"))]);
        Json(api)
    };
    let page = SwaggerUi::new("/docs").config(Config::from("/openapi.json").validator_url("none"));
    Router::new().route("/openapi.json", get(document)).merge(page)
}
