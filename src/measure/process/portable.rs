//! Without `/proc`, threads and sockets are unknown.

use std::net::SocketAddr;

pub fn listening_on(_: SocketAddr) -> Vec<u32> {
    Vec::new()
}
