//! The routes behind the live page. `assets/live/` is the page itself.
//!
//! All of it runs on the control thread, so the page stays live while the server hangs. The load
//! runs in a child process, so that it does not count as the server's CPU.

mod catalogue;
pub mod child;
mod choice;
mod feed;
mod flags;
mod routes;
mod state;
mod supervisor;

pub use self::flags::Flags;
pub use self::routes::routes;
