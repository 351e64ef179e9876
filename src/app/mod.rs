//! Wires the parts into what `serve` runs: the server that starves, and the control server that
//! watches it. `burst` is here too, since it sets up a pool in the same way, and so are the
//! pages of `diagnose`.

pub mod burst;
mod clock;
mod config;
mod control;
pub mod diagnose;
mod events;
mod lesson_server;
pub mod lesson_source;
pub mod live;
mod long_requests;
mod openapi;
mod replies;
mod servers;
mod webhook_sink;

pub use self::config::Config;
pub use self::servers::Servers;
