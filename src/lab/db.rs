//! The two database drivers, as a handler takes them.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::FromRequestParts;
use http::request::Parts;
use tokio_util::sync::CancellationToken;

use super::backend::Options;
use super::order::{Order, OrderQuery};
use super::shared::Lab;
use super::ticket::Ticket;
use crate::http::Problem;

/// The asynchronous driver.
#[derive(Clone)]
pub struct Db(Lab);

impl Db {
    pub fn fetch(&self, query: OrderQuery) -> impl Future<Output = Result<Order, Problem>> {
        self.0.backend.fetch(query, Options::default())
    }

    /// A query that only takes time. It runs on if this future is dropped.
    pub async fn query(&self, latency: Duration) -> Result<(), Problem> {
        self.fetch(OrderQuery::taking(latency)).await.map(drop)
    }

    /// The same, but the database gives it up when `cancel` fires.
    pub async fn query_cancellable(
        &self,
        latency: Duration,
        cancel: CancellationToken,
    ) -> Result<(), Problem> {
        let options = Options { cancel: Some(cancel), connection: None };
        self.0.backend.fetch(OrderQuery::taking(latency), options).await.map(drop)
    }
}

impl FromRequestParts<Lab> for Db {
    type Rejection = Infallible;

    async fn from_request_parts(_: &mut Parts, lab: &Lab) -> Result<Self, Infallible> {
        Ok(Self(lab.clone()))
    }
}

/// The synchronous driver: the calling thread sleeps until the answer comes.
pub struct SyncDb(Lab, Ticket);

impl SyncDb {
    pub fn fetch_sync(&self, query: OrderQuery) -> Result<Order, Problem> {
        self.0.backend.fetch_sync(query, self.1.start_call())
    }

    /// A query that only takes time.
    pub fn query_sync(&self, latency: Duration) -> Result<(), Problem> {
        self.0.backend.fetch_sync(OrderQuery::taking(latency), self.1.start_call()).map(drop)
    }
}

impl FromRequestParts<Lab> for SyncDb {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, lab: &Lab) -> Result<Self, Infallible> {
        Ok(Self(lab.clone(), Ticket::take(request)))
    }
}
