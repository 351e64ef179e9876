//! What a stack means: whose code each frame is, and what the thread is to Tokio. All of it is pure.

mod frame;
mod own;
mod role;

pub(crate) use own::{OwnCode, is_std};
pub(crate) use role::classify;
