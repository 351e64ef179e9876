//! `{name}` and `${NAME}` in a load's url, headers and body.

use std::sync::LazyLock;

use anyhow::{Context, bail};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use uuid::Uuid;

use super::file::Table;
use starvelab_common::spelling::suggestion;

const MAX_FILLED_BYTES: usize = 1024 * 1024;

/// `{run}`, for keys that a server must not know from an earlier run.
static RUN: LazyLock<String> = LazyLock::new(|| Uuid::new_v4().simple().to_string());

const RESERVED_IN_URLS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// How a secret is written so that the server reads it back unchanged.
#[derive(Clone, Copy)]
pub enum Syntax {
    Url,
    Json,
    Plain,
}

/// Gives the value of an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Debug, Default)]
pub struct Filled {
    pub text: String,
    /// The same, with each `${NAME}` left in place of its value.
    pub shown: String,
    /// The environment variables that went in.
    pub secrets: Vec<String>,
}

/// Fills in each `{name}` and `${NAME}`. `{n}` is left for the driver, and other braces, as in JSON,
/// are text. So is a `$` before one of `vars`, as in a price.
pub fn fill(
    template: &str,
    syntax: Syntax,
    vars: &Table,
    environment: Environment,
) -> anyhow::Result<Filled> {
    let mut filled = Filled::default();
    let mut pieces = template.split('{');
    let mut before = pieces.next().unwrap_or_default();
    filled.push(before);
    for piece in pieces {
        match piece.split_once('}').filter(|(name, _)| is_name(name) && *name != "n") {
            None => filled.push(&format!("{{{piece}")),
            Some((name, rest)) => {
                match vars.get(name) {
                    Some(value) => filled.push(&text(value)),
                    None if name == "run" => filled.push(&RUN),
                    None if before.ends_with('$') => {
                        filled.push_secret(name, syntax, environment)?
                    }
                    None if vars.is_empty() => {
                        bail!("the variable `{name}` is not set; add `vars.{name} = \"…\"`")
                    }
                    None => {
                        bail!("the variable `{name}` is not set{}", suggestion(name, vars.keys()))
                    }
                }
                filled.push(rest);
            }
        }
        if filled.text.len() > MAX_FILLED_BYTES {
            bail!("with its variables filled in, this is larger than {MAX_FILLED_BYTES} bytes");
        }
        before = piece;
    }
    Ok(filled)
}

impl Filled {
    fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.shown.push_str(text);
    }

    /// Takes the place of the `$` that was pushed last.
    fn push_secret(
        &mut self,
        name: &str,
        syntax: Syntax,
        environment: Environment,
    ) -> anyhow::Result<()> {
        let value = environment(name).filter(|value| !value.is_empty()).with_context(|| {
            format!("the environment variable `{name}` is not set, or is empty; export it first")
        })?;
        self.text.pop();
        self.text += &match syntax {
            Syntax::Url => utf8_percent_encode(&value, RESERVED_IN_URLS).to_string(),
            Syntax::Json if ends_inside_a_string(&self.text) => {
                let quoted = Value::from(value).to_string();
                quoted[1..quoted.len() - 1].to_owned()
            }
            Syntax::Json | Syntax::Plain => value,
        };
        self.shown += &format!("{{{name}}}");
        self.secrets.push(name.into());
        Ok(())
    }
}

fn ends_inside_a_string(json: &str) -> bool {
    json.replace(r"\\", "").replace(r#"\""#, "").matches('"').count() % 2 == 1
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

    fn with_key(template: &str, syntax: Syntax) -> anyhow::Result<Filled> {
        let vars = Table::from_iter([("price".into(), 5.into())]);
        fill(template, syntax, &vars, &|name| (name == "KEY").then(|| r#"a/"b"&#"#.into()))
    }

    #[test]
    fn a_secret_is_escaped_for_its_place_and_never_shown() {
        let filled = with_key("/${KEY}?p=${price}", Syntax::Url).unwrap();
        assert_eq!([filled.text, filled.shown], ["/a%2F%22b%22%26%23?p=$5", "/${KEY}?p=$5"]);
        let json = with_key(r#"{"\"k": "${KEY}"}"#, Syntax::Json).unwrap().text;
        assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["\"k"], r#"a/"b"&#"#);
        assert_eq!(with_key("${KEY}", Syntax::Json).unwrap().text, r#"a/"b"&#"#);
        let missing = with_key("${OTHER}", Syntax::Plain).unwrap_err().to_string();
        assert!(missing.contains("environment variable `OTHER` is not set"), "{missing}");
    }

    #[test]
    fn json_braces_and_the_arrival_number_stay() {
        let vars = Table::from_iter([("steps".into(), 3.into())]);
        let filled =
            fill(r#"{"a": {"steps": {steps}}, "b": {}, "n": {n}}"#, Syntax::Json, &vars, &|_| None)
                .unwrap()
                .text;
        assert_eq!(filled, r#"{"a": {"steps": 3}, "b": {}, "n": {n}}"#);
    }

    proptest! {
        #![proptest_config(starvelab_common::seeded())]

        #[test]
        fn a_value_goes_in_as_it_is(before in "[{}\" 0-9é]*", value in ".*", after in "[{}\" 0-9]*") {
            let before = before.replace('é', " é");
            let vars = Table::from_iter([("v".into(), value.clone().into())]);
            let filled = fill(&format!("{before}{{v}}{after}"), Syntax::Url, &vars, &|_| None).unwrap().text;
            prop_assert_eq!(filled, format!("{before}{value}{after}"));
        }
    }
}
