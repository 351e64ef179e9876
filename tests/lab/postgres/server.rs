use std::net::TcpListener;
use std::process::{Command, Stdio};

use tokio_postgres::{Client, NoTls};

use crate::support::{Lab, Process, Workspace, eventually, finish, repository};

pub const PASSWORD: &str = "hunter2";

/// A scratch PostgreSQL on a free port.
pub struct Postgres {
    pub url: String,
    port: u16,
    max_connections: usize,
    process: Option<Process>,
    folder: Workspace,
}

impl Postgres {
    pub async fn start(max_connections: usize) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let url = format!("postgres://lab:{PASSWORD}@127.0.0.1:{port}/postgres");
        let mut server =
            Self { url, port, max_connections, process: None, folder: Workspace::new() };
        server.start_again().await;
        server
    }

    pub async fn start_again(&mut self) {
        let mut command = Command::new(repository().join("tests/postgres-server"));
        command.arg(self.folder.path()).arg(self.port.to_string()).stderr(Stdio::null());
        command.args(["-c", &format!("max_connections={}", self.max_connections)]);
        self.process = Some(Process::spawn(&mut command));
        self.client().await;
    }

    /// At once, as in a crash. It ends its sessions, which `kill -9` would leave running.
    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            finish(Command::new("kill").args(["-QUIT", &process.id().to_string()]));
            process.wait();
        }
    }

    pub fn lab(&self, flags: &[&str]) -> Lab {
        Lab::start(&[&["--database", &self.url], flags].concat())
    }

    pub async fn try_client(&self) -> Option<Client> {
        let (client, connection) = tokio_postgres::connect(&self.url, NoTls).await.ok()?;
        tokio::spawn(connection);
        Some(client)
    }

    pub async fn client(&self) -> Client {
        eventually("PostgreSQL answers", async || self.try_client().await).await
    }

    /// Waits until the database itself shows this many of the lessons' queries.
    pub async fn runs(&self, queries: i64) {
        let client = self.client().await;
        let count = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        let has_them = async || {
            (client.query_one(count, &[]).await.unwrap().get::<_, i64>(0) == queries).then_some(())
        };
        eventually(&format!("PostgreSQL runs {queries} queries"), has_them).await;
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}
