//! Rendering a report: the long piece of work that every pattern runs.

use std::fmt::Write;

use futures_util::{Stream, stream};
use starvelab_common::metrics::GaugeGuard;

use super::metrics::PatternMetrics;
use crate::model::{Event, ReportSpec, Status, Timestamp};

#[derive(Debug, thiserror::Error)]
#[error("step {0} failed, as fail_at asked")]
pub struct StepFailed(u32);

impl ReportSpec {
    /// Begins the attempt with this number, counted from 1.
    pub fn start(self, attempt: usize, meter: &PatternMetrics) -> Render {
        let fails = self.fail_times.is_none_or(|times| attempt <= times as usize);
        Render {
            report: self,
            fail_at: self.fail_at.filter(|_| fails),
            done: 0,
            csv: String::from("day,orders,revenue\r\n"),
            meter: meter.clone(),
            _running: GaugeGuard::new(&meter.running),
        }
    }

    /// Renders the whole report, once. Before each step, `progressed` is told how many are done.
    pub async fn render(
        self,
        meter: &PatternMetrics,
        progressed: impl Fn(u32),
    ) -> Result<String, StepFailed> {
        let mut render = self.start(1, meter);
        while !render.is_done() {
            progressed(render.done);
            render.step().await.inspect_err(|_| meter.finished(Status::Failed))?;
        }
        meter.finished(Status::Completed);
        Ok(render.into_csv())
    }

    /// Renders the report as the stream is read, so dropping the stream stops the work.
    pub fn stream(self, meter: &PatternMetrics) -> impl Stream<Item = Event> + use<> {
        stream::unfold(Some(self.start(1, meter)), move |render| async move {
            let mut render = render?;
            if render.is_done() {
                render.meter.finished(Status::Completed);
                let csv = Some(render.into_csv());
                return Some((
                    Event::Completed {
                        finished_at: Timestamp::now().to_string(),
                        result_url: None,
                        csv,
                    },
                    None,
                ));
            }
            Some(match render.step().await {
                Ok(step) => (Event::Progress { step, steps: self.steps }, Some(render)),
                Err(error) => {
                    render.meter.finished(Status::Failed);
                    (Event::Failed { error: error.to_string() }, None)
                }
            })
        })
    }
}

/// One attempt at a report, under way.
pub struct Render {
    report: ReportSpec,
    fail_at: Option<u32>,
    done: u32,
    csv: String,
    meter: PatternMetrics,
    _running: GaugeGuard,
}

impl Render {
    /// Leaves out all that comes before this step, since it was rendered elsewhere.
    pub fn resume_at(mut self, step: u32) -> Self {
        self.done = step - 1;
        if self.done > 0 {
            self.csv.clear();
        }
        self
    }

    /// Does the next step and returns its number.
    pub async fn step(&mut self) -> Result<u32, StepFailed> {
        // Even a sleep of zero waits for the timer's next millisecond.
        if !self.report.step.is_zero() {
            tokio::time::sleep(self.report.step).await;
        }
        let day = self.done + 1;
        if self.fail_at == Some(day) {
            return Err(StepFailed(day));
        }
        let orders = 100 + day * 37 % 90;
        let cents = orders * 2499;
        write!(self.csv, "{day},{orders},{}.{:02}\r\n", cents / 100, cents % 100)
            .expect("a String takes any text");
        self.meter.steps.inc();
        self.done = day;
        Ok(day)
    }

    pub fn is_done(&self) -> bool {
        self.done == self.report.steps
    }

    pub fn into_csv(self) -> String {
        self.csv
    }
}
