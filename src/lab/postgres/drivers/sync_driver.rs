//! diesel on libpq. The calling thread really sleeps on the connection's socket.

use std::time::{Duration, Instant};

use deadpool::managed::{
    Manager, Metrics, Object, Pool, PoolError, QueueMode, RecycleError, RecycleResult,
};
use diesel::connection::SimpleConnection;
use diesel::sql_types::{Double, Integer};
use diesel::{Connection, ConnectionError, PgConnection, RunQueryDsl};
use tokio::runtime::Handle;
use tokio_postgres::types::Type;
use tokio_util::task::AbortOnDropHandle;

use super::address::Address;
use super::async_driver::AsyncPool;
use super::orders::{self, Row, unavailable};
use crate::http::Problem;
use crate::lab::hangs::Hangs;
use crate::lab::order::{Order, OrderQuery};

/// The name keeps it from any other program's session that has since been given that id.
const END_SESSION: &str = "\
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
    WHERE pid = $1 AND application_name = current_setting('application_name')";

#[derive(Clone)]
pub struct SyncPool {
    pub(super) connections: Pool<Connector>,
    /// diesel cannot cancel a query, so the database is asked over this to end its session.
    control: AsyncPool,
    runtime: Handle,
    hangs: Hangs,
}

pub struct SyncConnection<'a> {
    pool: &'a SyncPool,
    session: Object<Connector>,
    since: Instant,
}

impl SyncPool {
    pub fn new(
        address: &Address,
        size: usize,
        control: AsyncPool,
        runtime: Handle,
        hangs: Hangs,
    ) -> Self {
        let pool = Pool::builder(Connector(address.for_libpq()))
            .max_size(size)
            .queue_mode(QueueMode::Lifo);
        let connections = pool.build().expect("a pool without timeouts needs no runtime");
        Self { connections, control, runtime, hangs }
    }

    /// It awaits only a free place in the pool, which a reset can so interrupt. To connect, it
    /// blocks. `--max-hold` counts from `since`.
    pub async fn get(&self, since: Instant) -> Result<SyncConnection<'_>, Problem> {
        match self.connections.get().await {
            Ok(session) => Ok(SyncConnection { pool: self, session, since }),
            Err(PoolError::Backend(error)) => Err(unavailable(error)),
            Err(other) => Err(unavailable(other)),
        }
    }

    /// A connection that has run a query, since the first costs the database far more.
    #[expect(clippy::disallowed_methods, reason = "runs on the blocking pool")]
    pub async fn open(&self) -> Result<Object<Connector>, Problem> {
        let pool = self.clone();
        let open = move || {
            let mut session = futures::executor::block_on(pool.get(Instant::now()))?.session;
            session.fetch(OrderQuery::taking(Duration::ZERO))?;
            Ok(session)
        };
        tokio::task::spawn_blocking(open).await?
    }

    async fn end_session_with_the_hang(self, process_id: i32, since: Instant) {
        self.hangs.ended(since).await;
        while self.end_session(process_id).await.is_err() {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    async fn end_session(&self, process_id: i32) -> anyhow::Result<()> {
        let control = self.control.checkout().await?;
        control.client().query_typed(END_SESSION, &[(&process_id, Type::INT4)]).await?;
        Ok(())
    }
}

impl SyncConnection<'_> {
    pub fn fetch(self, query: OrderQuery) -> Result<(Order, Duration), Problem> {
        let Self { pool, mut session, since } = self;
        let watchdog = pool.clone().end_session_with_the_hang(session.process_id, since);
        let watchdog = AbortOnDropHandle::new(pool.runtime.spawn(watchdog));
        let row = session.fetch(query);
        drop(watchdog);
        if let Err(ended) = pool.hangs.check(since) {
            // The watchdog may have fired, even if the query got in first.
            drop(Object::take(session));
            return Err(ended.into());
        }
        Ok(row?.answer(query))
    }
}

pub struct Connector(String);

pub struct Session {
    connection: PgConnection,
    process_id: i32,
}

impl Session {
    fn fetch(&mut self, query: OrderQuery) -> Result<Row, Problem> {
        let (id, seconds) = orders::parameters(query);
        let statement =
            diesel::sql_query(orders::FETCH).bind::<Integer, _>(id).bind::<Double, _>(seconds);
        statement.get_result(&mut self.connection).map_err(unavailable)
    }
}

impl Manager for Connector {
    type Type = Session;
    type Error = ConnectionError;

    async fn create(&self) -> Result<Session, ConnectionError> {
        let mut connection = PgConnection::establish(&self.0)?;
        let process_id = diesel::select(diesel::dsl::sql::<Integer>("pg_backend_pid()"))
            .get_result(&mut connection)
            .map_err(ConnectionError::CouldntSetupConfiguration)?;
        Ok(Session { connection, process_id })
    }

    /// Nothing reads an idle libpq connection, so only a round trip tells that it has closed.
    async fn recycle(&self, session: &mut Session, _: &Metrics) -> RecycleResult<ConnectionError> {
        session.connection.batch_execute("SELECT").map_err(|_| RecycleError::message("closed"))
    }
}
