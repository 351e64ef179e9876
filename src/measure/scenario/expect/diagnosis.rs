//! What a scenario expects of the probe's findings.

use std::fmt;

use anyhow::{bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use starvelab_probe::{Finding, Kind};

use starvelab_common::spelling::suggestion;

/// Not a kind: that nothing starved or got stuck.
const NONE: &str = "none";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WantedFinding {
    kind: String,
    route: Option<String>,
    /// The end of the file's path.
    file: Option<String>,
}

impl WantedFinding {
    pub fn parse(value: &Value) -> anyhow::Result<Self> {
        let wanted = match value {
            Value::String(kind) => Self { kind: kind.clone(), route: None, file: None },
            Value::Object(_) => Self::deserialize(value)?,
            _ => bail!("expected a kind of finding, or a table of `kind`, `route` and `file`"),
        };
        let kinds = || Kind::ALL.map(Kind::as_str).into_iter().chain([NONE]);
        let kind = &wanted.kind;
        ensure!(
            kinds().any(|known| known == kind),
            "there is no finding `{kind}`{}",
            suggestion(kind, kinds())
        );
        ensure!(
            kind != NONE || (wanted.route.is_none() && wanted.file.is_none()),
            "`none` takes no route or file"
        );
        Ok(wanted)
    }

    pub fn holds_for(&self, findings: &[Finding]) -> bool {
        if self.kind == NONE {
            // A lack of CPU may be the machine's doing, and not the server's.
            return findings
                .iter()
                .all(|found| matches!(found.kind, Kind::CpuSaturated | Kind::CpuThrottled));
        }
        findings.iter().any(|found| {
            let in_file =
                |end: &String| found.file.as_ref().is_some_and(|file| file.ends_with(end));
            found.kind.as_str() == self.kind
                && (self.route.is_none() || self.route == found.route)
                && self.file.as_ref().is_none_or(in_file)
        })
    }
}

impl fmt::Display for WantedFinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        self.route.iter().try_for_each(|route| write!(f, " on {route}"))?;
        self.file.iter().try_for_each(|file| write!(f, " in {file}"))
    }
}

pub fn describe(findings: &[Finding]) -> String {
    let describe = |found: &Finding| {
        WantedFinding {
            kind: found.kind.to_string(),
            route: found.route.clone(),
            file: found.location(),
        }
        .to_string()
    };
    if findings.is_empty() {
        NONE.into()
    } else {
        findings.iter().map(describe).collect::<Vec<_>>().join(", ")
    }
}
