//! The request, described with curl's flags. No error here repeats a value, which may be a secret.

#![allow(clippy::disallowed_methods, reason = "read before any load starts")]

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::HeaderName;
use percent_encoding::percent_decode_str;
use starvelab_load::RequestTemplate;
use url::{Position, Url};

use super::trust::Trust;
use crate::measure::input;

const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;
pub const FORM: &str = "application/x-www-form-urlencoded";

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "The request, as in curl")]
pub struct CurlFlags {
    /// Method [default: GET, or POST with --data]
    #[arg(short = 'X', long = "request", visible_alias = "method", value_name = "METHOD")]
    method: Option<String>,

    /// 'Name: value', or @FILE with one on each line. 'Name;' sends it empty, and 'Name:' leaves it
    /// out. A bystander on the same origin gets them too
    #[arg(short = 'H', long = "header", value_name = "HEADER")]
    headers: Vec<String>,

    /// Body, or @FILE to send a file as it is. Several are joined with `&`
    #[arg(short, long, visible_aliases = ["data-binary", "body"], value_name = "DATA", allow_hyphen_values = true)]
    data: Vec<String>,

    /// Body, even if it starts with @
    #[arg(long, value_name = "DATA", allow_hyphen_values = true)]
    data_raw: Vec<String>,

    /// Cookies, as 'name=value; other=value'
    #[arg(short = 'b', long, value_name = "COOKIES")]
    cookie: Vec<String>,

    /// For basic authentication
    #[arg(short, long, value_name = "USER:PASSWORD")]
    user: Option<String>,

    /// Ask for a compressed reply
    #[arg(long)]
    compressed: bool,

    #[command(flatten)]
    pub trust: Trust,

    // Copied commands have these, and they change nothing here.
    #[arg(short, long, hide = true)]
    globoff: bool,
    #[arg(short = 'L', long, hide = true)]
    location: bool,
    #[arg(short, long, hide = true)]
    silent: bool,
}

/// With no value, it is left out, also where it would be sent by default.
type Header = (HeaderName, Option<String>);

impl CurlFlags {
    /// The requests for the route and for the bystander, which is always a GET.
    pub fn requests(&self, route: &Url, bystander: &Url) -> anyhow::Result<[RequestTemplate; 2]> {
        let mut headers = self.given_headers()?;
        // Credentials are for one origin, and what describes the body is for the route alone.
        let mut shared =
            if route.origin() == bystander.origin() { headers.clone() } else { Vec::new() };
        shared.retain(|(name, _)| !name.as_str().starts_with("content-"));

        let raw = self.data_raw.iter().map(|text| Ok(text.clone().into_bytes()));
        let parts = self.data.iter().map(|data| inline_or_file(data)).chain(raw);
        let parts = parts.collect::<anyhow::Result<Vec<_>>>()?;
        if !parts.is_empty() {
            add_default(&mut headers, "content-type", FORM.into());
        }
        let method =
            self.method.as_deref().unwrap_or(if parts.is_empty() { "GET" } else { "POST" });
        Ok([
            request(method, route, headers, parts.join(&b'&').into())?,
            request("GET", bystander, shared, Bytes::new())?,
        ])
    }

    /// These flags again, with a placeholder for each value that may be a secret.
    pub fn without_secrets(&self) -> Vec<String> {
        let header = |text: &String| match text.split_once(':') {
            Some((name, value)) if !text.starts_with('@') && !value.trim().is_empty() => {
                format!("{name}: <VALUE>")
            }
            _ => text.clone(),
        };
        let data =
            |text: &String| if text.starts_with('@') { text.clone() } else { "<BODY>".into() };
        let with_values = (self.method.iter().map(|method| ("-X", method.clone())))
            .chain(self.headers.iter().map(|text| ("-H", header(text))))
            .chain(self.data.iter().map(|text| ("--data-binary", data(text))))
            .chain(self.data_raw.iter().map(|_| ("--data-raw", "<BODY>".into())))
            .chain(self.cookie.iter().map(|_| ("-b", "<COOKIES>".into())))
            .chain(self.user.iter().map(|_| ("-u", "<USER:PASSWORD>".into())))
            .chain(self.trust.cacert.iter().map(|path| ("--cacert", path.display().to_string())));
        let switches =
            [self.compressed.then_some("--compressed"), self.trust.insecure.then_some("-k")];
        let switches = switches.into_iter().flatten().map(String::from);
        with_values.flat_map(|(flag, value)| [flag.into(), value]).chain(switches).collect()
    }

