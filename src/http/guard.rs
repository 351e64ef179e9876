//! Who may use the control port, and which web pages may use the server.

use std::net::SocketAddr;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, AUTHORIZATION, COOKIE, HOST, ORIGIN, SET_COOKIE, VARY,
};
use http::uri::Authority;
use http::{HeaderMap, HeaderName, Method, StatusCode};
use starvelab_probe::HostHeader;
use subtle::ConstantTimeEq;

use super::Problem;

const COOKIE_PREFIX: &str = "starvelab_token=";
static FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");

#[derive(Clone)]
pub enum Access {
    /// Only this machine can connect, so only a browser's requests need a second look.
    Loopback,
    Token(String),
}

impl Access {
    pub fn new(control: SocketAddr, token: Option<String>) -> Self {
        if control.ip().is_loopback() {
            return Self::Loopback;
        }
        Self::Token(token.unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string()))
    }

    pub fn token(&self) -> Option<&str> {
        match self {
            Self::Loopback => None,
            Self::Token(token) => Some(token),
        }
    }

    fn admit(&self, request: &Request) -> Result<(), Problem> {
        let headers = request.headers();
        check_origin(headers, None)?;
        let host = HostHeader::of(headers.get(HOST).map(|host| host.as_bytes()));
        match self {
            Self::Loopback if host == HostHeader::Loopback => Ok(()),
            Self::Loopback => Err(forbidden(headers, HOST, "localhost or a loopback address")),
            Self::Token(_) if is_public(request) => Ok(()),
            Self::Token(token) if presents(request, token) => Ok(()),
            Self::Token(_) => Err(Problem::new(
                StatusCode::UNAUTHORIZED,
                "this route needs the token that `serve` printed: \
                 open that URL, or send `Authorization: Bearer TOKEN`",
            )),
        }
    }
}

pub async fn control(
    State(access): State<Access>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    // HTTP/2 has the host in the URI.
    if let Some(Ok(host)) = request.uri().authority().map(|host| host.as_str().try_into()) {
        request.headers_mut().entry(HOST).or_insert(host);
    }
    access.admit(&request)?;
    // A page opened by its printed URL goes on to make requests of its own.
    let cookie = access.token().filter(|token| presents(&request, token)).map(|token| {
        [(SET_COOKIE, format!("{COOKIE_PREFIX}{token}; Path=/; HttpOnly; SameSite=Strict"))]
    });
    Ok((cookie, next.run(request).await).into_response())
}

/// Lets the pages on the control port call the server, and refuses any other site.
pub async fn server(
    State(control_port): State<u16>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    check_origin(request.headers(), Some(control_port))?;
    let origin =
        request.headers().get(ORIGIN).map(|origin| [(ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone())]);
    let cors = [
        (ACCESS_CONTROL_ALLOW_METHODS, "*"),
        (ACCESS_CONTROL_ALLOW_HEADERS, "*"),
        (ACCESS_CONTROL_EXPOSE_HEADERS, "*"),
        (VARY, "origin"),
    ];
    let response = match *request.method() {
        Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        _ => next.run(request).await,
    };
    Ok((origin, cors, response).into_response())
}

pub fn is_from_a_browser(headers: &HeaderMap) -> bool {
    headers.contains_key(ORIGIN) || headers.contains_key(&FETCH_SITE)
}

pub fn host(headers: &HeaderMap) -> Option<Authority> {
    Authority::try_from(headers.get(HOST)?.as_bytes()).ok()
}

/// Accepts a request that no other website made: its `Origin`, if it has one, is the server's own
/// or the same host on `sibling_port`.
fn check_origin(headers: &HeaderMap, sibling_port: Option<u16>) -> Result<(), Problem> {
    let Some(origin) = headers.get(ORIGIN) else {
        // An image or a script is fetched without one. So is a link, which the user chose to open.
        let is_embedded = headers.get(&FETCH_SITE).is_some_and(|site| site != "same-origin")
            && headers.get("sec-fetch-dest").is_some_and(|kind| kind != "document");
        return match is_embedded {
            true => Err(forbidden(headers, FETCH_SITE.clone(), "the lab's own pages")),
            false => Ok(()),
        };
    };
    let page = http::Uri::try_from(origin.as_bytes()).ok().filter(|uri| uri.scheme().is_some());
    if let Some(page) = page.as_ref().and_then(http::Uri::authority)
        && let Some(server) = host(headers)
        && page.host().eq_ignore_ascii_case(server.host())
        && [server.port_u16(), sibling_port.or(server.port_u16())].contains(&page.port_u16())
    {
        return Ok(());
    }
    Err(forbidden(headers, ORIGIN, "the lab's own pages"))
}

