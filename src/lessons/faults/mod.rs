//! `GET /faults/{fault}/{faulty|fixed}/{id}`: real incidents, each beside its fix.

mod block_on_timer;
mod connections;
mod convoy;
mod file_read;
mod futurelock;
mod hash;
mod lifo;
mod stalled_io;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::lab::Lab;

pub fn routes() -> OpenApiRouter<Lab> {
    OpenApiRouter::new()
        .routes(routes!(block_on_timer::block_on_timer))
        .routes(routes!(block_on_timer::await_timer))
        .routes(routes!(connections::hold_two_connections))
        .routes(routes!(connections::hold_one_connection))
        .routes(routes!(convoy::query_under_lock))
        .routes(routes!(convoy::lock_after_query))
        .routes(routes!(futurelock::abandon_queued_future))
        .routes(routes!(futurelock::spawn_queued_future))
        .routes(routes!(hash::hash_on_worker))
        .routes(routes!(hash::hash_offloaded))
        .routes(routes!(lifo::wake_then_block))
        .routes(routes!(lifo::wake_then_offload))
        .routes(routes!(stalled_io::refresh_on_worker))
        .routes(routes!(stalled_io::refresh_offloaded))
        .routes(routes!(file_read::read_metadata))
}
