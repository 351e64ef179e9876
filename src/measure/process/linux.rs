//! Threads and sockets, from `/proc`. None of this needs the right to trace the process.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::SocketAddr;

use procfs::FromBufReadSI;
use procfs::net::{TcpNetEntries, TcpNetEntry, TcpState, UnixState};
use procfs::process::{FDTarget, Process, Task, all_processes};

use super::sample::{Queues, ThreadTimes};

/// The processes that hold the socket which listens at a loopback address. Empty if they are
/// another user's, or if the address is not of this machine.
pub fn listening_on(address: SocketAddr) -> Vec<u32> {
    holders(&listeners_at(address))
}

/// Returns a function that tells whether other processes have taken `address` over since.
pub fn watch_for_restart(address: SocketAddr) -> impl FnOnce() -> bool {
    let listeners = listeners_at(address);
    let before = holders(&listeners);
    move || {
        // Searching every socket and process again would cost as much as thousands of requests.
        if before.is_empty() || before.iter().any(|pid| holds_any(*pid, &listeners)) {
            return false;
        }
        let after = listening_on(address);
        !after.is_empty() && before.iter().all(|pid| !after.contains(pid))
    }
}

/// The inodes of the sockets that listen there.
fn listeners_at(address: SocketAddr) -> HashSet<u64> {
    let ip = address.ip().to_canonical();
    let accepts = |socket: &TcpNetEntry| {
        let bound = socket.local_address.ip().to_canonical();
        socket.state == TcpState::Listen
            && socket.local_address.port() == address.port()
            && (bound == ip || (bound.is_unspecified() && ip.is_loopback()))
    };
    tcp_sockets(std::process::id()).filter(accepts).map(|socket| socket.inode).collect()
}

fn holders(inodes: &HashSet<u64>) -> Vec<u32> {
    let pids = all_processes().into_iter().flatten().flatten().map(|process| process.pid as u32);
    pids.filter(|pid| !inodes.is_empty() && holds_any(*pid, inodes)).collect()
}

fn holds_any(pid: u32, inodes: &HashSet<u64>) -> bool {
    !socket_inodes(pid).is_disjoint(inodes)
}

/// On a TCP port, or on a Unix socket as behind a proxy.
pub fn holds_a_listener(pid: u32) -> bool {
    let inodes = socket_inodes(pid);
    let mut unix =
        Process::new(pid as i32).and_then(|process| process.unix()).into_iter().flatten();
    !listening_ports(&[pid]).is_empty()
        || unix
            .any(|socket| socket.state == UnixState::UNCONNECTED && inodes.contains(&socket.inode))
}

pub fn listening_ports(pids: &[u32]) -> HashSet<u16> {
    let inodes: HashSet<_> = pids.iter().flat_map(|pid| socket_inodes(*pid)).collect();
    let sockets = pids.iter().take(1).flat_map(|pid| tcp_sockets(*pid));
    sockets
        .filter(|socket| socket.state == TcpState::Listen && inodes.contains(&socket.inode))
        .map(|socket| socket.local_address.port())
        .collect()
}

/// Of the whole process, so that threads which have ended count too.
pub fn cpu_seconds(pid: u32) -> Option<f64> {
    let stat = Process::new(pid as i32).ok()?.stat().ok()?;
    Some((stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64)
}

pub fn thread_times(pids: &[u32]) -> HashMap<i32, ThreadTimes> {
    let times = |thread: Task| {
        let stat = thread.schedstat().ok()?;
        let [running, waiting_for_core] =
            [stat.sum_exec_runtime, stat.run_delay].map(|nanos| nanos as f64 / 1e9);
        Some((thread.tid, ThreadTimes { running, waiting_for_core, wake_ups: stat.pcount }))
    };
    threads(pids).filter_map(times).collect()
}

pub fn sleepers(pids: &[u32]) -> BTreeMap<String, usize> {
    let mut sleepers = BTreeMap::new();
    for thread in threads(pids) {
        let path = format!("/proc/{}/task/{}/wchan", thread.pid, thread.tid);
        // It is "0" for a thread that runs, and for another user's.
        if let Some(function) = std::fs::read_to_string(path).ok().filter(|name| name != "0") {
            *sleepers.entry(function).or_default() += 1;
        }
    }
    sleepers
}

pub fn queues(pids: &[u32], ports: &HashSet<u16>) -> Option<Queues> {
    let sockets = pids.iter().take(1).flat_map(|pid| tcp_sockets(*pid));
    let (listeners, connections): (Vec<_>, Vec<_>) = sockets
        .filter(|socket| ports.contains(&socket.local_address.port()))
        .partition(|socket| socket.state == TcpState::Listen);
    // A connection gets its inode when it is accepted.
    let is_unread = |socket: &&TcpNetEntry| {
        socket.state == TcpState::Established && socket.inode != 0 && socket.rx_queue > 0
    };
    let queues = Queues {
        not_accepted: listeners.iter().map(|socket| socket.rx_queue as usize).sum(),
        not_read: connections.iter().filter(is_unread).count(),
    };
    (!listeners.is_empty()).then_some(queues)
}

fn threads(pids: &[u32]) -> impl Iterator<Item = Task> {
    pids.iter().flat_map(|pid| Process::new(*pid as i32)?.tasks()).flatten().flatten()
}

/// Those in the network namespace of `pid`.
fn tcp_sockets(pid: u32) -> impl Iterator<Item = TcpNetEntry> {
    ["tcp", "tcp6"].into_iter().flat_map(move |table| {
        let text = std::fs::read_to_string(format!("/proc/{pid}/net/{table}")).unwrap_or_default();
        // After a load, thousands are in TIME_WAIT, and parsing those would take far longer.
        let rows: String = text.split_inclusive('\n').filter(|row| !row.contains(" 06 ")).collect();
        let sockets = TcpNetEntries::from_buf_read(rows.as_bytes(), procfs::current_system_info());
        sockets.map(|sockets| sockets.0).unwrap_or_default()
    })
}

fn socket_inodes(pid: u32) -> HashSet<u64> {
    let descriptors = Process::new(pid as i32).and_then(|process| process.fd());
    let sockets = descriptors.into_iter().flatten().flatten().filter_map(|fd| match fd.target {
        FDTarget::Socket(inode) => Some(inode),
        _ => None,
    });
    sockets.collect()
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    #[expect(clippy::disallowed_methods, reason = "the test has no runtime")]
    fn a_listener_has_an_owner_and_its_queues_are_told_apart() {
        let (listener, me) = (TcpListener::bind("127.0.0.1:0").unwrap(), std::process::id());
        let address = listener.local_addr().unwrap();
        assert!(listening_on(address).contains(&me) && holds_a_listener(me));
        assert!(listening_on(SocketAddr::from(([192, 0, 2, 1], address.port()))).is_empty());

        let mut clients = [(); 3].map(|()| TcpStream::connect(address).unwrap());
        clients.iter_mut().for_each(|client| client.write_all(b"GET").unwrap());
        let (accepted, _) = listener.accept().unwrap();
        accepted.peek(&mut [0]).unwrap();
        let queues = queues(&[me], &[address.port()].into()).unwrap();
        assert_eq!((queues.not_accepted, queues.not_read), (2, 1));
    }
}
