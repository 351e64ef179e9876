//! The key that signs webhooks.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use standardwebhooks::Webhook;

use crate::jobs::data_dir;

const PREFIX: &str = "whsec_";
const FORMAT: &str = "expected whsec_ and at least 24 random bytes in base64, \
                      as from: echo whsec_$(openssl rand -base64 32)";

/// The `given` secret, or else the one in the data folder, which is made on first use.
pub fn load(given: Option<&str>, folder: &Path) -> Result<Webhook> {
    if let Some(secret) = given {
        return parse(secret).context("--webhook-secret is not valid");
    }
    data_dir::prepare(folder)?;
    let path = folder.join("webhook-secret");
    let stored = || {
        data_dir::create_once(&path, &format!("{}\n", generate()))?;
        parse(&fs::read_to_string(&path)?)
    };
    stored().with_context(|| format!("cannot use the webhook secret in {}", path.display()))
}

pub fn generate() -> String {
    let mut key = [0; 32];
    getrandom::fill(&mut key).expect("the system has a source of randomness");
    format!("{PREFIX}{}", BASE64_STANDARD.encode(key))
}

/// Its error never quotes the secret.
fn parse(secret: &str) -> Result<Webhook> {
    let secret = secret.trim_start_matches('\u{feff}').trim();
    let key = BASE64_STANDARD.decode(secret.strip_prefix(PREFIX).unwrap_or(secret));
    Ok(Webhook::from_bytes(
        key.ok().filter(|key| key.len() >= 24).context(FORMAT)?,
    )?)
}
