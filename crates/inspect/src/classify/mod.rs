//! What a stack means: whose code each frame is, and what the thread is to Tokio. All of it is pure.

mod awaited;
mod frame;
mod names;
mod own;
mod role;

pub use awaited::{Await, Awaited};
pub(crate) use names::name_inlined;
pub(crate) use own::{OwnCode, is_std};
pub(crate) use role::classify;
