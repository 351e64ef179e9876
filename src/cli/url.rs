//! URLs on the command line.

use std::ffi::OsStr;

use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use clap::{Arg, Command, Error};
use url::Url;

/// As in curl, `http://` may be left out. An error does not repeat the URL, which may hold a secret.
#[derive(Clone)]
pub struct HttpUrl;

impl TypedValueParser for HttpUrl {
    type Value = Url;

    fn parse_ref(&self, command: &Command, flag: Option<&Arg>, text: &OsStr) -> Result<Url, Error> {
        parse(&text.to_string_lossy()).map_err(|reason| {
            let flag = flag.map(ToString::to_string).unwrap_or_default();
            command.clone().error(
                ErrorKind::ValueValidation,
                format!("'{flag}' is not a usable URL: {reason}"),
            )
        })
    }
}

pub fn parse(text: &str) -> Result<Url, String> {
    // A browser's "Copy as cURL" escapes what curl would take for a range.
    let text = &["[", "]", "{", "}"]
        .iter()
        .fold(text.to_owned(), |text, bracket| text.replace(&format!("\\{bracket}"), bracket));
    let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains('/'));
    match Url::parse(&if has_scheme { text.into() } else { format!("http://{text}") }) {
        Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(url),
        Ok(_) => Err("it must start with http:// or https://".into()),
        Err(error) => Err(error.to_string()),
    }
}
