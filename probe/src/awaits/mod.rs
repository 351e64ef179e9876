//! Finds the `.await` at which a future waits, on stable Rust.
//!
//! A future that returns `Pending` clones its waker, and at that moment its whole chain of awaits is
//! on the stack. So the probe *traces* it: wakes it, and has it polled once with a waker whose
//! `clone` records the stack. A future must tolerate such a spurious poll.

mod names;
mod recorder;
mod relay;
#[cfg(test)]
mod tests;
mod trace;
mod traceable;
mod waiter;
mod waiters;

pub(crate) use names::Tracer;
pub(crate) use recorder::first_wait_of;
pub(crate) use trace::Trace;
pub(crate) use traceable::Traceable;
pub(crate) use waiter::{End, Waiter, WaiterSample};
pub(crate) use waiters::{Waiters, in_turns};
