//! The variants side by side: which rows there are, and what each cell says.

use std::collections::BTreeSet;

use serde::Serialize;

use super::check_step::CheckStep;
use super::conclusions::was_sending_after_the_fault;
use super::result::{ScenarioResult, VariantResult};
use super::row::{Cell, Row};
use starvelab_common::figures::{number, with_unit};
use starvelab_load::{JobStats, LoadResult, Stats};

#[derive(Serialize)]
pub struct Table {
    /// A heading may have several lines.
    pub columns: Vec<String>,
    /// Each group's heading, and its rows.
    pub groups: Vec<(String, Vec<Row>)>,
}

impl Table {
    pub fn of(result: &ScenarioResult) -> Self {
        let mut table = Self::new(&Vec::from_iter(&result.variants));
        let steps = CheckStep::all_of(result);
        if !steps.is_empty() {
            table.groups.insert(0, ("step".into(), CheckStep::rows(&steps)));
        }
        table
    }

    pub fn new(variants: &[&VariantResult]) -> Self {
        let mut groups: Vec<(String, _)> = Vec::new();
        for LoadResult { name, .. } in variants.iter().flat_map(|variant| &variant.loads) {
            if groups.iter().all(|(heading, _)| heading != name) {
                let loads: Vec<_> = variants.iter().map(|variant| variant.load(name)).collect();
                groups.push((name.clone(), load_rows(&loads, variants)));
            }
        }
        if variants
            .iter()
            .any(|variant| variant.cpu_percent.is_some() || !variant.metrics.is_empty())
        {
            groups.push(("server".into(), server_rows(variants)));
        }
        Self { columns: variants.iter().map(|variant| variant.name.clone()).collect(), groups }
    }
}

fn load_rows(loads: &[Option<&LoadResult>], variants: &[&VariantResult]) -> Vec<Row> {
    let each = |figure: &dyn Fn(&Stats) -> Option<f64>| {
        loads.iter().map(|load| figure(&(*load)?.stats)).collect::<Vec<_>>().into_iter()
    };
    let present = || loads.iter().flatten();

    let mut rows = vec![Row::new("offered", "/s", each(&|stats| stats.offered_per_s))];
    let served = each(&|stats| stats.goodput_per_s);
    if present().any(|load| leaves_out_late_answers(&load.stats)) {
        rows.push(Row::new("served, without late answers", "/s", served));
        rows.push(Row::new("served, with them", "/s", each(&successes_per_s)));
    } else {
        rows.push(Row::new("served", "/s", served));
    }
    rows.push(Row::of_trouble("failed", "%", each(&|stats| stats.failed_percent)));
    for cause in present().flat_map(|load| load.stats.failures.keys()).collect::<BTreeSet<_>>() {
        let count =
            |stats: &Stats| Some(stats.failures.get(cause).map_or(0.0, |count| *count as f64));
        rows.push(Row::new(&format!("  {}", cause.replace('_', " ")), "", each(&count)));
    }
    for window in present().flat_map(|load| load.windows.keys()).collect::<BTreeSet<_>>() {
        let failed = loads.iter().map(|load| (*load)?.windows.get(window)?.failed_percent);
        let label = format!("failed {}", window.replace('_', " "));
        rows.extend(Row::of_trouble(&label, "%", failed).if_known());
    }
    rows.extend(
        Row::of_trouble("not sent", "", each(&|stats| Some(stats.not_sent as f64))).if_alarming(),
    );
    if present().any(|load| load.stats.amplification > Some(1.0)) {
        rows.push(Row::new("attempts for each request", "×", each(&|stats| stats.amplification)));
    }
    if present().any(|load| load.recovery_s > Some(0.0)) {
        let cells = loads.iter().zip(variants).map(|(load, variant)| recovery(variant, *load));
        rows.push(Row { label: "time to recover".into(), cells: cells.collect() });
    }
    // A refusal is quick and a timeout is slow, and either would pass for the time of an answer.
    if present().any(|load| load.stats.failed > 0) {
        let served =
            |stats: &Stats| stats.served_p50_ms.or(stats.p50_ms.filter(|_| stats.failed == 0));
        rows.extend(Row::new("median of those served", " ms", each(&served)).if_known());
        rows.push(Row::new("median, with failures", " ms", each(&|stats| stats.p50_ms)));
        rows.push(Row::new("p99, with failures", " ms", each(&|stats| stats.p99_ms)));
    } else {
        rows.push(Row::new("median", " ms", each(&|stats| stats.p50_ms)));
        rows.push(Row::new("p99", " ms", each(&|stats| stats.p99_ms)));
    }
    rows.extend(job_rows(loads));
    rows
}

