//! The replies and the guard that the lab's control port shares with `diagnose --serve`.

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::response::{Html, IntoResponse, Response};
use http::header::{CACHE_CONTROL, CONTENT_TYPE, X_FRAME_OPTIONS};
use serde_json::Value;

use crate::http::Problem;
use crate::http::guard::{self, Access};
use crate::measure::page;

pub fn guarded(router: Router, access: Access) -> Router {
    router
        .fallback(Problem::no_such_route)
        .method_not_allowed_fallback(Problem::wrong_method)
        .layer(from_fn_with_state(access, guard::control))
}

pub fn metrics(text: String) -> Response {
    ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response()
}

/// Indented, since people read it in a terminal.
pub fn diagnosis(json: &Value) -> Response {
    ([(CONTENT_TYPE, "application/json")], format!("{json:#}\n")).into_response()
}

/// A page that gets its data from events.
pub fn page(name: &str) -> Response {
    // In a frame, another site could have the user press its buttons without knowing it.
    let headers = [(X_FRAME_OPTIONS, "DENY"), (CACHE_CONTROL, "no-store")];
    (headers, Html(page::render(name, &Value::Null))).into_response()
}
