//! A run's progress on stderr: a bar on a terminal, and a line for each variant either way.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::process;
use crate::measure::report::VariantResult;
use crate::measure::scenario::{Playback, ProgressDisplay, Scenario, Variant};
use starvelab_load::Progress;

pub struct ProgressLine {
    name_width: usize,
    bar: ProgressBar,
}

impl ProgressLine {
    pub fn begin(scenario: &Scenario) -> Self {
        let duration: Duration = scenario.variants.iter().map(Variant::duration).sum();
        process::note(format_args!(
            "Running the scenario `{}`, for about {:.0} s",
            scenario.name,
            duration.as_secs_f64().ceil()
        ));
        let name_width = scenario.variants.iter().map(|variant| variant.name.chars().count()).max();
        Self { name_width: name_width.unwrap_or(0), bar: ProgressBar::hidden() }
    }
}

impl ProgressDisplay for ProgressLine {
    fn waiting(&mut self) {
        process::note("  (waiting for the server to work off the requests that went unanswered)");
    }

    fn started(&mut self, variant: &Variant) {
        let style = ProgressStyle::with_template("  {prefix}  {bar:24} {wide_msg}")
            .expect("a valid template");
        self.bar = ProgressBar::new(variant.duration().as_millis() as u64)
            .with_style(style)
            .with_prefix(format!("{:1$}", variant.name, self.name_width))
            .with_finish(ProgressFinish::AndClear);
    }

    fn progressed(&mut self, elapsed: Duration, playback: &Playback) {
        let Progress { ok, failed, in_flight } = playback.progress();
        self.bar.set_position(elapsed.as_millis() as u64);
        self.bar.set_message(format!("{ok} ok, {failed} failed, {in_flight} waiting"));
    }

    fn finished(&mut self, result: &VariantResult) {
        self.bar.finish_and_clear();
        let ok: u64 = result.loads.iter().map(|load| load.stats.ok).sum();
        let failed: u64 = result.loads.iter().map(|load| load.stats.failed).sum();
        process::note(format_args!(
            "  {:1$}  {ok} ok, {failed} failed",
            result.name, self.name_width
        ));
    }
}
