//! tokio-postgres. Its sockets are served by the backend's thread, so they work while the
//! server's workers starve.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, anyhow};
use deadpool::managed::{
    Manager, Metrics, Object, Pool, PoolError, QueueMode, RecycleError, RecycleResult,
};
use scopeguard::ScopeGuard;
use tokio::runtime::Handle;
use tokio::time::timeout;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Config, NoTls};
use tokio_util::task::AbortOnDropHandle;

use super::address::{Address, CONNECT_LIMIT};
use super::orders::{self, Row, unavailable};
use crate::http::Problem;
use crate::lab::order::{Order, OrderQuery};

const CANCEL_TRIES: usize = 4;
const CANCEL_AGAIN_AFTER: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct AsyncPool(pub(super) Pool<Connector>);

/// It goes back to its pool when the last clone is dropped.
#[derive(Clone)]
pub struct AsyncConnection(Arc<Object<Connector>>);

impl AsyncPool {
    pub(super) fn new(address: &Address, runtime: &Handle, size: usize) -> Self {
        let connector =
            Connector { config: address.for_tokio_postgres(), runtime: runtime.clone() };
        // The latest first, so that those which a burst left over fall idle, and can be closed.
        let pool = Pool::builder(connector).max_size(size).queue_mode(QueueMode::Lifo);
        Self(pool.build().expect("a pool without timeouts needs no runtime"))
    }

    pub async fn get(&self) -> Result<AsyncConnection, Problem> {
        self.checkout().await.map_err(unavailable)
    }

    /// A connection that has run a query, since the first costs the database far more.
    pub(super) async fn open(&self) -> Result<AsyncConnection, Problem> {
        let connection = self.get().await?;
        connection.clone().fetch(OrderQuery::taking(Duration::ZERO)).await?;
        Ok(connection)
    }

    pub(super) async fn checkout(&self) -> anyhow::Result<AsyncConnection> {
        match self.0.get().await {
            Ok(connection) => Ok(AsyncConnection(Arc::new(connection))),
            Err(PoolError::Backend(error)) => Err(error),
            Err(other) => Err(anyhow!("{other}")),
        }
    }
}

impl AsyncConnection {
    pub(super) fn client(&self) -> &Client {
        &self.0.client
    }

    /// Dropping this future cancels the query at the database, which the driver alone would not.
    pub async fn fetch(self, query: OrderQuery) -> Result<(Order, Duration), Problem> {
        let (id, seconds) = orders::parameters(query);
        let unfinished = scopeguard::guard(self, |connection| {
            connection.0.cancelled.store(true, Ordering::Relaxed);
            tokio::spawn(connection.cancel());
        });
        let read = async {
            let parameters = [(&id as _, Type::INT4), (&seconds as _, Type::FLOAT8)];
            let row = unfinished.client().query_typed_one(orders::FETCH, &parameters).await?;
            anyhow::Ok(Row {
                item: row.try_get(0)?,
                quantity: row.try_get(1)?,
                seconds: row.try_get(2)?,
            })
        };
        let row = read.await;
        ScopeGuard::into_inner(unfinished);
        Ok(row.map_err(unavailable)?.answer(query))
    }

    /// PostgreSQL ignores a request to cancel that comes before the query, and answers none. So
    /// this asks until the connection is free.
    async fn cancel(self) {
        for _ in 0..CANCEL_TRIES {
            let freed = async {
                self.client().cancel_token().cancel_query(NoTls).await.ok();
                self.client().simple_query("").await.ok();
            };
            if timeout(CANCEL_AGAIN_AFTER, freed).await.is_ok() {
                return;
            }
        }
    }
}

pub struct Connector {
    config: Config,
    runtime: Handle,
}

pub struct Session {
    client: Client,
    /// A late request to cancel would hit the next query, so there must be none.
    cancelled: AtomicBool,
    _socket: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

impl Manager for Connector {
    type Type = Session;
    type Error = anyhow::Error;

    async fn create(&self) -> anyhow::Result<Session> {
        let config = self.config.clone();
        let connect = self.runtime.spawn(async move {
            let connecting = timeout(CONNECT_LIMIT, config.connect(NoTls));
            let (client, socket) = connecting.await.ok().context("it did not answer in time")??;
            let _socket = AbortOnDropHandle::new(tokio::spawn(socket));
            Ok(Session { client, cancelled: AtomicBool::new(false), _socket })
        });
        connect.await?
    }

    async fn recycle(&self, session: &mut Session, _: &Metrics) -> RecycleResult<anyhow::Error> {
        if session.client.is_closed() || *session.cancelled.get_mut() {
            return Err(RecycleError::message("closed or cancelled"));
        }
        Ok(())
    }
}
