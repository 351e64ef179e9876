//! Where a webhook may go.
//!
//! A server that calls any URL it is given lets clients reach its own network (SSRF). So only
//! the lab's own sink and the origins that the operator named are called.

use std::net::SocketAddr;

use url::{Origin, Url};

use crate::model::Callback;

pub const SINK_PATH: &str = "/webhook-sink";

pub struct CallbackPolicy {
    sink: Url,
    allowed: Vec<Origin>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("to call this origin, start the server with --allow-callback {0}")]
pub struct NotAllowed(String);

impl CallbackPolicy {
    /// `control` is where this machine reaches the control server, which has the sink.
    pub fn new(control: SocketAddr, allowed: Vec<Origin>) -> Result<Self, url::ParseError> {
        Ok(Self { sink: format!("http://{control}{SINK_PATH}").parse()?, allowed })
    }

    pub fn admit(&self, url: Url) -> Result<Callback, NotAllowed> {
        let callback = if self.is_sink(&url) { Callback::Sink } else { Callback::Url(url) };
        self.resolve(&callback)?;
        Ok(callback)
    }

    /// Checked again at each delivery, so that taking an origin off the list stops calls to it.
    pub fn resolve<'a>(&'a self, callback: &'a Callback) -> Result<&'a Url, NotAllowed> {
        match callback {
            Callback::Sink => Ok(&self.sink),
            Callback::Url(url) if self.allowed.contains(&url.origin()) => Ok(url),
            Callback::Url(url) => Err(NotAllowed(url.origin().ascii_serialization())),
        }
    }

    pub fn allows_https(&self) -> bool {
        let is_https =
            |origin: &Origin| matches!(origin, Origin::Tuple(scheme, ..) if scheme == "https");
        self.allowed.iter().any(is_https)
    }

    fn is_sink(&self, url: &Url) -> bool {
        let mut by_name = self.sink.clone();
        by_name.set_host(Some("localhost")).expect("a host name");
        *url == self.sink || *url == by_name
    }
}

/// Reads an `http` or `https` URL.
pub fn parse_http_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Reads a value of `--allow-callback`.
pub fn parse_origin(text: &str) -> Result<Origin, String> {
    let url = parse_http_url(text).ok_or("expected an origin such as http://127.0.0.1:3000")?;
    let origin = url.origin().ascii_serialization();
    if url.as_str() != format!("{origin}/") {
        return Err(format!("every URL of an origin is allowed, so give just {origin}"));
    }
    Ok(url.origin())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admit(control: &str, url: &str) -> Result<Callback, NotAllowed> {
        let allowed = vec![parse_origin("HTTPS://Hooks.example").unwrap()];
        CallbackPolicy::new(control.parse().unwrap(), allowed).unwrap().admit(url.parse().unwrap())
    }

    #[test]
    fn only_a_named_origin_is_admitted() {
        assert!(admit("127.0.0.1:9464", "https://hooks.example:443/a?b").is_ok());
        for url in [
            "http://hooks.example/",
            "https://hooks.example:8443/",
            "https://hooks.example.other.example/",
            "https://hooks.example@other.example/",
            "http://127.0.0.1:9464/reset",
            "http://127.0.0.1:9465/webhook-sink",
        ] {
            assert!(admit("127.0.0.1:9464", url).is_err(), "{url}");
        }
    }

    #[test]
    fn the_sink_is_found_on_any_control_address() {
        for (control, url) in [
            ("127.0.0.1:9464", "http://localhost:9464/webhook-sink"),
            ("[::1]:9464", "http://[::1]:9464/webhook-sink"),
            ("192.0.2.7:9464", "http://192.0.2.7:9464/webhook-sink"),
        ] {
            assert_eq!(admit(control, url), Ok(Callback::Sink), "{control}");
        }
    }

    #[test]
    fn an_origin_has_a_scheme_and_no_path() {
        for text in ["localhost:3000", "ftp://hooks.example", "http://hooks.example/only", "*"] {
            assert!(parse_origin(text).is_err(), "{text}");
        }
    }
}
