//! A check's findings in words, and as fields of its result.

use serde::Serialize;
use starvelab_probe::Finding;

use super::Check;
use super::reading::Rest;
use super::search::{Search, Step};
use super::verdict::{Cause, Stop, Verdict};
use crate::measure::report::{ScenarioResult, VariantResult};
use starvelab_common::figures::{number, round};

#[derive(Serialize)]
struct Fields<'a> {
    #[serde(flatten)]
    verdict: Option<Verdict>,
    stopped_by: Stop,
    must_hold: Option<f64>,
    route_at_rest_ms: f64,
    bystander_at_rest_ms: f64,
    diagnosis: Option<Vec<Finding>>,
    steps: &'a [Step],
}

fn ms(seconds: f64) -> String {
    format!("{} ms", number(1000.0 * seconds))
}

pub fn rest(rest: Rest) -> String {
    format!("  {:>16}  route {}, bystander {}", "at rest", ms(rest.route), ms(rest.bystander))
}

pub fn step(step: &Step, variant: &VariantResult) -> String {
    let median =
        |load: usize| variant.loads[load].stats.p50_ms.map_or("n/a".into(), |p50| ms(p50 / 1000.0));
    let remark = match step {
        Step { valid: false, .. } => ": not counted, the driver fell behind",
        _ if step.reading.bystander_hurt => ": the bystander is hurt",
        _ if step.reading.route_slow => ": the route is not keeping up",
        _ => "",
    };
    format!("  {:>16}  route {}, bystander {}{remark}", variant.name, median(0), median(1))
}

pub fn conclude(
    check: &Check,
    search: &Search,
    stop: Stop,
    result: &mut ScenarioResult,
) -> serde_json::Result<()> {
    let (verdict, passed) = (search.verdict(stop), search.passed(stop));
    let route = format!("{} {}", check.route.request.method, check.route.request.uri.path());
    result.title = format!("Does {route} starve {}?", check.bystander.request.uri.path());
    result.valid = passed.is_some();
    result.passed = passed == Some(true);

    let rate = number(search.top_rate);
    let verdict = verdict.filter(|_| result.valid);
    let (sentences, first) = match verdict {
        Some(verdict) => (&mut result.conclusions, sentence(&route, search.rest, verdict)),
        None if search.is_gate => (
            &mut result.errors,
            format!("It is not known whether {route} holds {rate} requests/s."),
        ),
        None => (&mut result.errors, format!("There is no verdict on {route}.")),
    };
    sentences.push(first);
    sentences.extend(why_stopped(search, stop));
    if let Some(step) = search.unconfirmed().next().filter(|_| result.passed) {
        result.conclusions.push(format!(
            "At {} requests/s the bystander was hurt once, and not when that was tried again: a noisy moment, or a pool that has since grown.",
            number(step.plan.rate)
        ));
    }
    if search.is_gate && result.valid {
        let outcome = if result.passed { "passed" } else { "failed" };
        result.conclusions.push(format!("--must-hold {rate}: {outcome}."));
    }

    let fields = Fields {
        verdict,
        stopped_by: stop,
        must_hold: search.is_gate.then_some(search.top_rate),
        route_at_rest_ms: round(1000.0 * search.rest.route),
        bystander_at_rest_ms: round(1000.0 * search.rest.bystander),
        diagnosis: keep_latest_diagnosis(&mut result.variants),
        steps: &search.steps,
    };
    result.own_fields = serde_json::from_value(serde_json::to_value(fields)?)?;
    Ok(())
}

/// Every step finds the same fault, and a report should name it once.
fn keep_latest_diagnosis(variants: &mut [VariantResult]) -> Option<Vec<Finding>> {
    let mut with_findings = variants
        .iter_mut()
        .rev()
        .filter(|variant| variant.diagnosis.as_ref().is_some_and(|found| !found.is_empty()));
    let latest = with_findings.next().and_then(|variant| variant.diagnosis.clone());
    with_findings.for_each(|variant| variant.diagnosis = None);
    latest.or_else(|| variants.last()?.diagnosis.clone())
}

fn sentence(route: &str, rest: Rest, verdict: Verdict) -> String {
    match verdict {
        Verdict::Starves { from_rate, pool_size, cause, cpu_percent } => {
            let pool = match pool_size {
                Some(1) => format!(
                    " At {} each, that is one request at a time: a single thread, an event loop or a lock.",
                    ms(rest.route)
                ),
                Some(size) => format!(
                    " At {} each, that implies a pool of about {size} threads.",
                    ms(rest.route)
                ),
                None => String::new(),
            };
            let cpu = number(cpu_percent.unwrap_or_default());
            let cause = match cause {
                Cause::Starvation => format!(
                    "The server used {cpu}% of one core, so its threads are waiting and not working: this is starvation, which more CPU will not fix."
                ),
                Cause::Overload => format!(
                    "The server used {cpu}% of one core, so its threads are working and not waiting: this is plain overload, by a route that needs the CPU."
                ),
                Cause::Unknown => {
                    "Without --pid, this cannot tell starvation from plain overload.".into()
                }
            };
            format!(
                "{route} starves its neighbours from about {} requests/s.{pool} {cause}",
                number(from_rate)
            )
        }
        Verdict::Isolated { up_to_rate, capacity } => {
            let serves = capacity.map_or("It does not keep up".into(), |served| {
                format!(
                    "It serves about {} requests/s and queues or fails the rest",
                    number(served)
                )
            });
            format!(
                "{route} is slow but isolated. {serves}, yet the bystander was unharmed up to {} requests/s.",
                number(up_to_rate)
            )
        }
        Verdict::Held { up_to_rate } => format!(
            "{route} held up to {} requests/s, and so did the bystander. That is about {} requests in progress at once; a larger pool was not filled.",
            number(up_to_rate),
            number((up_to_rate * rest.route).ceil())
        ),
    }
}

fn why_stopped(search: &Search, stop: Stop) -> Option<String> {
    let last = search.steps.last();
    let rate = number(last.map_or(0.0, |step| step.plan.rate));
    Some(match stop {
        Stop::Confirmed if last.is_some_and(|step| !step.recovered) => {
            "The bystander had not recovered when the check ended: the server is still working \
             off its queue, or is stuck."
                .into()
        }
        Stop::Confirmed | Stop::TopRate | Stop::Backlog => return None,
        // Only the control step was left out.
        Stop::Time if search.passed(stop) == Some(false) => return None,
        Stop::Time if last.is_some_and(|step| step.valid && step.reading.bystander_hurt) => {
            format!(
                "At {rate} requests/s the bystander was hurt, but no time was left to confirm it. \
                 Raise --max-time."
            )
        }
        Stop::Time => "The next step would not have fitted in. Raise --max-time to go on.".into(),
        Stop::PoolGrew => {
            "It held on the second try, after its pool had grown. The next rise in load will \
             stall it again."
                .into()
        }
        Stop::Server => format!(
            "At {rate} requests/s the bystander is hurt even when the load goes to its own URL, \
             so that is a limit of the server or the machine, and not of this route."
        ),
        Stop::Driver => format!(
            "The driver could not send {rate} requests/s on time: this machine is short of CPU, \
             ports or file descriptors."
        ),
    })
}
