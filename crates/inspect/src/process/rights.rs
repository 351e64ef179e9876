use std::fs::{self, File};
use std::io::ErrorKind;

use super::files::Process;
use crate::coverage::MissingRight;

/// Why the process's memory may not be read, if the kernel refuses it.
pub(crate) fn missing_right(process: Process) -> Option<MissingRight> {
    File::open(process.path("mem")).err().filter(|e| e.kind() == ErrorKind::PermissionDenied)?;
    let user = |process: Process| process.status_field::<u32>(None, "Uid");
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    Some(match (user(Process::Own), user(process), scope.trim().parse()) {
        (_, _, Ok(scope @ 3)) => MissingRight::Yama { scope },
        (Some(0), ..) => MissingRight::Ptrace,
        (own, Some(uid), _) if own != Some(uid) => MissingRight::OtherUser { uid },
        (_, _, Ok(scope @ 1..)) => MissingRight::Yama { scope },
        _ => MissingRight::Ptrace,
    })
}
