//! From a `[[load]]` table to what the driver runs.

use std::time::Duration;

use starvelab_load::{By, CALLBACK, Load, MAX_BACKOFF, MAX_DURATION, MAX_RATE, Schedule, Stage};

use super::request::{self, Mistake, Secrets, at};
use crate::measure::scenario::document::Document;
use crate::measure::scenario::file::{LoadTable, ScenarioFile, Table};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);

pub fn resolve_all(
    document: &Document,
    file: &ScenarioFile,
    variant: &str,
) -> anyhow::Result<Vec<(Load, Secrets)>> {
    let locate = |index: usize, Mistake { keys, message }| {
        let index = index.to_string();
        let keys: Vec<_> =
            ["load", &index].into_iter().chain(keys.iter().map(String::as_str)).collect();
        match variant {
            "default" => document.error(&keys, message),
            _ => document.error(&keys, format!("in the variant `{variant}`, {message}")),
        }
    };
    let loads = file.load.iter().enumerate();
    loads
        .map(|(index, load)| resolve(load, &file.vars).map_err(|mistake| locate(index, mistake)))
        .collect()
}

fn resolve(load: &LoadTable, vars: &Table) -> Result<(Load, Secrets), Mistake> {
    let timeout = load.timeout.unwrap_or(DEFAULT_TIMEOUT);
    if timeout.is_zero() || timeout > MAX_TIMEOUT {
        return Err(at("timeout", "`timeout` must be above zero and up to 1h"));
    }
    let mut vars = vars.clone();
    if let Some(follow) = &load.follow {
        if follow.within.is_zero() || follow.within > MAX_TIMEOUT {
            return Err(at("follow", "`within` must be above zero and up to 1h"));
        }
        if follow.by == By::Callback {
            if !load.body.as_ref().is_some_and(|body| body.contains(CALLBACK)) {
                return Err(at(
                    "follow",
                    format!("to get callbacks, the `body` must pass on {CALLBACK}"),
                ));
            }
            // Left as it is, for the run to fill in once its receiver has a port.
            vars.insert("callback".into(), CALLBACK.into());
        }
    }
    if load.retry.is_some_and(|retry| retry.backoff > MAX_BACKOFF) {
        let keys = vec!["retry".into(), "backoff".into()];
        return Err(Mistake { keys, message: format!("`backoff` may be up to {MAX_BACKOFF:?}") });
    }
    let (request, secrets) = request::resolve(load, &vars)?;
    let load = Load {
        name: load.name.clone(),
        request,
        schedule: schedule(load)?,
        timeout,
        retry: load.retry,
        follow: load.follow.clone(),
    };
    Ok((load, secrets))
}

fn schedule(load: &LoadTable) -> Result<Schedule, Mistake> {
    let (stages, rate_key, duration_key) = match (load.rate, load.duration, &load.stages) {
        (Some(rate), Some(duration), None) => (vec![Stage { rate, duration }], "rate", "duration"),
        (None, None, Some(stages)) => (stages.clone(), "stages", "stages"),
        _ => {
            return Err(at("name", "a load needs either `rate` and `duration`, or `stages`"));
        }
    };
    let pause = Stage { rate: 0.0, duration: load.start };
    let schedule = Schedule([pause].into_iter().chain(stages).collect());

    if !schedule.0.iter().all(|stage| (0.0..=MAX_RATE).contains(&stage.rate)) {
        return Err(at(rate_key, format!("a rate may be from 0 to {MAX_RATE} arrivals a second")));
    }
    if schedule.0.iter().any(|stage| stage.duration > MAX_DURATION)
        || schedule.duration() > MAX_DURATION
    {
        return Err(at(duration_key, "a load may last up to 24h"));
    }
    if schedule.total() == 0 {
        return Err(at(
            if load.duration == Some(Duration::ZERO) { duration_key } else { rate_key },
            "this load would send nothing: its rate or its duration is 0",
        ));
    }
    Ok(schedule)
}
