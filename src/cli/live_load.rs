use super::{Outcome, process};
use crate::app::live::child;

pub async fn run() -> anyhow::Result<Outcome> {
    let print = |update| drop(process::print(serde_json::json!(update)));
    process::unless_interrupted(child::run(print)).await?;
    Ok(Outcome::Success)
}
