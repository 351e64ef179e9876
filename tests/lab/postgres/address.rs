//! What `--database` accepts. Nothing here connects.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use starvelab::internals::DatabaseAddress;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

fn read(url: &str, allow_remote: bool) -> Result<Config, String> {
    let address = DatabaseAddress::new(url, allow_remote, Duration::from_secs(30));
    address.map(|address| address.for_tokio_postgres()).map_err(|error| format!("{error:#}"))
}

#[test]
fn only_a_database_whose_every_address_is_local_needs_no_flag() {
    for local in [
        "postgres://u:p@127.0.0.1/db",
        "postgresql://LocalHost:5433,[::1]:5434/db",
        "postgres://[::ffff:127.0.0.1]/db",
        "postgres:///db?host=/run/postgresql",
        "postgres://%2Frun%2Fpostgresql/db",
        "postgres:///db?hostaddr=127.0.0.2",
    ] {
        assert!(read(local, false).is_ok(), "{local}");
    }
    for remote in [
        "postgres://db.example/db",
        "postgres://0.0.0.0/db",
        "postgres://localhost.example/db",
        "postgres://localhost,192.0.2.1/db",
        "postgres://localhost/db?host=192.0.2.1",
        "postgres://localhost/db?hostaddr=192.0.2.1",
        "postgres:///db?host=/run/postgresql&hostaddr=192.0.2.1",
    ] {
        assert!(read(remote, false).unwrap_err().contains("--allow-remote"), "{remote}");
        assert!(read(remote, true).is_ok(), "{remote}");
    }
    assert!(read("postgres:///db?host=/run,192.0.2.1", false).unwrap_err().contains("comma"));
}

#[test]
fn an_error_gives_the_cause_and_no_part_of_the_password() {
    for (url, cause) in [
        ("mysql://u:hunter2@localhost/db", "must be a URL"),
        ("postgres://u:a@hunter2@localhost/db", "%40"),
        ("postgres://localhost/db?password=a@hunter2", "%40"),
        ("postgres://u:hunter2/db", "bad port"),
        ("postgres://localhost/db?password=a&hunter2=b", "parameter"),
        ("postgres://u:hunter2@/db", "no host"),
        ("postgres://u:hunter2@localhost/db?sslmode=require", "TLS"),
    ] {
        let error = read(url, false).unwrap_err();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{url}: {error}");
    }
}

proptest! {
    #![proptest_config(starvelab_common::seeded())]

    #[test]
    fn a_password_stays_a_password(password in r"([a-c'\\ =@é]| host=db\.example )+") {
        let encoded = utf8_percent_encode(&password, NON_ALPHANUMERIC);
        let config = read(&format!("postgres://u:{encoded}@localhost/db"), false).unwrap();
        prop_assert_eq!(config.get_password(), Some(password.as_bytes()));
        prop_assert_eq!(config.get_hosts(), [Host::Tcp("localhost".into())]);
    }
}
