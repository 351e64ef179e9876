//! tokio-postgres for the lessons that await, and diesel on libpq for those that block. Each has
//! a deadpool of its own.

mod address;
mod async_driver;
mod database;
mod orders;
mod sync_driver;
mod watch;

pub use self::address::Address;
pub use self::async_driver::{AsyncConnection, AsyncPool};
pub use self::database::Postgres;
