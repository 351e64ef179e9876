//! What every command needs from its process: a runtime, a log, its streams and its signals.

use std::io;
use std::time::Duration;

use clap::builder::RangedI64ValueParser;
pub use starvelab_common::terminal::{note, print};
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::NonBlockingBuilder;
use tracing_subscriber::EnvFilter;

const BUFFERED_LOG_LINES: usize = 1024;
/// What a lab takes to start, with some to spare.
const MIN_DESCRIPTORS: u64 = 48;
const EXPECTED_SOCKETS: u64 = 16_384;
const GIVE_BACK_EVERY: Duration = Duration::from_secs(5);

/// Runs a command on this thread alone.
pub fn run<T>(command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    make_room_for_sockets()?;
    // When nobody reads stderr, lines are dropped and no thread waits.
    let (log, _flush) =
        NonBlockingBuilder::default().buffered_lines_limit(BUFFERED_LOG_LINES).finish(io::stderr());
    tracing_subscriber::fmt()
        .with_env_filter(
            EnvFilter::builder().with_default_directive(LevelFilter::WARN.into()).from_env_lossy(),
        )
        .with_ansi(console::colors_enabled_stderr())
        .with_writer(log)
        .init();
    starvelab_common::tls::install_provider();

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(command);
    runtime.shutdown_background();
    outcome
}

/// mimalloc returns free pages only in the course of later work, so a server at rest would keep
/// what its worst incident took.
pub async fn give_back_free_memory() {
    loop {
        tokio::time::sleep(GIVE_BACK_EVERY).await;
        mimalloc::collect(true);
    }
}

/// Each request in flight holds a socket. At the hard limit, those who run short say so.
fn make_room_for_sockets() -> anyhow::Result<()> {
    let limit = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(MIN_DESCRIPTORS);
    anyhow::ensure!(
        limit >= MIN_DESCRIPTORS,
        "this process may have only {limit} file descriptors, and starvelab needs {MIN_DESCRIPTORS}, with one more for each request in flight. Raise the hard limit (`ulimit -Hn`)"
    );
    // Once a process has threads, Linux stalls it for milliseconds whenever its table of
    // descriptors doubles, and that would show up as latency. So the table grows now.
    let highest = limit.min(EXPECTED_SOCKETS) - 1;
    rustix::io::fcntl_dupfd_cloexec(io::stderr(), highest as i32).ok();
    Ok(())
}

/// Parses `--pid`.
pub fn id() -> RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=i32::MAX.into())
}

/// Starts to catch Ctrl-C, SIGTERM and SIGHUP. The future ends at the first.
pub fn interrupted() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // `nohup` has the process ignore SIGHUP, and to catch it would undo that.
    let mut hang_up = (!ignores_hang_up()).then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move {
        tokio::select! {
            Some(()) = async { hang_up.as_mut()?.recv().await } => {}
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[expect(unsafe_code, reason = "no safe call tells whether a signal is ignored")]
fn ignores_hang_up() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

/// Drops `work` when [`interrupted`], which ends its child processes and clears its scratch data.
pub async fn unless_interrupted<T>(
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    tokio::select! {
        biased;
        () = interrupted()? => anyhow::bail!("interrupted"),
        outcome = work => outcome,
    }
}
