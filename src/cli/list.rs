use console::style;

use super::{Outcome, process};
use crate::app::Config;
use crate::measure::scenario::bundled;

pub fn run() -> anyhow::Result<Outcome> {
    let scenarios = bundled::all(&Config::parser())?;
    let width = scenarios.iter().map(|scenario| scenario.name.len()).max().unwrap_or(0);
    for scenario in scenarios {
        process::print(format_args!("{:width$}  {}", style(scenario.name).bold(), scenario.title))?;
    }
    Ok(Outcome::Success)
}
