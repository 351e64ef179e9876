//! The phrases and advice that findings share.

use std::time::Duration;

use crate::diagnosis::{Kind, Wait};

/// Such as `40 ms` or `1.2 s`.
pub fn time(time: Duration) -> String {
    match time.as_millis() {
        millis @ ..1000 => format!("{millis} ms"),
        _ => format!("{:.1} s", time.as_secs_f64()),
    }
}

/// Such as `1 worker` or `4 workers`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// With a space before it, as it may be empty.
pub(crate) fn serving(route: Option<&str>, knows_routes: bool) -> String {
    match route {
        Some(route) => format!(" in {route}"),
        None if knows_routes => " in a task outside any route".into(),
        None => String::new(),
    }
}

/// Such as `blocked on a socket`.
pub fn doing(kind: Kind, wait: Option<Wait>) -> &'static str {
    match wait {
        None if kind == Kind::WorkerBusy => "computing without yielding",
        None | Some(Wait::Other | Wait::Permit | Wait::Timer | Wait::Task) => "blocked",
        Some(Wait::Sleep) => "blocked by a sleep",
        Some(Wait::Lock) => "blocked on a lock",
        Some(Wait::BlockOn) => "blocked by block_on",
        Some(Wait::Channel) => "blocked on a channel",
        Some(Wait::Thread) => "blocked on another thread",
        Some(Wait::Socket) => "blocked on a socket",
        Some(Wait::Dns) => "blocked on a DNS lookup",
        Some(Wait::Pipe) => "blocked on a pipe",
        Some(Wait::File) => "blocked on a file",
        Some(Wait::Process) => "blocked on a child process",
    }
}

/// How to fix a fault.
pub fn advice(kind: Kind, wait: Option<Wait>) -> &'static str {
    match kind {
        Kind::WorkerBlocked => unblock(wait),
        Kind::WorkerBusy => {
            "Move the computation to spawn_blocking or rayon, and limit it with a semaphore of about one permit per core. Or split it into pieces, with yield_now().await between them."
        }
        Kind::BlockingPoolFull => {
            "Give the slow call a timeout, and limit how many run at once: take a semaphore permit, move it into the closure, and answer 503 when none is free. A spawn_blocking closure keeps running after its client has disconnected, and tokio::fs and DNS lookups wait in the same queue."
        }
        Kind::RequestsStuck | Kind::TasksStuck => {
            "No worker was found blocked, so look at what the code awaits: a lock, a pooled connection, or a dependency without a timeout. Two common causes are a request that takes a second connection while it holds one, and a future that is queued for a lock but that select! or a buffered stream no longer polls."
        }
        Kind::CpuSaturated => {
            "This is not starvation, and more threads will not help. Shed load, add CPU, or profile the busiest route."
        }
        Kind::CpuThrottled => {
            "This is not starvation. Raise the CPU limit, or size the worker, blocking and rayon pools to it, so that a burst does not use up the quota and pause the whole process."
        }
    }
}

fn unblock(wait: Option<Wait>) -> &'static str {
    match wait {
        Some(Wait::Sleep) => {
            "Await tokio::time::sleep instead. If the sleep is inside a synchronous library, use an asynchronous one or call it in spawn_blocking."
        }
        Some(Wait::Lock) => {
            "These workers wait for the thread that holds the lock, which may have a finding of its own. Never block or await while holding a synchronous lock, and take locks in one order. If a lock must be held across an await, use tokio::sync::Mutex."
        }
        Some(Wait::BlockOn) => {
            "Await the future instead, and make its callers async. block_on blocks the worker until the future is done. If the future needs that same worker, it deadlocks."
        }
        Some(Wait::Channel) => {
            "Use a tokio::sync channel and await it. While this worker is blocked, the task that it last woke or spawned cannot run, even if other workers are idle."
        }
        Some(Wait::Thread) => {
            "Await the result instead, through a spawn_blocking handle, a tokio::sync::oneshot or a Notify. If the wait is inside a synchronous client, use an asynchronous one or call it in spawn_blocking."
        }
        Some(Wait::Socket) => {
            "Use an asynchronous client, or call this one in spawn_blocking with a timeout and a limit on concurrency."
        }
        Some(Wait::Dns) => "Await tokio::net::lookup_host, or use an asynchronous resolver.",
        Some(Wait::Pipe) => {
            "The pipe's other end is not keeping up. For logs, write through a non-blocking writer such as tracing-appender's; otherwise use Tokio's asynchronous pipes."
        }
        Some(Wait::File) => "Use tokio::fs, or do the file work in spawn_blocking.",
        Some(Wait::Process) => "Use tokio::process::Command and await the child.",
        Some(Wait::Other | Wait::Permit | Wait::Timer | Wait::Task) | None => {
            "Replace the blocking call with an asynchronous one, or move it to spawn_blocking."
        }
    }
}