/// Every success, however late, for each second of load.
fn successes_per_s(stats: &Stats) -> Option<f64> {
    Some(stats.offered_per_s? * stats.ok as f64 / stats.scheduled as f64)
}

/// Where a route falls behind, `check` gives the pace of its answers as the goodput. Those that
/// came after the load had ended do not add to it.
fn leaves_out_late_answers(stats: &Stats) -> bool {
    successes_per_s(stats).zip(stats.goodput_per_s).is_some_and(|(all, paced)| paced < 0.98 * all)
}

fn recovery(variant: &VariantResult, load: Option<&LoadResult>) -> Cell {
    match load {
        Some(load) if load.recovery_s.is_none() && was_sending_after_the_fault(variant, load) => {
            Cell { text: "did not".into(), alarming: true }
        }
        _ => Cell::plain(with_unit(load.and_then(|load| load.recovery_s), " s")),
    }
}

fn job_rows(loads: &[Option<&LoadResult>]) -> Vec<Row> {
    let jobs: Vec<_> = loads.iter().map(|load| (*load)?.jobs.as_ref()).collect();
    if jobs.iter().all(Option::is_none) {
        return Vec::new();
    }
    let each = |figure: fn(&JobStats) -> Option<f64>| jobs.iter().map(move |jobs| figure((*jobs)?));
    vec![
        Row::new("jobs accepted", "", each(|jobs| Some(jobs.accepted as f64))),
        Row::new("jobs finished", "", each(|jobs| Some(jobs.finished as f64))),
        Row::of_trouble("jobs lost", "", each(|jobs| Some(jobs.lost as f64))),
        Row::new("requests for each job", "", each(|jobs| jobs.requests_each)),
        Row::new("delay from a job's end to its client", " ms", each(|jobs| jobs.delay_p50_ms)),
    ]
}

