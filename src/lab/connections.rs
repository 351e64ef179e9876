//! A small pool of database connections, which a handler takes and holds itself.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::backend::{Backend, Options};
use super::order::{Order, OrderQuery};
use super::postgres::{AsyncConnection, AsyncPool};
use crate::http::Problem;

#[derive(Clone)]
pub struct ConnectionPool {
    backend: Backend,
    size: usize,
    free: Free,
}

#[derive(Clone)]
enum Free {
    /// The embedded database has no connections, so permits stand for them.
    Permits(Arc<Semaphore>),
    Postgres(AsyncPool),
}

/// It goes back to its pool when dropped.
pub struct Connection {
    backend: Backend,
    postgres: Option<AsyncConnection>,
    _permit: Option<OwnedSemaphorePermit>,
}

impl ConnectionPool {
    pub fn new(backend: &Backend, size: usize) -> Self {
        let free = match backend.postgres() {
            Some(postgres) => Free::Postgres(postgres.new_pool(size)),
            None => Free::Permits(Arc::new(Semaphore::new(size))),
        };
        Self { backend: backend.clone(), size, free }
    }

    /// Waits until a connection is free.
    pub async fn get(&self) -> Result<Connection, Problem> {
        let (postgres, _permit) = match &self.free {
            Free::Permits(permits) => (None, Some(permits.clone().acquire_owned().await?)),
            Free::Postgres(pool) => (Some(pool.get().await?), None),
        };
        Ok(Connection { backend: self.backend.clone(), postgres, _permit })
    }

    /// The same, or 503 after `limit`.
    pub async fn get_timeout(&self, limit: Duration) -> Result<Connection, Problem> {
        let drained = |_| Problem::busy(format!("all {} connections are in use", self.size));
        tokio::time::timeout(limit, self.get()).await.map_err(drained)?
    }
}

impl Connection {
    pub async fn fetch(&self, query: OrderQuery) -> Result<Order, Problem> {
        self.backend.fetch(query, Options { cancel: None, connection: self.postgres.clone() }).await
    }
}
