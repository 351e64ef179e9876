//! Stands in for the drivers in a build without them. No value of these types can exist.

use std::time::{Duration, Instant};

use anyhow::ensure;
use prometheus::Registry;
use tokio::runtime::Handle;

use super::flag::Settings;
use crate::http::Problem;
use crate::lab::hangs::Hangs;
use crate::lab::order::{Order, OrderQuery};

#[derive(Clone)]
pub enum Postgres {}
#[derive(Clone)]
pub struct AsyncPool(Postgres);
#[derive(Clone)]
pub enum AsyncConnection {}
pub enum SyncConnection {}

impl Postgres {
    pub async fn connect(
        settings: &Settings,
        _: &Handle,
        _: &Hangs,
        _: &Registry,
    ) -> anyhow::Result<Option<Self>> {
        ensure!(
            settings.database.url().is_none(),
            "this build cannot use --database: install libpq (libpq-dev on Debian), and build with `--features postgres`"
        );
        Ok(None)
    }

    pub fn pool(&self) -> &AsyncPool {
        match *self {}
    }

    pub fn new_pool(&self, _: usize) -> AsyncPool {
        match *self {}
    }

    pub async fn sync_connection(&self, _: Instant) -> Result<SyncConnection, Problem> {
        match *self {}
    }
}

impl AsyncPool {
    pub async fn get(&self) -> Result<AsyncConnection, Problem> {
        match self.0 {}
    }
}

impl AsyncConnection {
    pub async fn fetch(self, _: OrderQuery) -> Result<(Order, Duration), Problem> {
        match self {}
    }
}

impl SyncConnection {
    pub fn fetch(self, _: OrderQuery) -> Result<(Order, Duration), Problem> {
        match self {}
    }
}
