//! What an `.await` waits for, from the library code that asked for its waker.

use std::sync::Arc;

use crate::diagnosis::{Frame, Wait};
use crate::stack::{Role, Stack};

/// One await: the stack at which a future left its waker.
#[derive(Debug)]
pub struct Await {
    pub awaited: Awaited,
    pub stack: Arc<Stack>,
}

/// Of several that one future waits for, the first in this order says the most about why it waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Awaited {
    Lock,
    Permit,
    /// Room in a bounded channel.
    Room,
    /// A `oneshot`.
    Reply,
    Socket,
    Dns,
    File,
    Process,
    Task,
    /// Futures that have wakers of their own, as in `FuturesUnordered`.
    FutureSet,
    Message,
    /// A `Notify`, a `watch` or a `broadcast`.
    Notification,
    Other,
    Timer,
    /// A signal or a `CancellationToken`.
    Shutdown,
    /// The future took no waker.
    Nothing,
}

/// Packages, each with the start of a path under its `src`. The first row that fits any frame
/// counts, so what is built from another comes before it: a mutex before its semaphore.
const LIBRARIES: [(Awaited, &[&str]); 17] = [
    (Awaited::Timer, &["tokio/time/sleep", "tokio/time/interval", "futures-timer/"]),
    (Awaited::Process, &["tokio/process"]),
    (Awaited::Shutdown, &["tokio/signal", "tokio-util/sync/cancellation_token"]),
    (Awaited::Dns, &["tokio/net/addr"]),
    (Awaited::File, &["tokio/fs", "tokio/io/blocking"]),
    (Awaited::Socket, &["tokio/runtime/io", "tokio/net", "tokio/io/util/mem"]),
    (
        Awaited::Lock,
        &[
            "tokio/sync/mutex",
            "tokio/sync/rwlock",
            "tokio/sync/once_cell",
            "futures-util/lock",
            "async-lock/mutex",
            "async-lock/rwlock",
        ],
    ),
    // Its semaphore counts the items.
    (Awaited::Message, &["deadqueue/"]),
    (
        Awaited::Permit,
        &["tokio/sync/batch_semaphore", "async-lock/semaphore", "futures-intrusive/sync/semaphore"],
    ),
    // These hand the request to a task that has the socket, and wait for it on a channel.
    (Awaited::Socket, &["hyper/", "hyper-util/", "h2/", "tonic/", "tokio-postgres/", "redis/"]),
    (Awaited::Permit, &["bb8/", "deadpool/", "mobc/", "sqlx-core/pool"]),
    (Awaited::Reply, &["tokio/sync/oneshot", "futures-channel/oneshot"]),
    (Awaited::Message, &CHANNELS),
    (Awaited::Task, &["tokio/runtime/task/join", "tokio/task/join_set", "tokio-util/task"]),
    (Awaited::FutureSet, &["futures-util/stream/futures_unordered"]),
    (Awaited::FutureSet, &["futures-util/future/future/shared"]),
    (Awaited::Notification, &["tokio/sync", "event-listener/"]),
];

const CHANNELS: [&str; 4] = ["tokio/sync/mpsc", "futures-channel/mpsc", "async-channel/", "flume/"];

impl Await {
    pub fn of(stack: Arc<Stack>) -> Self {
        let library = stack.frames.split(|frame| frame.own).next().unwrap_or_default();
        let row = LIBRARIES.iter().find(|(_, modules)| uses(library, modules));
        let awaited = match row.map_or(Awaited::Other, |(awaited, _)| *awaited) {
            Awaited::Permit if uses(library, &CHANNELS) => Awaited::Room,
            Awaited::Message if is_sending(library) => Awaited::Room,
            awaited => awaited,
        };
        Self { awaited, stack }
    }

    pub fn nothing() -> Self {
        let stack = Stack { role: Role::Other, current_thread: false, frames: Vec::new() };
        Self { awaited: Awaited::Nothing, stack: Arc::new(stack) }
    }

    /// What tells this await from others.
    pub fn place(&self) -> (Awaited, Option<(&str, Option<u32>)>) {
        (self.awaited, self.stack.line())
    }

    /// The service's own frames, innermost first. Awaits in one helper differ only in these.
    pub fn own_frames(&self) -> impl Iterator<Item = &Frame> {
        self.stack.frames.iter().filter(|frame| frame.own)
    }
}

fn uses(frames: &[Frame], modules: &[&str]) -> bool {
    let mut modules = modules.iter().filter_map(|module| module.split_once('/'));
    modules.any(|(package, path)| frames.iter().any(|frame| frame.is_in_package(package, path)))
}