    fn given_headers(&self) -> anyhow::Result<Vec<Header>> {
        let mut headers = Vec::new();
        for argument in &self.headers {
            let text = String::from_utf8(inline_or_file(argument)?)
                .ok()
                .context("headers must be UTF-8")?;
            for line in
                text.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim().is_empty())
            {
                headers.push(
                    parse_header(line.trim())
                        .context("each header must have the form 'Name: value'")?,
                );
            }
        }
        ensure!(
            self.cookie.iter().all(|cookies| cookies.contains('=')),
            "-b takes cookies as 'name=value', and not a file of them"
        );
        if !self.cookie.is_empty() {
            add_default(&mut headers, "cookie", self.cookie.join("; "));
        }
        if let Some(user) = &self.user {
            ensure!(
                user.contains(':'),
                "-u takes USER:PASSWORD, and does not ask for the password"
            );
            add_default(&mut headers, "authorization", basic(user.as_bytes()));
        }
        if self.compressed {
            add_default(&mut headers, "accept-encoding", "deflate, gzip, br, zstd".into());
        }
        Ok(headers)
    }
}

fn parse_header(line: &str) -> Option<Header> {
    let (name, value) = match line.split_once(':') {
        Some((name, value)) => (name, Some(value.trim()).filter(|value| !value.is_empty())),
        None => (line.strip_suffix(';')?, Some("")),
    };
    Some((name.trim().parse().ok()?, value.map(String::from)))
}

fn add_default(headers: &mut Vec<Header>, name: &'static str, value: String) {
    if headers.iter().all(|(given, _)| given != name) {
        headers.push((HeaderName::from_static(name), Some(value)));
    }
}

fn basic(credentials: &[u8]) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(credentials))
}

fn request(
    method: &str,
    url: &Url,
    mut headers: Vec<Header>,
    body: Bytes,
) -> anyhow::Result<RequestTemplate> {
    if !url.username().is_empty() || url.password().is_some() {
        let credentials = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        add_default(
            &mut headers,
            "authorization",
            basic(&Vec::from_iter(percent_decode_str(&credentials))),
        );
    }
    add_default(&mut headers, "accept", "*/*".into());
    let sent =
        || headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_deref()?)));
    let mut request = RequestTemplate::new(
        method,
        &url[Position::BeforePath..Position::AfterQuery],
        sent(),
        body,
    )?;
    for (name, _) in headers.iter().filter(|(name, _)| sent().all(|(kept, _)| name != kept)) {
        request.headers.remove(name);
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
        let flags = CurlFlags { data: vec!["a=1".into()], ..CurlFlags::default() };
        let [route, bystander] = requests(flags, "http://me:p%40ss@a/x?q=1", "http://a/").unwrap();
        assert_eq!((route.method.as_str(), &route.body[..]), ("POST", &b"a=1"[..]));
        assert_eq!(route.uri, "/x?q=1");
        assert_eq!(route.headers["content-type"], "application/x-www-form-urlencoded");
        assert_eq!(route.headers["authorization"], "Basic bWU6cEBzcw==");
        assert_eq!((bystander.method.as_str(), bystander.body.len()), ("GET", 0));
    }

    fn copied(command: &str) -> CurlFlags {
        use clap::{Args, FromArgMatches};
        let parser = CurlFlags::augment_args(clap::Command::new("curl"));
        CurlFlags::from_arg_matches(&parser.get_matches_from(shlex::split(command).unwrap()))
            .unwrap()
    }

    const COPIED: &str = "curl -H 'Key: s3cret' -H 'Empty;' -H 'User-Agent:' -b a=s3cret -b b=2 -u me:s3cret \
        --compressed -d x=s3cret -d y=2 --data-raw @s3cret";

    #[test]
    fn a_copied_command_sends_what_curl_sends() {
        let [route, _] = requests(copied(COPIED), "http://a/x", "http://a/").unwrap();
        let sent = String::from_utf8(route.build(1).bytes).unwrap();
        let mut lines: Vec<_> = sent.lines().collect();
        lines.sort_unstable();
        assert_eq!(
            lines,
            [
                "",
                "POST /x HTTP/1.1",
                "accept-encoding: deflate, gzip, br, zstd",
                "accept: */*",
                "authorization: Basic bWU6czNjcmV0",
                "content-length: 20",
                "content-type: application/x-www-form-urlencoded",
                "cookie: a=s3cret; b=2",
                "empty: ",
                "key: s3cret",
                "x=s3cret&y=2&@s3cret",
            ]
        );
    }

    #[test]
    fn the_flags_to_repeat_it_are_all_there_and_hold_no_secret() {
        let again = copied(COPIED).without_secrets();
        assert_eq!(again.len(), shlex::split(COPIED).unwrap().len() - 1);
        assert!(
            again.contains(&"Key: <VALUE>".into()) && !again.concat().contains("s3cret"),
            "{again:?}"
        );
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
