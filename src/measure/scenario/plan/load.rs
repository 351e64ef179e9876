//! From a `[[load]]` table to what the driver runs.

use std::time::Duration;

use http::HeaderValue;
use http::header::CONTENT_TYPE;

use crate::measure::scenario::ScenarioFile;
use crate::measure::scenario::document::Document;
use crate::measure::scenario::file::{LoadTable, Table};
use crate::measure::scenario::variables::fill;
use starvelab_load::{
    By, CALLBACK, Load, MAX_DURATION, MAX_RATE, RequestTemplate, Schedule, Stage,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);

/// The key at fault, and what is wrong with it.
type Mistake = (&'static str, String);

pub fn resolve_all(
    document: &Document,
    file: &ScenarioFile,
    variant: &str,
) -> anyhow::Result<Vec<Load>> {
    let locate = |index: usize, (key, message): Mistake| {
        document.error(
            &["load", &index.to_string(), key],
            format!("in the variant `{variant}`, {message}"),
        )
    };
    let loads = file.load.iter().enumerate();
    loads
        .map(|(index, load)| resolve(load, &file.vars).map_err(|mistake| locate(index, mistake)))
        .collect()
}

fn resolve(load: &LoadTable, vars: &Table) -> Result<Load, Mistake> {
    let timeout = load.timeout.unwrap_or(DEFAULT_TIMEOUT);
    if timeout.is_zero() || timeout > MAX_TIMEOUT {
        return Err(("timeout", "`timeout` must be above zero and up to 1h".into()));
    }
    let mut vars = vars.clone();
    if let Some(follow) = &load.follow {
        if follow.within.is_zero() || follow.within > MAX_TIMEOUT {
            return Err(("follow", "`within` must be above zero and up to 1h".into()));
        }
        if follow.by == By::Callback {
            if !load.body.as_ref().is_some_and(|body| body.contains(CALLBACK)) {
                return Err((
                    "follow",
                    format!("to get callbacks, the `body` must pass on {CALLBACK}"),
                ));
            }
            // Left as it is, for the run to fill in once its receiver has a port.
            vars.insert("callback".into(), CALLBACK.into());
        }
    }
    Ok(Load {
        name: load.name.clone(),
        request: request(load, &vars)?,
        schedule: schedule(load)?,
        timeout,
        retry: load.retry,
        follow: load.follow.clone(),
    })
}

fn request(load: &LoadTable, vars: &Table) -> Result<RequestTemplate, Mistake> {
    let fill = |key, text| fill(text, vars).map_err(|error| (key, error.to_string()));
    let path = fill("url", &load.url)?;
    if !path.starts_with('/') {
        return Err((
            "url",
            "`url` must be a path, starting with `/`; name the server with --target".into(),
        ));
    }
    let body = fill("body", load.body.as_deref().unwrap_or_default())?;
    let values =
        load.headers.values().map(|value| fill("headers", value)).collect::<Result<Vec<_>, _>>()?;
    let headers =
        load.headers.keys().zip(&values).map(|(name, value)| (name.as_str(), value.as_str()));
    let method = load.method.as_deref().unwrap_or(if load.body.is_some() { "POST" } else { "GET" });

    let mut request = RequestTemplate::new(method, &path, headers, body.into())
        .map_err(|error| ("name", error.to_string()))?;
    if load.body.is_some() {
        request.headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
    }
    Ok(request)
}

fn schedule(load: &LoadTable) -> Result<Schedule, Mistake> {
    let (stages, rate_key, duration_key) = match (load.rate, load.duration, &load.stages) {
        (Some(rate), Some(duration), None) => (vec![Stage { rate, duration }], "rate", "duration"),
        (None, None, Some(stages)) => (stages.clone(), "stages", "stages"),
        _ => {
            return Err(("name", "a load needs either `rate` and `duration`, or `stages`".into()));
        }
    };
    let pause = Stage { rate: 0.0, duration: load.start };
    let schedule = Schedule([pause].into_iter().chain(stages).collect());

    if !schedule.0.iter().all(|stage| (0.0..=MAX_RATE).contains(&stage.rate)) {
        return Err((rate_key, format!("a rate may be from 0 to {MAX_RATE} arrivals a second")));
    }
    if schedule.0.iter().any(|stage| stage.duration > MAX_DURATION)
        || schedule.duration() > MAX_DURATION
    {
        return Err((duration_key, "a load may last up to 24h".into()));
    }
    if schedule.total() == 0 {
        return Err((
            if load.duration == Some(Duration::ZERO) { duration_key } else { rate_key },
            "this load would send nothing: its rate or its duration is 0".into(),
        ));
    }
    Ok(schedule)
}
