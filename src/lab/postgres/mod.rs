//! `--database`: the lessons' queries on a real PostgreSQL, with `pg_sleep` for their latency.

#[cfg(not(feature = "postgres"))]
mod absent;
#[cfg(feature = "postgres")]
mod drivers;
mod flag;

#[cfg(not(feature = "postgres"))]
pub use self::absent::{AsyncConnection, AsyncPool, Postgres};
#[cfg(feature = "postgres")]
pub use self::drivers::{Address, AsyncConnection, AsyncPool, Postgres};
pub use self::flag::{DatabaseFlag, Settings};
