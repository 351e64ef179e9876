//! Setting the database up, and keeping the pools to what they need.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use deadpool::managed::Metrics;
use futures_util::{StreamExt, TryStreamExt, stream};
use prometheus::{PullingGauge, Registry};
use tokio::runtime::Handle;

use super::address::Address;
use super::async_driver::AsyncPool;
use super::orders;
use super::sync_driver::{SyncConnection, SyncPool};
use super::watch::Watch;
use crate::http::Problem;
use crate::lab::hangs::Hangs;
use crate::lab::postgres::flag::Settings;

/// Of `max_connections`, for each driver. Both together leave some for others.
const POOL_PERCENT: usize = 40;
const OPENED_AT_ONCE: usize = 8;
const LOOK_EVERY: Duration = Duration::from_millis(500);
const CLOSE_WHEN_IDLE_FOR: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Postgres {
    address: Arc<Address>,
    runtime: Handle,
    async_pool: AsyncPool,
    sync_pool: SyncPool,
}

impl Postgres {
    /// `None` without `--database`. `runtime` is the backend's.
    pub async fn connect(
        settings: &Settings,
        runtime: &Handle,
        hangs: &Hangs,
        registry: &Registry,
    ) -> anyhow::Result<Option<Self>> {
        let Some(url) = settings.database.url() else {
            return Ok(None);
        };
        let address = Address::new(url, settings.allow_remote, hangs.max_hold())?;
        let control = AsyncPool::new(&address, runtime, 1);
        let max_connections = set_up(&control).await?;
        let share = (max_connections * POOL_PERCENT / 100).max(1);
        let (async_size, sync_size) = (settings.database_pool, settings.database_sync_pool);
        let postgres = Self {
            async_pool: AsyncPool::new(&address, runtime, async_size.unwrap_or(share)),
            sync_pool: SyncPool::new(
                &address,
                sync_size.unwrap_or(share),
                control.clone(),
                runtime.clone(),
                hangs.clone(),
            ),
            address: Arc::new(address),
            runtime: runtime.clone(),
        };
        let wanted = async_size.unwrap_or(0) + sync_size.unwrap_or(0);
        ensure!(
            wanted < max_connections,
            "--database-pool and --database-sync-pool ask for {wanted} connections, and the database's max_connections is only {max_connections}"
        );
        open_all(async_size, || postgres.async_pool.open())
            .await
            .context("cannot open all of --database-pool")?;
        open_all(sync_size, || postgres.sync_pool.open())
            .await
            .context("cannot open all of --database-sync-pool")?;

        let pools = postgres.clone();
        registry.register(Box::new(PullingGauge::new(
            "starvelab_database_pool_waiting",
            "Queries that wait for a connection from either driver's pool.",
            Box::new(move || pools.waiting() as f64),
        )?))?;
        let watch = Watch::new(control, registry)?;
        watch.look().await;
        runtime.spawn(postgres.clone().look_after(watch, settings.clone()));
        Ok(Some(postgres))
    }

    pub fn pool(&self) -> &AsyncPool {
        &self.async_pool
    }

    pub fn new_pool(&self, size: usize) -> AsyncPool {
        AsyncPool::new(&self.address, &self.runtime, size)
    }

    pub async fn sync_connection(&self, since: Instant) -> Result<SyncConnection<'_>, Problem> {
        self.sync_pool.get(since).await
    }

    fn waiting(&self) -> usize {
        self.async_pool.0.status().waiting + self.sync_pool.connections.status().waiting
    }

    async fn look_after(self, watch: Watch, settings: Settings) {
        let in_use = |connection: Metrics| connection.last_used() < CLOSE_WHEN_IDLE_FOR;
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            watch.look().await;
            if settings.database_pool.is_none() {
                self.async_pool.0.retain(|_, connection| in_use(connection));
            }
            if settings.database_sync_pool.is_none() {
                self.sync_pool.connections.retain(|_, connection| in_use(connection));
            }
        }
    }
}

/// A burst of logins would otherwise take the CPU in the middle of an experiment.
async fn open_all<T, F: Future<Output = Result<T, Problem>>>(
    size: Option<usize>,
    open: impl Fn() -> F,
) -> Result<(), Problem> {
    let opening =
        stream::repeat_with(open).take(size.unwrap_or(0)).buffer_unordered(OPENED_AT_ONCE);
    opening.try_collect::<Vec<_>>().await.map(drop)
}

/// Makes the schema, and returns the database's `max_connections`.
async fn set_up(control: &AsyncPool) -> anyhow::Result<usize> {
    let connection = control.checkout().await.context("cannot connect to --database")?;
    let client = connection.client();
    client
        .batch_execute(orders::SCHEMA)
        .await
        .context("cannot make the schema starvelab in --database")?;
    let limit = client.query_typed_one("SELECT current_setting('max_connections')", &[]).await?;
    Ok(limit.try_get::<_, &str>(0)?.parse()?)
}
