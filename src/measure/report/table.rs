//! The variants side by side: which rows there are, and what each cell says.

use std::collections::BTreeSet;

use serde::Serialize;

use super::VariantResult;
use starvelab_common::figures::{UNKNOWN, number, with_unit};
use starvelab_load::{LoadResult, Stats};

#[derive(Serialize)]
pub struct Table {
    pub columns: Vec<String>,
    /// Each group's heading, and its rows.
    pub groups: Vec<(String, Vec<Row>)>,
}

#[derive(Serialize)]
pub struct Row {
    pub label: String,
    pub cells: Vec<Cell>,
}

#[derive(Serialize)]
pub struct Cell {
    pub text: String,
    pub alarming: bool,
}

impl Table {
    pub fn new(variants: &[VariantResult]) -> Self {
        let mut groups = Vec::new();
        for (index, load) in
            variants.first().iter().flat_map(|variant| variant.loads.iter().enumerate())
        {
            let loads: Vec<_> = variants.iter().map(|variant| variant.loads.get(index)).collect();
            groups.push((load.name.clone(), load_rows(&loads, variants)));
        }
        if variants
            .iter()
            .any(|variant| variant.cpu_percent.is_some() || !variant.metrics.is_empty())
        {
            groups.push(("subject".into(), subject_rows(variants)));
        }
        Self { columns: variants.iter().map(|variant| variant.name.clone()).collect(), groups }
    }
}

impl Row {
    pub(super) fn new(label: &str, unit: &str, figures: impl Iterator<Item = Option<f64>>) -> Self {
        let cells = figures.map(|figure| Cell { text: with_unit(figure, unit), alarming: false });
        Self { label: label.into(), cells: cells.collect() }
    }

    /// A row in which anything above 0 is bad news.
    pub(super) fn of_trouble(
        label: &str,
        unit: &str,
        figures: impl Iterator<Item = Option<f64>>,
    ) -> Self {
        let cell = |figure: Option<f64>| Cell {
            text: with_unit(figure, unit),
            alarming: figure > Some(0.0),
        };
        Self { label: label.into(), cells: figures.map(cell).collect() }
    }

    fn if_known(self) -> Option<Self> {
        self.cells.iter().any(|cell| cell.text != UNKNOWN).then_some(self)
    }

    fn if_alarming(self) -> Option<Self> {
        self.cells.iter().any(|cell| cell.alarming).then_some(self)
    }
}

fn load_rows(loads: &[Option<&LoadResult>], variants: &[VariantResult]) -> Vec<Row> {
    let each = |figure: &dyn Fn(&Stats) -> Option<f64>| {
        loads.iter().map(|load| figure(&(*load)?.stats)).collect::<Vec<_>>().into_iter()
    };
    let present = || loads.iter().flatten();

    let mut rows = vec![
        Row::new("offered", "/s", each(&|stats| stats.offered_per_s)),
        Row::new("served", "/s", each(&|stats| stats.goodput_per_s)),
        Row::of_trouble("failed", "%", each(&|stats| stats.failed_percent)),
    ];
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
        rows.push(Row::new("attempts each", "×", each(&|stats| stats.amplification)));
    }
    let mut recovery =
        Row::new("time to recover", " s", loads.iter().map(|load| (*load)?.recovery_s));
    if present().any(|load| load.recovery_s > Some(0.0)) {
        for (cell, variant) in recovery.cells.iter_mut().zip(variants) {
            if cell.text == UNKNOWN && !variant.events.is_empty() {
                *cell = Cell { text: "did not".into(), alarming: true };
            }
        }
        rows.push(recovery);
    }
    rows.push(Row::new("median", " ms", each(&|stats| stats.p50_ms)));
    rows.push(Row::new("p99", " ms", each(&|stats| stats.p99_ms)));
    rows.extend(super::jobs::rows(loads));
    rows
}

fn subject_rows(variants: &[VariantResult]) -> Vec<Row> {
    let each = |figure: fn(&VariantResult) -> Option<f64>| variants.iter().map(figure);
    let peak =
        |variant: &VariantResult, name: &str| variant.metrics.get(name).map(|metric| metric.peak);
    let peaks = |name| variants.iter().map(move |variant| peak(variant, name));

    let mut rows = vec![
        Row::new("CPU, of one core", "%", each(|variant| variant.cpu_percent)),
        Row::new("peak memory", " MB", each(|variant| variant.peak_memory_mb)),
        Row::new(
            "peak threads",
            "",
            each(|variant| variant.peak_threads.map(|threads| threads as f64)),
        ),
    ];
    if variants.iter().any(|variant| variant.backend_ms.is_some()) {
        rows.push(Row::new("backend latency", " ms", each(|variant| variant.backend_ms)));
    }
    let mut blocked = Row::of_trouble("peak workers blocked", "", peaks("workers_blocked"));
    for (cell, variant) in blocked.cells.iter_mut().zip(variants) {
        // Beside the .NET-style pool, Tokio's workers run no handler.
        let workers = peak(variant, "pool_threads").or(peak(variant, "workers"));
        cell.text.extend(workers.map(|workers| format!(" of {}", number(workers))));
    }
    rows.push(blocked);
    for (label, name) in [
        ("peak accept queue", "accept_queue"),
        ("peak offloads waiting", "offloads_waiting"),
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
        let figure = |variant: &VariantResult| {
            variant.metrics.get(name).map(|metric| metric.increase.unwrap_or(metric.peak))
        };
        rows.push(Row::new(&name.replace('_', " "), "", variants.iter().map(figure)));
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::report::EventResult;

    #[test]
    fn only_a_variant_with_an_event_can_fail_to_recover() {
        let variant = |events, recovery_s| VariantResult {
            loads: vec![LoadResult { recovery_s, ..LoadResult::default() }],
            events: vec![EventResult { at_s: 1.0, label: "kill -9".into() }; events],
            ..VariantResult::default()
        };
        let table = Table::new(&[variant(1, Some(2.0)), variant(1, None), variant(0, None)]);
        let row = table.groups[0].1.iter().find(|row| row.label == "time to recover").unwrap();
        let cells: Vec<_> = row.cells.iter().map(|cell| cell.text.as_str()).collect();
        assert_eq!(cells, ["2 s", "did not", UNKNOWN]);
    }
}
