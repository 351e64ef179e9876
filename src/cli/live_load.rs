use super::{Outcome, process};
use crate::app::live::child;

pub async fn run() -> anyhow::Result<Outcome> {
    let tell = |update| drop(process::print(serde_json::json!(update)));
    child::run(tell).await?;
    Ok(Outcome::Success)
}
