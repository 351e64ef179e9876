//! The request that each arrival sends.

use anyhow::Context;
use bytes::Bytes;
use http::header::{HOST, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Uri};
use url::{Position, Url};

const NUMBER: &str = "{n}";

/// `{n}` in the path, a header or the body stands for the arrival's number.
#[derive(Clone, Debug)]
pub struct RequestTemplate {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    is_numbered: bool,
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
        let uri = uri.parse().context("bad path")?;
        let mut parsed = HeaderMap::new();
        for (name, value) in headers {
            let bad = || format!("the header `{name}` has a character that HTTP does not allow");
            parsed.append(
                HeaderName::try_from(name).with_context(bad)?,
                HeaderValue::try_from(value).with_context(bad)?,
            );
        }
        let agent = HeaderValue::from_static(concat!("starvelab/", env!("CARGO_PKG_VERSION")));
        parsed.entry(USER_AGENT).or_insert(agent);

        let texts =
            parsed.values().map(HeaderValue::as_bytes).chain([path_and_query.as_bytes(), &body]);
        let is_numbered = texts.flat_map(str::from_utf8).any(|text| text.contains(NUMBER));
        Ok(Self { method, uri, headers: parsed, body, is_numbered })
    }

    /// Sets `Host`, unless the user has.
    pub fn address_to(&mut self, authority: &str) {
        let host = HeaderValue::try_from(authority).expect("a URL's host and port are ASCII");
        self.headers.entry(HOST).or_insert(host);
    }

    pub fn build(&self, number: u64) -> Request<Bytes> {
        let mut request = Request::new(self.body.clone());
        *request.method_mut() = self.method.clone();
        *request.uri_mut() = self.uri.clone();
        *request.headers_mut() = self.headers.clone();
        if self.is_numbered {
            const STILL_VALID: &str = "digits are allowed wherever `{n}` is";
            let fill = |text: &str| text.replace(NUMBER, &number.to_string());
            *request.uri_mut() = fill(&self.uri.to_string()).parse().expect(STILL_VALID);
            for value in request.headers_mut().values_mut() {
                *value =
                    fill(&String::from_utf8_lossy(value.as_bytes())).parse().expect(STILL_VALID);
            }
            if let Ok(text) = str::from_utf8(&self.body) {
                *request.body_mut() = fill(text).into();
            }
        }
        request
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn each_arrival_gets_its_number_and_the_path_is_encoded() {
        let template = RequestTemplate::new(
            "post",
            "/a b/{n}?q=é{n}",
            [("Key", "k-{n}")],
            r#"{"n":{n}}"#.into(),
        );
        let request = template.unwrap().build(7);
        assert_eq!(request.method(), "POST");
        assert_eq!(request.uri(), "/a%20b/7?q=%C3%A97");
        assert_eq!(request.headers()["key"], "k-7");
        assert_eq!(request.into_body(), r#"{"n":7}"#);
    }

    #[test]
    fn a_header_cannot_smuggle_in_another() {
        let error = RequestTemplate::new("GET", "/", [("Key", "secret\r\nOther: 1")], Bytes::new());
        let message = format!("{:#}", error.unwrap_err());
        assert!(message.contains("`Key`") && !message.contains("secret"), "{message}");
    }
}
