//! Reads another thread's stack without disturbing it, and says what the stack means.
#![cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), allow(dead_code))]

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(crate) mod native;
mod own;
mod role;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod unsupported;

use std::sync::Arc;

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(crate) use native::{Reader, Sleep, SleepFile};
pub(crate) use own::OwnCode;
pub(crate) use role::Role;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub(crate) use unsupported::{Reader, Sleep, SleepFile};

use crate::{Frame, Wait};

/// Callers beyond this many, counted from the service's own code, are left out.
const MAX_CALLERS: usize = 64;

#[derive(Debug)]
pub(crate) struct Stack {
    pub role: Role,
    /// Innermost first, without the runtime's frames around the task.
    pub frames: Vec<Frame>,
}

/// A sleeping thread's stack, and what it sleeps on.
#[derive(Clone, Debug)]
pub(crate) struct Asleep {
    pub stack: Arc<Stack>,
    pub wait: Wait,
    /// The system call and its object, such as `read on pipe:[12]`.
    pub call: String,
    /// The call is not meant to block, but the kernel had to grow a table or take a lock.
    pub incidental: bool,
    /// The epoll descriptor that it waits on.
    pub poller: Option<i32>,
}

impl Asleep {
    /// Whether it waits for something that correct code holds briefly: a lock, or the kernel's.
    pub fn is_contention(&self) -> bool {
        self.incidental || matches!(self.wait, Wait::Lock | Wait::Other)
    }
}

impl Stack {
    fn new(mut frames: Vec<Frame>, current_thread: bool) -> Self {
        let (role, task_frames) = role::of(&frames, current_thread);
        frames.truncate(task_frames);
        let plumbing = |frame: &Frame| !frame.own && (frame.is_in("") || frame.is_std());
        let entry = frames.iter().rposition(|frame| !plumbing(frame));
        let own = frames.iter().position(|frame| frame.own).unwrap_or(0);
        frames.truncate(entry.map_or(usize::MAX, |entry| entry + 1).min(own + MAX_CALLERS));
        Self { role, frames }
    }

    /// The innermost line of the service's own code.
    pub fn site(&self) -> Option<&Frame> {
        self.frames.iter().find(|frame| frame.own)
    }
}

impl Frame {
    /// Whether this is in a module of Tokio's, given as a path such as `runtime/task`. An inlined
    /// function has a file and only a short name; without line tables it is the other way round.
    fn is_in(&self, module: &str) -> bool {
        match &self.file {
            Some(file) => file.rsplit_once("/src/").is_some_and(|(package, path)| {
                path.starts_with(module) && package.rsplit('/').next().is_some_and(is_tokio)
            }),
            None => {
                let name = self.function.trim_start_matches('<').strip_prefix("tokio::");
                name.is_some_and(|name| name.starts_with(&module.replace('/', "::")))
            }
        }
    }

    /// The function without its generic arguments, which may be any of the service's own names.
    fn plain_name(&self) -> &str {
        self.function.split('<').find(|part| !part.is_empty()).unwrap_or_default()
    }

    fn is_std(&self) -> bool {
        self.file.as_deref().is_some_and(own::is_std)
    }
}

fn is_tokio(folder: &str) -> bool {
    own::package_name(folder) == "tokio"
}
