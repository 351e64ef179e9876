//! The one query that both drivers send, and its outcomes.

use std::fmt::Display;
use std::time::Duration;

use diesel::QueryableByName;
use diesel::sql_types::{Double, Integer, Text};

use crate::http::Problem;
use crate::lab::order::{Order, OrderQuery};

pub const SCHEMA: &str = include_str!("schema.sql");
/// Every id has an order, so ids wrap around the table.
const ROWS: u64 = 12;

pub const FETCH: &str = "\
    SELECT item, quantity, extract(epoch FROM clock_timestamp() - statement_timestamp())::float8 AS seconds \
    FROM starvelab.orders, pg_sleep($2) WHERE id = $1";

pub fn parameters(query: OrderQuery) -> (i32, f64) {
    ((query.id % ROWS) as i32, query.latency.as_secs_f64())
}

#[derive(QueryableByName)]
pub struct Row {
    #[diesel(sql_type = Text)]
    pub item: String,
    #[diesel(sql_type = Integer)]
    pub quantity: i32,
    /// How long the query took, by the database's own clock.
    #[diesel(sql_type = Double)]
    pub seconds: f64,
}

impl Row {
    pub fn answer(self, query: OrderQuery) -> (Order, Duration) {
        let quantity = self.quantity.unsigned_abs().into();
        let order = Order { id: query.id, item: self.item.into(), quantity };
        (order, Duration::try_from_secs_f64(self.seconds).unwrap_or_default())
    }
}

/// Neither driver puts the password in an error.
pub fn unavailable(cause: impl Display) -> Problem {
    let cause = format!("{cause:#}");
    Problem::busy(format!(
        "the database is not available: {}",
        cause.lines().next().unwrap_or_default()
    ))
}
