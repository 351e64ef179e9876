//! Whether a process is a server at all. `--pid $!` often names only its launcher, such as `docker`.

use std::collections::HashSet;
use std::fs;

/// Each table of sockets in `/proc`, with the mark of a listener and the column of the inode.
const TABLES: [(&str, &str, usize); 3] =
    [("tcp", "0A", 9), ("tcp6", "0A", 9), ("unix", "00010000", 6)];
const MARK_COLUMN: usize = 3;

/// `None` where that cannot be read: off Linux, or for another user's process.
pub fn listens(pid: u32) -> Option<bool> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).ok()?;
    let links = descriptors.flatten().flat_map(|descriptor| fs::read_link(descriptor.path()));
    let held: HashSet<_> = links.map(|link| link.display().to_string()).collect();
    if held.is_empty() {
        return None;
    }
    Some(TABLES.iter().any(|&(table, mark, inode_column)| {
        let rows = fs::read_to_string(format!("/proc/{pid}/net/{table}")).unwrap_or_default();
        rows.lines().map(|row| Vec::from_iter(row.split_whitespace())).any(|row| {
            row.get(MARK_COLUMN) == Some(&mark)
                && row
                    .get(inode_column)
                    .is_some_and(|inode| held.contains(&format!("socket:[{inode}]")))
        })
    }))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_server_listens_and_a_launcher_does_not() {
        let mut launcher =
            Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        // Until it has answered, it may still hold this process's sockets.
        std::io::Write::write_all(launcher.stdin.as_mut().unwrap(), b"x").unwrap();
        std::io::Read::read_exact(launcher.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        assert_eq!(listens(launcher.id()), Some(false));
        launcher.wait().unwrap();

        let _listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        assert_eq!(listens(std::process::id()), Some(true));
    }
}
