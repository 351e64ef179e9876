//! Threads and sockets, from `/proc`.

use std::collections::HashSet;
use std::net::SocketAddr;

use procfs::net::{TcpNetEntry, TcpState};
use procfs::process::{FDTarget, Process, all_processes};

/// The processes that hold the socket which listens at a loopback address. Empty if they are
/// another user's, or if the address is not of this machine.
pub fn listening_on(address: SocketAddr) -> Vec<u32> {
    let ip = address.ip().to_canonical();
    let accepts = |socket: &TcpNetEntry| {
        let bound = socket.local_address.ip().to_canonical();
        socket.state == TcpState::Listen
            && socket.local_address.port() == address.port()
            && (bound == ip || (bound.is_unspecified() && ip.is_loopback()))
    };
    let listeners = tcp_sockets(std::process::id()).filter(accepts);
    let inodes: HashSet<_> = listeners.map(|socket| socket.inode).collect();
    let pids = all_processes().into_iter().flatten().flatten().map(|process| process.pid as u32);
    pids.filter(|pid| !inodes.is_empty() && !socket_inodes(*pid).is_disjoint(&inodes)).collect()
}

/// All that are in the network namespace of `pid`.
fn tcp_sockets(pid: u32) -> impl Iterator<Item = TcpNetEntry> {
    let tables = Process::new(pid as i32).map(|process| [process.tcp(), process.tcp6()]);
    tables.into_iter().flatten().flatten().flatten()
}

fn socket_inodes(pid: u32) -> HashSet<u64> {
    let descriptors = Process::new(pid as i32).and_then(|process| process.fd());
    let sockets = descriptors.into_iter().flatten().flatten().filter_map(|fd| match fd.target {
        FDTarget::Socket(inode) => Some(inode),
        _ => None,
    });
    sockets.collect()
}
