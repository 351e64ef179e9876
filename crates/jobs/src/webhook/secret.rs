//! The key that signs webhooks.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use standardwebhooks::Webhook;

use crate::data_dir;
use crate::store::Store;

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
    data_dir::prepare(folder)?;
    let path = folder.join("webhook-secret");
    let stored = async {
        let own = path.exists().then(|| read(&path)).transpose()?;
        let agreed = store.agree_on_secret(own.unwrap_or_else(generate)).await?;
        data_dir::create_once(&path, &format!("{agreed}\n"))?;
        ensure!(read(&path)? == agreed, NOT_SHARED);
        parse(&agreed)
    };
    stored.await.with_context(|| format!("cannot use the webhook secret in {}", path.display()))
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
