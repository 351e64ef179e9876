//! The routes behind the live page. `assets/live/` is the page itself.
//!
//! All of it runs on the control thread, so the page stays live while the server hangs. The load
//! runs in a child process, so that it does not count as the server's CPU. For a scenario, that
//! child starts a fresh lab as `run` does, and this lab passes that one's readings on to the page.

mod catalogue;
pub mod child;
mod choice;
mod feed;
mod played;
mod protocol;
mod relay;
mod routes;
mod state;
mod supervisor;

pub use self::routes::routes;