fn server_rows(variants: &[&VariantResult]) -> Vec<Row> {
    let each = |figure: fn(&VariantResult) -> Option<f64>| variants.iter().copied().map(figure);
    let peak =
        |variant: &VariantResult, name: &str| variant.metrics.get(name).map(|metric| metric.peak);
    let peaks = |name| variants.iter().map(move |variant| peak(variant, name));

    let mut rows = vec![
        Row::new("CPU, of one core", "%", each(|variant| variant.cpu_percent)),
        Row::new(
            "peak threads",
            "",
            each(|variant| variant.peak_threads.map(|threads| threads as f64)),
        ),
    ];
    rows.extend(Row::new("peak memory", " MB", each(|one| one.peak_memory_mb)).if_known());
    rows.extend(Row::new("database query, mean", " ms", each(|one| one.backend_ms)).if_known());
    rows.extend(
        Row::new("database query, longest", " ms", each(|one| one.backend_longest_ms)).if_known(),
    );
    rows.extend(Row::new("peak active in PostgreSQL", "", peaks("database_active")).if_known());
    let mut blocked = Row::of_trouble("peak workers blocked", "", peaks("workers_blocked"));
    for (cell, variant) in blocked.cells.iter_mut().zip(variants) {
        // Beside the .NET-style pool, Tokio's workers run no handler.
        let workers = peak(variant, "pool_threads").or(peak(variant, "workers"));
        cell.text.extend(workers.map(|workers| format!(" of {}", number(workers))));
    }
    rows.extend(blocked.if_known());
    let needed = each(|variant| Some(variant.headroom.as_ref()?.needed));
    rows.extend(Row::new("workers needed at this rate", "", needed).if_known());
    let full_at = each(|variant| Some(variant.headroom.as_ref()?.full_at_per_s));
    rows.extend(Row::new("all workers are blocked at", "/s", full_at).if_known());
    let delay = each(|variant| variant.scheduling_delay_ms);
    rows.extend(Row::new("scheduling delay, mean", " ms", delay).if_known());
    let slow_polls = each(|variant| variant.slow_polls_percent);
    rows.extend(Row::new("polls of 50 µs or more", "%", slow_polls).if_known());
    rows.extend(Row::new("peak live tasks", "", peaks("live_tasks")).if_known());
    for (label, name) in [
        ("peak accept queue", "accept_queue"),
        ("peak blocking calls queued", "offloads_waiting"),
        ("peak waiting for a connection", "database_pool_waiting"),
        ("peak pool queue", "pool_queue"),
        ("peak pool threads", "pool_threads"),
    ] {
        // One or two are only a reading that caught work on its way in.
        if peaks(name).any(|peak| peak > Some(2.0)) {
            rows.push(Row::new(label, "", peaks(name)));
        }
    }
    let own =
        variants.iter().flat_map(|variant| &variant.metrics).filter(|(_, metric)| !metric.standard);
    for name in own.map(|(name, _)| name).collect::<BTreeSet<_>>() {
        let figure =
            |variant: &VariantResult| variant.metrics.get(name).map(|metric| metric.figure());
        rows.push(Row::new(&name.replace('_', " "), "", variants.iter().copied().map(figure)));
    }
    rows
}

#[cfg(test)]
mod tests {
    use starvelab_load::TimeSlice;

    use super::*;
    use crate::measure::report::EventResult;

    #[test]
    fn only_a_load_that_outlasted_a_fault_can_fail_to_recover() {
        let variant = |fault_ends_s, recovery_s| VariantResult {
            loads: vec![LoadResult {
                recovery_s,
                timeline: vec![TimeSlice { at_s: 5.0, attempts_per_s: 9.0, ..Default::default() }],
                ..LoadResult::default()
            }],
            events: vec![EventResult {
                at_s: fault_ends_s,
                ends_fault: true,
                ..Default::default()
            }],
            ..VariantResult::default()
        };
        let table =
            Table::new(&[&variant(1.0, Some(2.0)), &variant(1.0, None), &variant(6.0, None)]);
        let row = table.groups[0].1.iter().find(|row| row.label == "time to recover").unwrap();
        let cells: Vec<_> = row.cells.iter().map(|cell| cell.text.as_str()).collect();
        assert_eq!(cells, ["2 s", "did not", "n/a"]);
    }

    #[test]
    fn a_check_says_which_steps_hurt_and_what_its_served_figure_leaves_out() {
        let released = include_str!("../../../tests/fixtures/version-1/check.json");
        let mut check: ScenarioResult = serde_json::from_str(released).unwrap();
        let row = |check: &ScenarioResult, label: &str| {
            let mut rows = Table::of(check).groups.into_iter().flat_map(|(_, rows)| rows);
            let cells = rows.find(|row| row.label == label)?.cells;
            Some(Vec::from_iter(cells.into_iter().map(|cell| cell.text)).join(", "))
        };
        assert_eq!(row(&check, "bystander was").unwrap(), "not hurt, hurt");

        let route = &mut check.variants[1].loads[0].stats;
        (route.ok, route.goodput_per_s) = (route.scheduled, Some(18.6));
        assert_eq!(row(&check, "served, without late answers").unwrap(), "10/s, 18.6/s");
        assert_eq!(row(&check, "served, with them").unwrap(), "10/s, 40/s");
        check.variants.pop();
        assert_eq!(row(&check, "served, with them"), None);
    }
}
