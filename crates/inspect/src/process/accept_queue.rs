//! The connections that wait for another process to accept them.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use super::files::Process;

#[derive(Default)]
pub(crate) struct AcceptQueue {
    /// Each listener in the process's network namespace, by inode, and whether it is the process's.
    is_own: HashMap<u64, bool>,
}

impl AcceptQueue {
    /// The sum over its TCP listeners.
    pub fn read(&mut self, process: Process) -> Option<u32> {
        let tables = ["net/tcp", "net/tcp6"].map(|table| File::open(process.path(table)));
        // Listeners come first, so the connections, which may be very many, are never read.
        let listeners = |table| {
            let rows = BufReader::with_capacity(256, table).lines().skip(1);
            rows.map_while(|row| listener(&row.ok()?))
        };
        let queues: Vec<_> = tables.into_iter().flatten().flat_map(listeners).collect();
        if queues.iter().any(|(inode, _)| !self.is_own.contains_key(inode)) {
            let own = sockets(process);
            self.is_own = queues.iter().map(|(inode, _)| (*inode, own.contains(inode))).collect();
        }
        let own = queues.iter().filter(|(inode, _)| self.is_own[inode]);
        own.map(|(_, waiting)| *waiting).reduce(u32::saturating_add)
    }
}

/// The inode and queue length in a row of `net/tcp`, if it is a listener's.
fn listener(row: &str) -> Option<(u64, u32)> {
    let mut fields = row.split_whitespace();
    fields.nth(3).filter(|state| *state == "0A")?;
    let waiting = u32::from_str_radix(fields.next()?.split_once(':')?.1, 16).ok()?;
    Some((fields.nth(4)?.parse().ok()?, waiting))
}

fn sockets(process: Process) -> HashSet<u64> {
    let inode = |descriptor: fs::DirEntry| {
        let target = fs::read_link(descriptor.path()).ok()?;
        target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
    };
    fs::read_dir(process.path("fd")).into_iter().flatten().flatten().filter_map(inode).collect()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn counts_the_connections_that_are_not_yet_accepted() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let _clients = [(); 3].map(|()| TcpStream::connect(listener.local_addr().unwrap()));
        let _accepted = listener.accept().unwrap();
        assert_eq!(AcceptQueue::default().read(Process::Own), Some(2));
    }
}
