//! The request, described with curl's flags. No error here repeats a value, which may be a secret.

use std::path::PathBuf;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::HeaderValue;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use crate::measure::input;
use starvelab_load::RequestTemplate;

const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "The request, as in curl")]
pub struct CurlFlags {
    /// Method [default: GET, or POST with --data]
    #[arg(short = 'X', long = "request", visible_alias = "method", value_name = "METHOD")]
    method: Option<String>,

    /// 'Name: value', or @FILE with one on each line. A bystander on the same origin gets them too
    #[arg(short = 'H', long = "header", value_name = "HEADER")]
    headers: Vec<String>,

    /// Body, or @FILE to send a file as it is
    #[arg(short, long, visible_aliases = ["data-binary", "body"], value_name = "DATA", allow_hyphen_values = true)]
    data: Option<String>,

    /// Trust the certificate authorities in this PEM file, and no others
    #[arg(long, value_name = "FILE")]
    pub cacert: Option<PathBuf>,

    /// Accept any TLS certificate
    #[arg(short = 'k', long, conflicts_with = "cacert")]
    pub insecure: bool,
}

impl CurlFlags {
    /// The requests for the route and for the bystander, which is always a GET.
    pub fn requests(&self, route: &Url, bystander: &Url) -> anyhow::Result<[RequestTemplate; 2]> {
        let mut text = String::new();
        for header in &self.headers {
            let lines =
                String::from_utf8(inline_or_file(header)?).context("headers must be UTF-8")?;
            text += lines.trim_start_matches('\u{feff}');
            text.push('\n');
        }
        let headers = text.lines().filter(|line| !line.trim().is_empty()).map(split_header);
        let headers = headers.collect::<anyhow::Result<Vec<_>>>()?;

        let default_method = if self.data.is_some() { "POST" } else { "GET" };
        let body = self.data.as_deref().map(inline_or_file).transpose()?.unwrap_or_default();
        let method = self.method.as_deref().unwrap_or(default_method);
        let mut for_route = request(method, route, &headers, body.into())?;
        if self.data.is_some() {
            let form = HeaderValue::from_static("application/x-www-form-urlencoded");
            for_route.headers.entry(CONTENT_TYPE).or_insert(form);
        }

        // Credentials are for one origin, and what describes the body is for the route alone.
        let mut shared = if route.origin() == bystander.origin() { headers } else { Vec::new() };
        shared.retain(|(name, _)| !name.to_ascii_lowercase().starts_with("content-"));
        Ok([for_route, request("GET", bystander, &shared, Bytes::new())?])
    }
}

fn split_header(line: &str) -> anyhow::Result<(&str, &str)> {
    line.split_once(':')
        .map(|(name, value)| (name.trim(), value.trim()))
        .filter(|(name, _)| http::HeaderName::try_from(*name).is_ok())
        .context("each header must have the form 'Name: value'")
}

fn request(
    method: &str,
    url: &Url,
    headers: &[(&str, &str)],
    body: Bytes,
) -> anyhow::Result<RequestTemplate> {
    let path = &url[Position::BeforePath..Position::AfterQuery];
    let mut request = RequestTemplate::new(method, path, headers.iter().copied(), body)?;
    if !url.username().is_empty() || url.password().is_some() {
        let credentials = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let encoded = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&credentials)));
        request.headers.entry(AUTHORIZATION).or_insert(format!("Basic {encoded}").parse()?);
    }
    Ok(request)
}

fn inline_or_file(argument: &str) -> anyhow::Result<Vec<u8>> {
    match argument.strip_prefix('@') {
        None => Ok(argument.into()),
        Some("-") => input::read("/dev/stdin".as_ref(), MAX_FILE_BYTES),
        Some(path) => input::read(path.as_ref(), MAX_FILE_BYTES),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requests(
        flags: CurlFlags,
        route: &str,
        bystander: &str,
    ) -> anyhow::Result<[RequestTemplate; 2]> {
        flags.requests(&route.parse().unwrap(), &bystander.parse().unwrap())
    }

    fn with_header(header: &str) -> CurlFlags {
        CurlFlags { headers: vec![header.into()], ..CurlFlags::default() }
    }

    #[test]
    fn data_means_a_form_post_and_the_bystander_stays_a_get() {
        let flags = CurlFlags { data: Some("a=1".into()), ..CurlFlags::default() };
        let [route, bystander] = requests(flags, "http://me:p%40ss@a/x?q=1", "http://a/").unwrap();
        assert_eq!((route.method.as_str(), &route.body[..]), ("POST", &b"a=1"[..]));
        assert_eq!(route.uri, "/x?q=1");
        assert_eq!(route.headers[CONTENT_TYPE], "application/x-www-form-urlencoded");
        assert_eq!(route.headers[AUTHORIZATION], "Basic bWU6cEBzcw==");
        assert_eq!((bystander.method.as_str(), bystander.body.len()), ("GET", 0));
    }

    #[test]
    fn headers_reach_the_bystander_only_on_the_same_origin() {
        for (url, shared) in [("http://a/health", true), ("http://a:81/health", false)] {
            let [_, bystander] = requests(with_header("Key: secret"), "http://a/x", url).unwrap();
            assert_eq!(bystander.headers.contains_key("key"), shared);
        }
    }

    #[test]
    fn a_header_file_may_be_saved_on_windows() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "\u{feff}A: 1\r\n\r\nB: x:y\r\n").unwrap();
        let flags = with_header(&format!("@{}", file.path().display()));
        let [route, _] = requests(flags, "http://a/x", "http://a/").unwrap();
        assert_eq!([&route.headers["a"], &route.headers["b"]], ["1", "x:y"]);
    }

    #[test]
    fn a_bad_header_is_not_repeated() {
        for header in ["Bearer secret", "Authorization Bearer secret:1"] {
            let error = requests(with_header(header), "http://a/x", "http://a/").unwrap_err();
            assert!(!format!("{error:#}").contains("secret"));
        }
    }
}
