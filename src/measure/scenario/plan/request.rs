//! From a `[[load]]` table to the request that it sends.

use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, Method};
use starvelab_load::RequestTemplate;

use crate::measure::scenario::file::{LoadTable, Table};
use crate::measure::scenario::variables::{Syntax, fill};

pub struct Mistake {
    /// They lead from the load's table to the key at fault.
    pub keys: Vec<String>,
    pub message: String,
}

pub fn at(key: &str, message: impl ToString) -> Mistake {
    Mistake { keys: vec![key.into()], message: message.to_string() }
}

/// What a request takes from the environment.
pub struct Secrets {
    pub names: Vec<String>,
    /// The method and path with `${NAME}` left in, if the URL has a secret.
    pub shown_request: Option<String>,
}

pub fn resolve(load: &LoadTable, vars: &Table) -> Result<(RequestTemplate, Secrets), Mistake> {
    let fill = |text, syntax| fill(text, syntax, vars, &|name| std::env::var(name).ok());
    let url = fill(&load.url, Syntax::Url).map_err(|error| at("url", error))?;
    if !url.text.starts_with('/') {
        return Err(at(
            "url",
            "`url` must be a path, starting with `/`; name the server with --target",
        ));
    }
    let method = load.method.as_deref().unwrap_or(if load.body.is_some() { "POST" } else { "GET" });
    if Method::try_from(method).is_err() {
        return Err(at("method", format!("`{method}` is not an HTTP method")));
    }

    let (mut headers, mut names) = (Vec::new(), url.secrets.clone());
    let mut body_syntax = Syntax::Json;
    for (name, value) in &load.headers {
        let mistake = |message| Mistake { keys: vec!["headers".into(), name.clone()], message };
        // A whole `Name: value` may have been pasted as the name, so that is not quoted either.
        let header = HeaderName::try_from(name).map_err(|_| {
            mistake("this header's name has a character that HTTP does not allow".into())
        })?;
        let value = fill(value, Syntax::Plain).map_err(|error| mistake(error.to_string()))?;
        if HeaderValue::try_from(&value.text).is_err() {
            return Err(mistake(format!(
                "the value of the header `{name}` has a line break, or another character that HTTP does not allow"
            )));
        }
        if header == CONTENT_TYPE {
            body_syntax = syntax_of(&value.text);
        }
        names.extend(value.secrets);
        headers.push((name.as_str(), value.text));
    }
    let body = fill(load.body.as_deref().unwrap_or_default(), body_syntax)
        .map_err(|error| at("body", error))?;
    names.extend(body.secrets);

    let headers = headers.iter().map(|(name, value)| (*name, value.as_str()));
    let mut request = RequestTemplate::new(method, &url.text, headers, body.text.into())
        .map_err(|error| at("name", error))?;
    if load.body.is_some() {
        request.headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
    }
    let path = url.shown.split(['?', '#']).next().unwrap_or_default();
    let shown_request = (!url.secrets.is_empty()).then(|| format!("{} {path}", request.method));
    Ok((request, Secrets { names, shown_request }))
}

fn syntax_of(content_type: &str) -> Syntax {
    match content_type.to_ascii_lowercase() {
        json if json.contains("json") => Syntax::Json,
        form if form.contains("urlencoded") => Syntax::Url,
        _ => Syntax::Plain,
    }
}
