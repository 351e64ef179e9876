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
        let text = text.to_string_lossy();
        let has_scheme = text
            .split_once("://")
            .is_some_and(|(scheme, _)| !scheme.contains('/'));
        let parsed = Url::parse(&if has_scheme {
            text.into()
        } else {
            format!("http://{text}")
        });
        let reason = match parsed {
            Ok(url) if ["http", "https"].contains(&url.scheme()) => return Ok(url),
            Ok(_) => "it must start with http:// or https://".into(),
            Err(error) => error.to_string(),
        };
        let flag = flag.map(ToString::to_string).unwrap_or_default();
        Err(command.clone().error(
            ErrorKind::ValueValidation,
            format!("'{flag}' is not a usable URL: {reason}"),
        ))
    }
}
