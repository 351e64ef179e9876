//! The one thing to do next, for a run in which something failed.

use starvelab_probe::Kind;

use super::backend::{Role, role};
use super::{failures, retries, threads};
use crate::measure::report::result::{ScenarioResult, VariantResult};

type Rule = fn(&VariantResult) -> Option<String>;

/// The first that applies to any variant is taken.
const RULES: [Rule; 7] =
    [server_down, storm, slow_backend, starvation, lack_of_cpu, stuck, other_failures];

pub fn what_to_do(result: &ScenarioResult) -> Option<String> {
    // An error has its own advice, and a lesson that went as written is its own.
    let went_as_written = result.passed && result.expectations().next().is_some();
    if !result.valid || (went_as_written && !result.lesson.is_empty()) {
        return None;
    }
    let missed =
        |variant: &VariantResult| variant.expectations.iter().any(|one| one.held != Some(true));
    let is_at_fault = |variant: &&VariantResult| match result.passed {
        true => variant.loads.iter().any(|load| load.stats.failed > 0),
        false => missed(variant),
    };
    let at_fault = || result.variants.iter().filter(is_at_fault);
    RULES.iter().find_map(|rule| at_fault().find_map(rule)).or_else(|| {
        (!result.passed).then(|| {
            "Open the report to see when the figure moved. If the machine was busy, run it again on a quiet one.".into()
        })
    })
}

fn server_down(variant: &VariantResult) -> Option<String> {
    failures::server_was_down(variant)
        .map(|_| "Read the server's log for why it stopped, and then run this again.".into())
}

fn storm(variant: &VariantResult) -> Option<String> {
    retries::is_a_storm(variant).then(|| {
        "Give the clients a retry budget, or have the server refuse what it cannot answer in time.".into()
    })
}

fn slow_backend(variant: &VariantResult) -> Option<String> {
    (role(variant) == Some(Role::Cause)).then(|| {
        "Find out why the backend's queries take so long. More threads in the server will not help.".into()
    })
}

fn starvation(variant: &VariantResult) -> Option<String> {
    // Without a core, even code that is quick enough holds its thread for long.
    if threads::waited_for_a_core(variant).is_some() {
        return None;
    }
    let found = variant.findings().iter().find(|found| found.kind.is_starvation())?;
    let place = found.location().map(|place| format!(" at {place}")).unwrap_or_default();
    Some(format!("Change the code that holds the threads{place}, as the finding advises."))
}

fn lack_of_cpu(variant: &VariantResult) -> Option<String> {
    threads::lacked_cpu(variant)
        .then(|| "Give the server more CPU, or less load. More threads will not help.".into())
}

fn stuck(variant: &VariantResult) -> Option<String> {
    let found = variant.findings().iter().find(|found| found.kind == Kind::RequestsStuck)?;
    Some(format!("Look at what the handler of {} awaits.", found.route.as_ref()?))
}

fn other_failures(variant: &VariantResult) -> Option<String> {
    let causes = variant.loads.iter().flat_map(|load| &load.stats.failures);
    let (cause, _) = causes.max_by_key(|(_, count)| **count)?;
    Some(match (cause.as_str(), cause.strip_prefix("http_")) {
        ("timeout", _) if variant.diagnosis.is_none() => {
            "The server's workers were not watched, so the cause is unknown. For a Tokio server, add --pid or --probe; for a server in any language, run `starvelab check` with --pid.".into()
        }
        ("timeout", _) => {
            "No worker was found held. Look at what the route calls, and at any proxy in front of it.".into()
        }
        (_, Some(status @ ("408" | "429" | "503" | "504"))) => {
            format!("Find the limit or deadline that answers {status}, and see whether this load should reach it.")
        }
        (_, Some(status)) if status.starts_with('4') => {
            format!("Check the load's url, method, headers and body: the server rejects them with {status}.")
        }
        _ => "Read the server's log for why these requests failed.".into(),
    })
}
