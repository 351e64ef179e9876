//! What the database itself says of this lab's connections.

use std::time::Duration;

use prometheus::{
    IntGauge, IntGaugeVec, Registry, register_int_gauge_vec_with_registry,
    register_int_gauge_with_registry,
};
use tokio::time::timeout;

use super::async_driver::AsyncPool;
use super::orders;

const ANSWER_LIMIT: Duration = Duration::from_secs(5);
/// It fails if the table has gone, which the next look then makes again.
const COUNT_CONNECTIONS: &str = "\
    SELECT count(*) FILTER (WHERE state = 'active'), count(*) FILTER (WHERE state <> 'active') \
    FROM pg_stat_activity \
    WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid() \
    AND EXISTS (SELECT FROM starvelab.orders)";

pub struct Watch {
    control: AsyncPool,
    up: IntGauge,
    connections: IntGaugeVec,
}

impl Watch {
    /// For a database that has just answered.
    pub fn new(control: AsyncPool, registry: &Registry) -> prometheus::Result<Self> {
        let up = register_int_gauge_with_registry!(
            "starvelab_database_up",
            "1 if PostgreSQL answered the lab's latest look at it.",
            registry
        )?;
        up.set(1);
        let connections = register_int_gauge_vec_with_registry!(
            "starvelab_database_connections",
            "The lessons' connections, as PostgreSQL's pg_stat_activity shows them.",
            &["state"],
            registry
        )?;
        Ok(Self { control, up, connections })
    }

    pub async fn look(&self) {
        let was_up = self.up.get() == 1;
        let outcome =
            timeout(ANSWER_LIMIT, self.count(was_up)).await.unwrap_or_else(|late| Err(late.into()));
        self.up.set(outcome.is_ok().into());
        if let Err(error) = outcome {
            self.connections.reset();
            if was_up {
                tracing::warn!(
                    "the database is not available, and queries get 503 until it is back: {error:#}"
                );
            }
        }
    }

    async fn count(&self, was_up: bool) -> anyhow::Result<()> {
        let control = self.control.checkout().await?;
        if !was_up {
            // It may have come back empty.
            control.client().batch_execute(orders::SCHEMA).await?;
        }
        let counts = control.client().query_typed_one(COUNT_CONNECTIONS, &[]).await?;
        for (column, state) in ["active", "idle"].into_iter().enumerate() {
            self.connections.with_label_values(&[state]).set(counts.try_get(column)?);
        }
        Ok(())
    }
}
