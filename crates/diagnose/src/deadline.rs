//! Bounds a read of another process, which waits for as long as that process is stuck in the kernel.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::bail;
use starvelab_inspect::wording::time;

/// Reading the debug data of a large program takes seconds, and nothing takes this long.
pub const LONGEST_READ: Duration = Duration::from_secs(20);

/// Leaves `read` behind on its thread if it takes too long.
#[expect(clippy::disallowed_methods, reason = "its callers are not workers")]
pub fn within<T: Send + 'static>(
    limit: Duration,
    what: &str,
    read: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let (sender, result) = mpsc::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(read())))?;
    match result.recv_timeout(limit) {
        Ok(result) => result,
        Err(RecvTimeoutError::Disconnected) => bail!("{what} could not be read"),
        Err(RecvTimeoutError::Timeout) => bail!(
            "{what} could not be read within {}. A process that is stuck in the kernel, as on a hung disk or network mount, holds up its readers too: `ps -eLo pid,stat,wchan:30,comm` shows such threads in state D",
            time(limit)
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[expect(clippy::disallowed_methods, reason = "the test has no runtime")]
    fn a_read_that_hangs_is_given_up() {
        let (_never, sent) = mpsc::channel::<()>();
        let error = within(Duration::from_millis(10), "process 7", move || Ok(sent.recv()?));
        assert!(error.unwrap_err().to_string().starts_with("process 7 could not be read within"));
        assert_eq!(within(LONGEST_READ, "process 7", || Ok(1)).unwrap(), 1);
    }
}
