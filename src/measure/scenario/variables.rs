//! `{name}` in a load's url, headers and body.

use std::sync::LazyLock;

use anyhow::bail;
use serde_json::Value;
use uuid::Uuid;

use super::file::Table;
use starvelab_common::spelling::suggestion;

const MAX_FILLED_BYTES: usize = 1024 * 1024;

/// `{run}`, for keys that a server must not know from an earlier run.
static RUN: LazyLock<String> = LazyLock::new(|| Uuid::new_v4().simple().to_string());

/// Fills in each `{name}`. `{n}` is left for the driver, and other braces, as in JSON, are text.
pub fn fill(template: &str, vars: &Table) -> anyhow::Result<String> {
    let mut pieces = template.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').filter(|(name, _)| is_name(name) && *name != "n") {
            None => filled.extend(["{", piece]),
            Some((name, rest)) => match vars.get(name) {
                Some(value) => filled.extend([&text(value), rest]),
                None if name == "run" => filled.extend([&RUN, rest]),
                None if vars.is_empty() => {
                    bail!("the variable `{name}` is not set; add `vars.{name} = \"…\"`")
                }
                None => bail!("the variable `{name}` is not set{}", suggestion(name, vars.keys())),
            },
        }
        if filled.len() > MAX_FILLED_BYTES {
            bail!("with its variables filled in, this is larger than {MAX_FILLED_BYTES} bytes");
        }
    }
    Ok(filled)
}

/// A value as the user would type it, without quotes.
pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn is_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic)
        && word.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn json_braces_and_the_arrival_number_stay() {
        let vars = Table::from_iter([("steps".into(), 3.into())]);
        let filled = fill(r#"{"a": {"steps": {steps}}, "b": {}, "n": {n}}"#, &vars).unwrap();
        assert_eq!(filled, r#"{"a": {"steps": 3}, "b": {}, "n": {n}}"#);
    }

    proptest! {
        #![proptest_config(starvelab_common::seeded())]

        #[test]
        fn a_value_goes_in_as_it_is(before in "[{}\" 0-9é]*", value in ".*", after in "[{}\" 0-9]*") {
            let before = before.replace('é', " é");
            let vars = Table::from_iter([("v".into(), value.clone().into())]);
            let filled = fill(&format!("{before}{{v}}{after}"), &vars).unwrap();
            prop_assert_eq!(filled, format!("{before}{value}{after}"));
        }
    }
}
