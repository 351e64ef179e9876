//! The TOML parser's messages in plain words, and without the values that they quote.

use starvelab_common::spelling::suggestion;

/// The keys that are lists of tables.
pub const LISTS: [&str; 3] = ["load", "event", "variant"];

pub fn needs_double_brackets(list: &str) -> String {
    format!("write `[[{list}]]`, with double brackets, above each {list}")
}

/// For a file that is not TOML. `line` is the one at fault.
pub fn of_syntax(message: &str, line: &str) -> String {
    if let Some(list) = LISTS.iter().find(|list| line.trim().starts_with(&format!("[{list}]"))) {
        return needs_double_brackets(list);
    }
    if line.contains(['“', '”', '„', '‘', '’']) {
        return format!(
            "{message}. This line has smart quotes, which TOML does not take: use \" or '"
        );
    }
    if line.contains('\u{a0}') {
        return format!(
            "{message}. This line has a no-break space, which TOML does not take for a space"
        );
    }
    message.into()
}

/// For TOML that is not a scenario.
pub fn of_content(message: &str) -> String {
    // serde words it as "unknown field `a`, expected one of `b`, `c`".
    let mut quoted = message.split('`').skip(1).step_by(2);
    match (message.split(" `").next(), quoted.next()) {
        (Some("unknown field"), Some(key)) => {
            format!("unknown key `{key}`{}", suggestion(key, quoted))
        }
        (Some("unknown variant"), Some(word)) => {
            format!("unknown value `{word}`{}", suggestion(word, quoted))
        }
        (Some("missing field"), Some(key)) => format!("the key `{key}` is missing"),
        // As in `invalid type: string "Bearer …", expected a map`.
        _ => match message.rsplit_once(", expected ").map(|(_, expected)| expected) {
            Some("a duration") => "expected a duration with its unit, such as \"8s\"".into(),
            Some("f64") => "expected a number, without quotes".into(),
            Some("a string") => "expected text, in quotes".into(),
            Some("a map") => "expected a table, such as { name = \"value\" }".into(),
            Some(expected) => format!("expected {expected}"),
            None => message.into(),
        },
    }
}
