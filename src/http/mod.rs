//! What every HTTP server here is made of: errors, extractors, guards and the accept loop.

mod event_stream;
pub mod extract;
pub mod guard;
pub mod listener;
mod problem;
mod socket;
#[cfg(test)]
mod tests;

pub use self::problem::Problem;

/// One event of a stream. Its data is JSON.
#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it only describes the replies")]
pub struct ServerSentEvent {
    pub event: String,
    pub data: String,
    pub id: Option<String>,
}
