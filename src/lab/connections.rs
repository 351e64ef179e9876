//! A small pool of database connections, which a handler takes and holds itself.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::backend::Backend;
use super::order::{Order, OrderQuery};
use crate::http::Problem;

#[derive(Clone)]
pub struct ConnectionPool {
    backend: Backend,
    size: usize,
    free: Arc<Semaphore>,
}

/// It goes back to its pool when dropped.
pub struct Connection {
    backend: Backend,
    _permit: OwnedSemaphorePermit,
}

impl ConnectionPool {
    pub fn new(backend: &Backend, size: usize) -> Self {
        Self { backend: backend.clone(), size, free: Arc::new(Semaphore::new(size)) }
    }

    /// Waits until a connection is free.
    pub async fn get(&self) -> Result<Connection, Problem> {
        let _permit = self.free.clone().acquire_owned().await?;
        Ok(Connection { backend: self.backend.clone(), _permit })
    }

    /// The same, or 503 after `limit`.
    pub async fn get_timeout(&self, limit: Duration) -> Result<Connection, Problem> {
        let drained = |_| Problem::busy(format!("all {} connections are in use", self.size));
        tokio::time::timeout(limit, self.get()).await.map_err(drained)?
    }
}

impl Connection {
    pub async fn fetch(&self, query: OrderQuery) -> Result<Order, Problem> {
        self.backend.fetch(query, None).await
    }
}
