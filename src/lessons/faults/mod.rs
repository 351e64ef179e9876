//! `GET /faults/{fault}/{faulty|fixed}/{id}`: real incidents, each beside its fix.

mod block_on_timer;
mod connections;
mod convoy;
mod file_read;
mod futurelock;
mod hash;
mod lifo;
mod stalled_io;

use axum::Extension;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::lab::Lab;
use crate::lab::bulkhead::Bulkhead;
use crate::lab::connections::ConnectionPool;

const POOL_SIZE: usize = 4;

pub fn routes(lab: &Lab) -> OpenApiRouter<Lab> {
    // A pool for each side, so that the fix still works once the fault has drained its own.
    let with_a_pool = |route| {
        let pool = ConnectionPool::new(&lab.backend, POOL_SIZE);
        OpenApiRouter::new().routes(route).route_layer(Extension(pool))
    };
    let may_hang = with_a_pool(routes!(connections::hold_two_connections))
        .routes(routes!(futurelock::abandon_queued_future))
        .routes(routes!(futurelock::spawn_queued_future))
        .routes(routes!(file_read::read_metadata));
    let offloading = Bulkhead::new("hashes at once", 2)
        .lend_to(OpenApiRouter::new().routes(routes!(hash::hash_offloaded)))
        .routes(routes!(lifo::wake_then_offload));
    let refreshing = OpenApiRouter::new()
        .routes(routes!(stalled_io::refresh_on_worker))
        .routes(routes!(stalled_io::refresh_offloaded));
    OpenApiRouter::new()
        .routes(routes!(block_on_timer::block_on_timer))
        .routes(routes!(block_on_timer::await_timer))
        .routes(routes!(convoy::query_under_lock))
        .routes(routes!(convoy::lock_after_query))
        .routes(routes!(hash::hash_on_worker))
        .routes(routes!(lifo::wake_then_block))
        .merge(with_a_pool(routes!(connections::hold_one_connection)))
        .merge(lab.end_hangs(may_hang))
        .merge(lab.count_offloads(offloading))
        .merge(Bulkhead::new("cache refreshes", 16).in_front_of(refreshing))
}