/// These channels have both of their ends in one file.
fn is_sending(frames: &[Frame]) -> bool {
    let has = |names: &[&str]| {
        frames.iter().any(|frame| names.iter().any(|name| frame.function.contains(name)))
    };
    // flume's inlined `poll` has no type in its name, but only a receiver calls `poll_inner`.
    let in_flume = |frame: &Frame| frame.file.is_some() && frame.is_in_package("flume", "async");
    has(&["poll_unparked", "async_channel::Send", "async::SendFut"])
        || (frames.iter().any(in_flume) && !has(&["poll_inner"]))
}

impl Awaited {
    /// Whether it must be given up by other code of the same service. Waiting for anything else,
    /// such as input, may be all that a task is meant to do.
    pub fn is_capacity(self) -> bool {
        matches!(self, Self::Lock | Self::Permit | Self::Room)
    }

    /// Whether it may be the result of work on another thread, as with `spawn_blocking`.
    pub fn may_be_a_thread(self) -> bool {
        use Awaited::*;
        matches!(self, Reply | File | Task | FutureSet | Message | Notification | Other | Nothing)
    }

    pub fn wait(self) -> Wait {
        match self {
            Self::Lock => Wait::Lock,
            Self::Permit => Wait::Permit,
            Self::Room | Self::Reply | Self::Message | Self::Notification => Wait::Channel,
            Self::Socket => Wait::Socket,
            Self::Dns => Wait::Dns,
            Self::File => Wait::File,
            Self::Process => Wait::Process,
            Self::Task => Wait::Task,
            Self::Timer => Wait::Timer,
            Self::FutureSet | Self::Other | Self::Shutdown | Self::Nothing => Wait::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each frame is a file under a registry's folder and a function, or a function alone.
    fn awaited(frames: &[&str]) -> Awaited {
        let frame = |text: &&str| {
            let (file, function) = text.split_once(".rs ").map_or((None, *text), |(file, name)| {
                (Some(format!("/registry/{}.rs", file.replacen('/', "-1.0.0/src/", 1))), name)
            });
            Frame {
                file,
                function: function.into(),
                own: text.starts_with("shop"),
                ..Frame::default()
            }
        };
        let frames = frames.iter().map(frame).collect();
        Await::of(Arc::new(Stack { role: Role::Other, current_thread: false, frames })).awaited
    }

    const SEMAPHORE: &str = "tokio/sync/batch_semaphore.rs poll_acquire";
    const NOTIFY: &str = "tokio/sync/notify.rs poll_notified";
    const SLEEP: &str = "tokio/time/sleep.rs poll";
    const TIMEOUT: &str = "tokio/time/timeout.rs poll";

    #[test]
    fn a_primitive_is_named_after_what_is_built_from_it() {
        for (expected, frames) in [
            (Awaited::Permit, &[SEMAPHORE, "tokio/sync/semaphore.rs acquire", TIMEOUT][..]),
            (Awaited::Lock, &[SEMAPHORE, "tokio/sync/mutex.rs lock"]),
            (Awaited::Room, &[SEMAPHORE, "tokio/sync/mpsc/bounded.rs reserve_inner"]),
            (Awaited::Notification, &[NOTIFY, "tokio/sync/watch.rs changed"]),
            (Awaited::Shutdown, &[NOTIFY, "tokio-util/sync/cancellation_token.rs poll"]),
            (Awaited::Permit, &[NOTIFY, TIMEOUT, "bb8/inner.rs get"]),
            (Awaited::Timer, &[SLEEP, TIMEOUT, "bb8/inner.rs get"]),
            (
                Awaited::Socket,
                &["tokio/runtime/io/scheduled_io.rs poll", "sqlx-core/pool/inner.rs a"],
            ),
            (Awaited::Socket, &["tokio/sync/oneshot.rs poll", "hyper/client/conn/http1.rs send"]),
            (Awaited::File, &["tokio/runtime/task/join.rs poll", "tokio/fs/mod.rs asyncify"]),
        ] {
            assert_eq!(awaited(frames), expected, "{frames:?}");
        }
    }

    #[test]
    fn only_the_code_under_the_services_own_counts() {
        let frames =
            ["shop/queue.rs poll", "tokio/sync/once_cell.rs get_or_init", "shop/main.rs get"];
        assert_eq!(awaited(&frames), Awaited::Other);
    }

    #[test]
    fn a_channels_two_ends_are_told_apart() {
        for (sending, receiving) in [
            (
                "futures-channel/mpsc/mod.rs poll_unparked<u8>",
                "futures-channel/mpsc/mod.rs poll_next<u8>",
            ),
            (
                "<async_channel::SendInner<T> as F>::poll",
                "<async_channel::RecvInner<T> as F>::poll",
            ),
            ("flume/async.rs poll<u8>", "flume/async.rs poll_inner<u8>"),
        ] {
            assert_eq!(awaited(&[sending]), Awaited::Room, "{sending}");
            assert_eq!(awaited(&[receiving]), Awaited::Message, "{receiving}");
        }
    }
}
