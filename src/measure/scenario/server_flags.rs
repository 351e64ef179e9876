//! Turns a `[server]` table into flags, which `serve`'s own parser checks before anything runs.

use std::error::Error;

use anyhow::{bail, ensure};
use clap::Command;
use clap::error::ErrorKind;
use serde_json::Value;

use super::variables::text;
use starvelab_common::spelling::suggestion;

/// The runner sets these, so that a run never takes the user's ports or touches their data.
const RESERVED: [&str; 6] = ["listen", "control", "token", "data-dir", "database", "allow-remote"];

pub fn flags(serve: &Command, key: &str, value: &Value) -> anyhow::Result<Vec<String>> {
    let name = key.replace('_', "-");
    ensure!(name != "database", "a scenario cannot choose the database; pass --database to `run`");
    ensure!(
        !RESERVED.contains(&name.as_str()),
        "a run chooses `{key}` itself; to use a server of your own, pass --target"
    );
    let known = || {
        serve
            .get_arguments()
            .filter_map(|flag| flag.get_long())
            .filter(|flag| !RESERVED.contains(flag))
    };
    ensure!(
        known().any(|known| known == name),
        "`serve` has no flag `{key}`{}",
        suggestion(&name, known())
    );

    let flags = match value {
        Value::Bool(false) => vec![],
        Value::Bool(true) => vec![format!("--{name}")],
        Value::Array(values) => {
            values.iter().map(|value| format!("--{name}={}", text(value))).collect()
        }
        value => vec![format!("--{name}={}", text(value))],
    };
    match serve.clone().try_get_matches_from(&flags) {
        // Alone, a flag may lack another that it needs.
        Err(error) if error.kind() != ErrorKind::MissingRequiredArgument => {
            let allowed = error
                .get(clap::error::ContextKind::ValidValue)
                .map(|all| format!("expected one of {all}"));
            let reason = allowed.or(error.source().map(ToString::to_string));
            let value = if is_secret(serve, &name) { "this".into() } else { value.to_string() };
            bail!(
                "`{key}` cannot be {value}: {}",
                reason.unwrap_or_else(|| error.kind().to_string())
            )
        }
        _ => Ok(flags),
    }
}

/// A flag as a result may show it.
pub fn without_secret(serve: &Command, flag: &str) -> String {
    let name = flag.split_once('=').map_or(flag, |(name, _)| name);
    if is_secret(serve, name.trim_start_matches('-')) { format!("{name}=…") } else { flag.into() }
}

/// `serve` marks a secret by keeping its value out of `--help`.
fn is_secret(serve: &Command, name: &str) -> bool {
    serve.get_arguments().any(|flag| flag.is_hide_env_values_set() && flag.get_long() == Some(name))
}
