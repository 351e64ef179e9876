//! The key that signs webhooks.

#![allow(clippy::disallowed_methods, reason = "only at the start, before anything is served")]

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use backon::{ConstantBuilder, Retryable};
use base64::prelude::{BASE64_STANDARD, Engine};
use standardwebhooks::Webhook;

use crate::data_dir::{self, CHECK_FOR_ROOM_EVERY};
use crate::store::Store;

const FILE: &str = "webhook-secret";
const PREFIX: &str = "whsec_";
const FORMAT: &str = "expected whsec_ and at least 24 random bytes in base64, \
                      as from: echo whsec_$(openssl rand -base64 32)";
const NOT_SHARED: &str = "the instances on this broker sign with another: remove the file to \
                          take theirs, or give them all the same --webhook-secret";

/// The `given` secret, or else the one in the data folder, which is made on first use.
///
/// Any instance on a shared store may deliver a job's webhook, so all must sign alike.
pub async fn load(given: Option<&str>, folder: &Path, store: &dyn Store) -> Result<Webhook> {
    if let Some(secret) = given {
        return parse(secret).context("--webhook-secret is not valid");
    }
    let path = folder.join(FILE);
    let stored = async {
        let own = path.exists().then(|| read(&path)).transpose()?;
        let agreed = store.agree_on_secret(own.clone().unwrap_or_else(generate)).await?;
        ensure!(own.is_none_or(|own| own == agreed), NOT_SHARED);
        match save(folder, &agreed) {
            Err(error) if data_dir::is_full(&error) => {
                tokio::spawn(save_when_there_is_room(folder.to_owned(), agreed.clone()));
            }
            saved => saved?,
        }
        parse(&agreed)
    };
    stored.await.with_context(|| format!("cannot use the webhook secret in {}", path.display()))
}

fn save(folder: &Path, secret: &str) -> Result<()> {
    let path = folder.join(FILE);
    data_dir::prepare(folder)?;
    data_dir::create_once(&path, &format!("{secret}\n"))?;
    ensure!(read(&path)? == secret, NOT_SHARED);
    Ok(())
}

async fn save_when_there_is_room(folder: PathBuf, secret: String) {
    let pauses = ConstantBuilder::new().with_delay(CHECK_FOR_ROOM_EVERY).without_max_times();
    let saved = (async || save(&folder, &secret)).retry(pauses).when(data_dir::is_full);
    if let Err(error) = saved.await {
        tracing::error!("cannot save the webhook secret in {}: {error:#}", folder.display());
    }
}

pub fn generate() -> String {
    let mut key = [0; 32];
    getrandom::fill(&mut key).expect("the system has a source of randomness");
    format!("{PREFIX}{}", BASE64_STANDARD.encode(key))
}

fn read(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path)?;
    parse(&text).map(|_| trim(&text).to_owned())
}

fn trim(secret: &str) -> &str {
    secret.trim_start_matches('\u{feff}').trim()
}

/// Its error never quotes the secret.
fn parse(secret: &str) -> Result<Webhook> {
    let secret = trim(secret);
    let key = BASE64_STANDARD.decode(secret.strip_prefix(PREFIX).unwrap_or(secret));
    Ok(Webhook::from_bytes(key.ok().filter(|key| key.len() >= 24).context(FORMAT)?)?)
}