/// Prometheus has no token, and the sink checks each delivery's signature instead.
fn is_public(request: &Request) -> bool {
    matches!(
        (request.method(), request.uri().path()),
        (_, "/metrics") | (&Method::POST, "/webhook-sink")
    )
}

fn presents(request: &Request, token: &str) -> bool {
    let values =
        |name| request.headers().get_all(name).iter().filter_map(|value| value.to_str().ok());
    let query = request.uri().query().unwrap_or_default();
    let in_query = query.split('&').filter_map(|pair| pair.strip_prefix("token="));
    let in_header = values(AUTHORIZATION).filter_map(|value| {
        value
            .split_once(' ')
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| token)
    });
    let in_cookie = values(COOKIE)
        .flat_map(|cookies| cookies.split(';'))
        .filter_map(|cookie| cookie.trim().strip_prefix(COOKIE_PREFIX));
    in_query
        .chain(in_header)
        .chain(in_cookie)
        .any(|given| given.as_bytes().ct_eq(token.as_bytes()).into())
}

fn forbidden(headers: &HeaderMap, name: HeaderName, allowed: &str) -> Problem {
    let value = headers.get(&name).map(|value| String::from_utf8_lossy(value.as_bytes()));
    Problem::invalid(name, value.unwrap_or_default(), allowed).with_status(StatusCode::FORBIDDEN)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(access: &Access, line: &str, headers: &[(&str, &str)]) -> u16 {
        let (method, uri) = line.split_once(' ').unwrap();
        let mut request = Request::builder().method(method).uri(uri);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let refusal = access.admit(&request.body(Default::default()).unwrap()).err();
        refusal.map_or(200, |problem| problem.into_response().status().as_u16())
    }

    #[test]
    fn on_loopback_only_its_own_names_and_pages_get_in() {
        let reset = |headers: &[(&str, &str)]| status(&Access::Loopback, "POST /reset", headers);
        for host in ["127.0.0.1:9464", "LOCALHOST:9464", "[::1]:9464"] {
            assert_eq!(reset(&[("host", host)]), 200);
            assert_eq!(reset(&[("host", host), ("origin", &format!("http://{host}"))]), 200);
        }
        for host in ["site.example:9464", "localhost.site.example", "127.0.0.1.site.example"] {
            assert_eq!(reset(&[("host", host)]), 403, "{host}");
        }
        for origin in
            ["http://site.example:9464", "http://localhost:3000", "http://localhost", "null"]
        {
            assert_eq!(reset(&[("host", "localhost:9464"), ("origin", origin)]), 403, "{origin}");
        }
    }

    #[test]
    fn elsewhere_all_but_metrics_and_deliveries_need_the_token() {
        let access = Access::new("0.0.0.0:9464".parse().unwrap(), Some("opensesame".into()));
        assert_eq!(status(&access, "GET /metrics", &[("host", "lab:9464")]), 200);
        assert_eq!(status(&access, "POST /webhook-sink", &[]), 200);
        for line in ["GET /", "GET /webhook-sink", "POST /reset", "GET /diagnosis?token=opensesam"]
        {
            assert_eq!(status(&access, line, &[("host", "localhost:9464")]), 401, "{line}");
        }
        assert_eq!(status(&access, "GET /?token=opensesame", &[]), 200);
        assert_eq!(status(&access, "GET /", &[("authorization", "Bearer opensesame")]), 200);
        assert_eq!(status(&access, "GET /", &[("cookie", "a=b; starvelab_token=opensesame")]), 200);
    }
}
