//! The flags that choose the database.

use std::fmt;

use starvelab_common::flags::up_to;

const URL_VARIABLE: &str = "STARVELAB_DATABASE";
const ALLOW_REMOTE_VARIABLE: &str = "STARVELAB_ALLOW_REMOTE";

#[derive(Clone, Default, clap::Args)]
pub struct DatabaseFlag {
    // Any text is accepted here, since clap would repeat a value that it refuses.
    /// Have the lessons query this PostgreSQL, in a schema named starvelab [default: an embedded
    /// stand-in]
    #[arg(long, env = URL_VARIABLE, value_name = "URL", hide_env_values = true)]
    database: Option<String>,
}

impl DatabaseFlag {
    /// It may hold a password, and must reach no output.
    pub fn url(&self) -> Option<&str> {
        self.database.as_deref().map(str::trim).filter(|url| !url.is_empty())
    }

    /// What gives a child lab the same database. On its command line, anyone could read it.
    pub fn environment(&self, allow_remote: bool) -> Vec<(String, String)> {
        let url = self.url().map(|url| (URL_VARIABLE.into(), url.into()));
        let permission = allow_remote.then(|| (ALLOW_REMOTE_VARIABLE.into(), "true".into()));
        url.into_iter().chain(permission).collect()
    }
}

impl fmt::Debug for DatabaseFlag {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("DatabaseFlag").finish_non_exhaustive()
    }
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "PostgreSQL")]
#[group(id = "postgres")]
pub struct Settings {
    #[command(flatten)]
    pub database: DatabaseFlag,

    /// Allow a --database that is not on loopback
    #[arg(long, env = ALLOW_REMOTE_VARIABLE)]
    pub allow_remote: bool,

    /// Connections of the asynchronous driver, all opened at the start, up to 10000 [default: up to
    /// 40% of max_connections, opened when needed]
    #[arg(long, env = "STARVELAB_DATABASE_POOL", value_name = "N", value_parser = up_to(10_000))]
    pub database_pool: Option<usize>,

    /// The same for the synchronous driver
    #[arg(long, env = "STARVELAB_DATABASE_SYNC_POOL", value_name = "N", value_parser = up_to(10_000))]
    pub database_sync_pool: Option<usize>,
}
