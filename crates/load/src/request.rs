//! The request that each arrival sends.

use anyhow::{Context, ensure};
use bytes::Bytes;
use http::header::{CONNECTION, CONTENT_LENGTH, EXPECT, HOST, TRANSFER_ENCODING, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Uri};
use url::{Position, Url};

const NUMBER: &str = "{n}";

/// A request as it goes on the wire.
pub struct Request {
    pub method: Method,
    /// It asks the server to close the connection afterwards.
    pub closes: bool,
    pub head_only: bool,
    pub bytes: Vec<u8>,
}

/// `{n}` in the path, a header or the body stands for the arrival's number.
#[derive(Clone, Debug)]
pub struct RequestTemplate {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    is_numbered: bool,
    /// Added to each arrival's number, so that a load repeats none of an earlier one.
    pub numbers_used: u64,
    /// The client hangs up once the reply's headers have come, since its body may never end.
    pub head_only: bool,
}

impl RequestTemplate {
    /// Errors name a header, and never repeat its value, which may be a secret.
    pub fn new<'a>(
        method: &str,
        path_and_query: &str,
        headers: impl IntoIterator<Item = (&'a str, &'a str)>,
        body: Bytes,
    ) -> anyhow::Result<Self> {
        let method = Method::from_bytes(method.to_ascii_uppercase().as_bytes())
            .with_context(|| format!("`{method}` is not an HTTP method"))?;
        let encoded = Url::parse(&format!("http://host{path_and_query}")).context("bad path")?;
        let uri = encoded[Position::BeforePath..Position::AfterQuery].replace("%7Bn%7D", NUMBER);
        let mut parsed = HeaderMap::new();
        for (name, value) in headers {
            let bad = || format!("the header `{name}` has a character that HTTP does not allow");
            parsed.append(
                HeaderName::try_from(name).with_context(bad)?,
                HeaderValue::try_from(value).with_context(bad)?,
            );
        }
        ensure!(parsed.get_all(HOST).iter().count() < 2, "a request can have only one `Host`");
        let agent = HeaderValue::from_static(concat!("starvelab/", env!("CARGO_PKG_VERSION")));
        parsed.entry(USER_AGENT).or_insert(agent);

        let texts = parsed.values().map(HeaderValue::as_bytes).chain([uri.as_bytes(), &body]);
        let is_numbered = texts.flat_map(str::from_utf8).any(|text| text.contains(NUMBER));
        let uri = uri.parse().context("bad path")?;
        Ok(Self {
            method,
            uri,
            headers: parsed,
            body,
            is_numbered,
            numbers_used: 0,
            head_only: false,
        })
    }

    /// Sets `Host`, unless the user has.
    pub fn address_to(&mut self, authority: &str) {
        let host = HeaderValue::try_from(authority).expect("a URL's host and port are ASCII");
        self.headers.entry(HOST).or_insert(host);
    }

    /// Whether each arrival's request differs from the last.
    pub fn is_numbered(&self) -> bool {
        self.is_numbered
    }

    pub fn build(&self, number: u64) -> Request {
        let number = self.numbers_used + number;
        let fill = |bytes: Bytes| match str::from_utf8(&bytes) {
            Ok(text) if self.is_numbered => text.replace(NUMBER, &number.to_string()).into(),
            _ => bytes,
        };
        let body = fill(self.body.clone());
        let closes = |value: &HeaderValue| value.as_bytes().eq_ignore_ascii_case(b"close");
        Request {
            method: self.method.clone(),
            closes: self.headers.get_all(CONNECTION).iter().any(closes),
            head_only: self.head_only,
            bytes: [fill(self.head(body.len()).into()), body].concat(),
        }
    }

    fn head(&self, body_length: usize) -> Vec<u8> {
        let mut head = format!("{} {} HTTP/1.1\r\n", self.method, self.uri).into_bytes();
        let mut add = |name: &HeaderName, value: &[u8]| {
            for part in [name.as_str().as_bytes(), b": ", value, b"\r\n"] {
                head.extend_from_slice(part);
            }
        };
        // The body goes in one piece, whatever the user's headers say.
        let framing = [CONTENT_LENGTH, TRANSFER_ENCODING, EXPECT];
        for (name, value) in self.headers.iter().filter(|(name, _)| !framing.contains(name)) {
            add(name, value.as_bytes());
        }
        if body_length > 0 || [Method::POST, Method::PUT, Method::PATCH].contains(&self.method) {
            add(&CONTENT_LENGTH, body_length.to_string().as_bytes());
        }
        head.extend_from_slice(b"\r\n");
        head
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(method: &str, path: &str, header: (&str, &str), body: &'static str) -> String {
        let mut template = RequestTemplate::new(method, path, [header], body.into()).unwrap();
        template.headers.remove(USER_AGENT);
        String::from_utf8(template.build(1234).bytes).unwrap()
    }

    #[test]
    fn each_arrival_gets_its_number_and_the_path_is_encoded() {
        assert_eq!(
            sent("post", "/a b/{n}?q=é{n}", ("Key", "k-{n}"), r#"{"n":{n}}"#),
            "POST /a%20b/1234?q=%C3%A91234 HTTP/1.1\r\n\
             key: k-1234\r\ncontent-length: 10\r\n\r\n{\"n\":1234}"
        );
    }

    #[test]
    fn a_request_states_the_true_length_of_its_body() {
        let sent = |method, body| sent(method, "/", ("Content-Length", "99"), body);
        assert_eq!(sent("GET", ""), "GET / HTTP/1.1\r\n\r\n");
        assert_eq!(sent("POST", ""), "POST / HTTP/1.1\r\ncontent-length: 0\r\n\r\n");
        assert_eq!(sent("PURGE", "hi"), "PURGE / HTTP/1.1\r\ncontent-length: 2\r\n\r\nhi");
    }

    #[test]
    fn a_second_host_is_refused() {
        let two = RequestTemplate::new("GET", "/", [("Host", "a"), ("host", "b")], Bytes::new());
        assert!(two.unwrap_err().to_string().contains("only one `Host`"));
    }

    #[test]
    fn a_header_cannot_smuggle_in_another() {
        let error = RequestTemplate::new("GET", "/", [("Key", "secret\r\nOther: 1")], Bytes::new());
        let message = format!("{:#}", error.unwrap_err());
        assert!(message.contains("`Key`") && !message.contains("secret"), "{message}");
    }
}
