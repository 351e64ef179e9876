//! The words that findings share.

use std::time::Duration;

use crate::requests::Routes;
use crate::{Kind, Wait};

pub(super) fn time(time: Duration) -> String {
    match time.as_millis() {
        millis @ ..1000 => format!("{millis} ms"),
        _ => format!("{:.1} s", time.as_secs_f64()),
    }
}

pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(super) fn serving(route: Option<&str>, routes: &Routes) -> String {
    match route {
        Some(route) => format!("in {route}"),
        None if routes.iter().next().is_some() => "in a task outside any route".into(),
        None => "in a task".into(),
    }
}

pub(super) fn doing(kind: Kind, wait: Option<Wait>) -> &'static str {
    match wait {
        None if kind == Kind::WorkerBusy => "computing without yielding",
        None | Some(Wait::Other) => "blocked",
        Some(Wait::Sleep) => "blocked by a sleep",
        Some(Wait::Lock) => "blocked on a lock",
        Some(Wait::BlockOn) => "blocked by block_on",
        Some(Wait::Channel) => "blocked on a channel",
        Some(Wait::Thread) => "blocked on another thread",
        Some(Wait::Socket) => "blocked on a socket",
        Some(Wait::Dns) => "blocked on a name look-up",
        Some(Wait::Pipe) => "blocked on a pipe",
        Some(Wait::File) => "blocked on a file",
        Some(Wait::Process) => "blocked on a child process",
    }
}

pub(super) fn advice(kind: Kind, wait: Option<Wait>) -> &'static str {
    match kind {
        Kind::WorkerBlocked => unblock(wait),
        Kind::WorkerBusy => {
            "Move the computation to spawn_blocking or rayon, behind a semaphore about the size of the CPU count, or cut it into pieces with yield_now().await between them."
        }
        Kind::BlockingPoolFull => {
            "Give the slow call a timeout and a bulkhead: a semaphore whose permit moves into the closure, with a 503 when none is free. A closure runs on after its client has left, and tokio::fs and name look-ups wait in the same queue."
        }
        Kind::RequestsStuck => {
            "No thread is blocked, so look at what the handler awaits: a lock, a pooled connection or a dependency without a timeout. Check for a second connection taken while holding one, and for a future that select! or a buffered stream has stopped polling while it queues for a lock."
        }
        Kind::CpuSaturated => {
            "This is not starvation, and more threads will not help. Shed load, add CPU, or profile the busiest route."
        }
        Kind::CpuThrottled => {
            "This is not starvation. Raise the CPU limit, or size the worker, blocking and rayon pools to it, so that a burst does not spend a whole period's quota at once."
        }
    }
}

fn unblock(wait: Option<Wait>) -> &'static str {
    match wait {
        Some(Wait::Sleep) => {
            "Await tokio::time::sleep instead. If the sleep is inside a synchronous library, use an asynchronous one or call it in spawn_blocking."
        }
        Some(Wait::Lock) => {
            "These workers wait for the lock's holder, which may have a finding of its own. Never block or await while holding a synchronous lock, and take locks in one order. If it must be held across a wait, use tokio::sync::Mutex."
        }
        Some(Wait::BlockOn) => {
            "Await the future instead, making its callers async. block_on holds the worker, and hangs for good if the future needs that worker."
        }
        Some(Wait::Channel) => {
            "Use a tokio::sync channel and await it. A task that this one has just woken cannot run meanwhile, even if other workers are idle."
        }
        Some(Wait::Thread) => {
            "Await the result instead: a spawn_blocking handle, a tokio::sync::oneshot or a Notify. If the wait is inside a synchronous client, use an asynchronous one or call it in spawn_blocking."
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
        Some(Wait::Other) | None => {
            "Replace the blocking call with an asynchronous one, or move it to spawn_blocking."
        }
    }
}
