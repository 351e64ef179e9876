//! Plain sentences, each made only of what the run measured.

use super::VariantResult;
use starvelab_common::figures::{list, number, with_unit};
use starvelab_load::LoadResult;

/// Below this, the machine was plainly not short of CPU.
const IDLE_CPU_PERCENT: f64 = 25.0;
/// A backend counts as steady while its slowest moment is within this of its fastest.
const STEADY_RATIO: f64 = 1.25;

pub fn draw(variants: &[VariantResult]) -> Vec<String> {
    let (followed, variants): (Vec<_>, Vec<_>) = variants
        .iter()
        .filter(|variant| variant.was_fully_loaded())
        .partition(|variant| variant.loads.iter().all(|load| load.jobs.is_some()));
    let (failing, healthy): (Vec<_>, Vec<_>) =
        variants.iter().copied().partition(|variant| failing_loads(variant).next().is_some());
    let mut sentences: Vec<_> = failing.iter().map(|variant| what_failed(variant)).collect();
    if failing.len() > 1
        && healthy.is_empty()
        && failing.array_windows().all(|[a, b]| failures(a) == failures(b))
    {
        sentences =
            vec![format!("Clients saw the same in every variant: {}.", failures(failing[0]))];
    } else if failing.iter().any(|variant| had_timeouts(variant)) {
        sentences.extend(backend(&variants));
    }
    sentences.extend(what_held(&healthy));
    sentences.extend(followed.into_iter().chain(variants).flat_map(super::jobs::sentences));
    sentences
}

fn failing_loads(variant: &VariantResult) -> impl Iterator<Item = &LoadResult> {
    variant.loads.iter().filter(|load| load.stats.failed > 0)
}

fn had_timeouts(variant: &VariantResult) -> bool {
    failing_loads(variant).any(|load| load.stats.failures.contains_key("timeout"))
}

/// Such as "93% of orders and 90% of health timed out".
fn failures(variant: &VariantResult) -> String {
    let how = |load: &LoadResult| match Vec::from_iter(load.stats.failures.keys())[..] {
        [only] if only == "timeout" => "timed out".to_owned(),
        [only] if only.starts_with("http_") => only.replace("http_", "got "),
        _ => "failed".to_owned(),
    };
    let share = |load: &&LoadResult| {
        format!("{} of `{}`", with_unit(load.stats.failed_percent, "%"), load.name)
    };
    let loads: Vec<_> = failing_loads(variant).collect();
    let alike = loads.chunk_by(|a, b| how(a) == how(b));
    let clauses = alike.map(|loads| {
        format!("{} {}", list(&Vec::from_iter(loads.iter().map(share))), how(loads[0]))
    });
    list(&Vec::from_iter(clauses))
}

fn what_failed(variant: &VariantResult) -> String {
    let mut sentence = format!("With `{}`, {}", variant.name, failures(variant));
    if let Some(cpu) = variant.cpu_percent.filter(|_| had_timeouts(variant)) {
        let only = if cpu < IDLE_CPU_PERCENT { "only " } else { "" };
        sentence += &format!(", while the subject used {only}{}% of one core", number(cpu));
    }
    sentence += ".";
    if let Some(capacity) = &variant.capacity {
        sentence += &format!(
            " Its {pool} were all waiting, so capacity = {} {pool} / {} ms = {} requests/s predicted, and {} measured.",
            capacity.threads,
            number(capacity.latency_ms),
            number(capacity.predicted_per_s),
            number(capacity.measured_per_s),
            pool = capacity.pool,
        );
        if capacity.measured_per_s < capacity.predicted_per_s / 2.0 {
            sentence += " The gap means that they also wait for something else, such as a lock.";
        }
    }
    sentence
}

fn backend(variants: &[&VariantResult]) -> Option<String> {
    let moments = || {
        variants.iter().flat_map(|variant| &variant.timeline).filter_map(|sample| sample.backend_ms)
    };
    let (fastest, slowest) = (moments().reduce(f64::min)?, moments().reduce(f64::max)?);
    let mut ends = vec![number(fastest), number(slowest)];
    ends.dedup();
    let range = ends.join(" to ") + " ms";
    (slowest <= fastest * STEADY_RATIO)
        .then(|| format!("The backend was healthy throughout: its queries took {range}."))
}

fn what_held(healthy: &[&VariantResult]) -> Option<String> {
    let first_load = &healthy.first()?.loads.first()?.name;
    let names: Vec<_> = healthy.iter().map(|variant| format!("`{}`", variant.name)).collect();
    let median = |variant: &&VariantResult| {
        with_unit(variant.load(first_load).and_then(|load| load.stats.p50_ms), " ms")
    };
    let mut medians: Vec<_> = healthy.iter().map(median).collect();
    if medians.iter().all(|median| *median == medians[0]) {
        medians.truncate(1);
    }
    Some(format!(
        "With {}, no request failed, and the median of `{first_load}` was {}.",
        list(&names),
        list(&medians)
    ))
}
