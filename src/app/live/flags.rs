//! The flags that a lab runs with, by name, to compare them with those that a scenario asks for.

use std::collections::BTreeMap;

use clap::ArgMatches;

use crate::app::Config;

/// Each flag's values, from the command line, the environment or its default.
#[derive(Clone, PartialEq)]
pub struct Flags(BTreeMap<String, Vec<String>>);

impl Flags {
    pub fn new(serve: &ArgMatches) -> Self {
        let values = |id| serve.get_raw(id).into_iter().flatten();
        let command = Config::parser();
        let flags = command.get_arguments().filter_map(|flag| {
            let values = values(flag.get_id().as_str()).map(|text| text.to_string_lossy().into());
            Some((format!("--{}", flag.get_long()?), values.collect()))
        });
        Self(flags.collect())
    }

    /// Those of a lab that is started with `arguments` and nothing else.
    pub fn of(arguments: &[String]) -> Result<Self, clap::Error> {
        Ok(Self::new(&Config::parser().try_get_matches_from(arguments)?))
    }

    /// The values of a flag such as `--workers`.
    pub fn get(&self, name: &str) -> &[String] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}
