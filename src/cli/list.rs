use console::style;

use super::{Outcome, process};
use crate::scenario::bundled;

pub fn run() -> anyhow::Result<Outcome> {
    let scenarios = bundled::all()?;
    let width = scenarios.iter().map(|scenario| scenario.name.len()).max().unwrap_or(0);
    for scenario in scenarios {
        process::print(format_args!("{:width$}  {}", style(scenario.name).bold(), scenario.title))?;
    }
    Ok(Outcome::Held)
}
