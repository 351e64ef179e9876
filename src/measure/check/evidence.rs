//! The steps so far, and whether they show that the route hurts the bystander.

use super::harm::{Harm, SEVERE_SHARE};
use super::step::Step;

/// Fewer stalls or failures than this may be chance, unless they last for most of the time.
const ENOUGH_EVENTS: usize = 3;
/// Harm is the route's if it is this many times that without the route, or this much more.
const CLEARLY_TIMES: f64 = 3.0;
const CLEARLY_MORE: f64 = 0.3;

#[derive(Clone, Default)]
pub struct Evidence {
    /// The bystander with no load at all.
    pub at_rest: Harm,
    /// `--bystander-p99`, in seconds.
    pub budget: Option<f64>,
    pub steps: Vec<Step>,
}

/// A run of steps on the route, in at least two of which the bystander was hurt.
pub struct Repeated<'a> {
    /// Those in which it was hurt.
    pub hurt: Vec<&'a Step>,
    /// Of all, the calm ones in between too.
    pub harm: Harm,
}

impl Repeated<'_> {
    pub fn last_rate(&self) -> f64 {
        self.hurt.last().map_or(0.0, |step| step.plan.rate)
    }
}

impl Evidence {
    pub fn on_route(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.iter().filter(|step| step.valid && !step.is_control())
    }

    pub fn controls(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.valid && step.is_control())
    }

    /// Whether the bystander was hurt in this step, in a way that may be the route's doing.
    pub fn is_hurt(&self, step: &Step) -> bool {
        step.harm.is_noticeable(self.budget) && !step.only_lacked_cpu()
    }

    /// The bystander without the route, to compare with a load of `rate`. `None` before a control.
    /// The time at rest only adds to a control's harm: it is too short to show a habit by itself.
    pub fn without_route(&self, rate: f64) -> Option<Harm> {
        // A control that was too much for the server says nothing about much lower rates.
        let applies = |control: &&Step| {
            control.harm.share() < SEVERE_SHARE || control.plan.rate <= 2.0 * rate
        };
        let controls: Vec<_> = self.controls().filter(applies).map(|step| &step.harm).collect();
        let at_rest = controls.iter().any(|harm| harm.is_noticeable(None)).then_some(&self.at_rest);
        (!controls.is_empty()).then(|| controls.into_iter().chain(at_rest).sum())
    }

    /// Harm that came again, up to the latest step, and that no control so far explains.
    pub fn repeated_harm(&self) -> Option<Repeated<'_>> {
        self.on_route().next_back().filter(|last| self.is_hurt(last))?;
        // An outage is best shown by its last steps, and rare stalls by as many as there are.
        let outage = self.unexplained().filter(|run| run.harm.is_lasting()).last();
        outage.or_else(|| self.unexplained().find(|run| run.harm.events() >= ENOUGH_EVENTS))
    }

    /// Every run of steps from a hurt one to the latest that is worse than the controls, the
    /// longest first.
    pub fn unexplained(&self) -> impl Iterator<Item = Repeated<'_>> {
        let steps: Vec<_> = self.on_route().filter(|step| !step.only_lacked_cpu()).collect();
        let runs = (0..steps.len()).filter_map(move |first| {
            let run = &steps[first..];
            let hurt: Vec<_> = run.iter().copied().filter(|step| self.is_hurt(step)).collect();
            (self.is_hurt(run[0]) && hurt.len() >= 2)
                .then(|| Repeated { hurt, harm: run.iter().map(|step| &step.harm).sum() })
        });
        runs.filter(|run| !self.is_explained(&run.harm, run.last_rate()))
    }

    fn is_explained(&self, harm: &Harm, rate: f64) -> bool {
        self.without_route(rate).is_some_and(|usual| {
            is_no_worse(harm.share(), usual.share()) && fails_no_more(harm, &usual)
        })
    }

    /// Hurt steps, unless the bystander has shown that it suffers so without the route too.
    pub fn suspects(&self) -> impl Iterator<Item = &Step> {
        let suffers_anyway = |step: &Step| {
            let usual = self.without_route(step.plan.rate);
            usual.is_some_and(|usual| {
                usual.is_noticeable(self.budget) && fails_no_more(&step.harm, &usual)
            })
        };
        self.on_route().filter(move |step| self.is_hurt(step) && !suffers_anyway(step))
    }

    /// The lowest step that was too much for the server, whichever route had the load. A lack of
    /// CPU must be seen twice, since the machine may have had a busy moment.
    pub fn server_limit(&self) -> Option<&Step> {
        let twice =
            self.steps.array_windows().filter(|[a, b]| a.ran_out_of_cpu() && b.ran_out_of_cpu());
        let controls = self.controls().filter(|control| control.harm.share() >= SEVERE_SHARE);
        twice
            .map(|[_, second]| second)
            .chain(controls)
            .min_by(|a, b| a.plan.rate.total_cmp(&b.plan.rate))
    }

    /// The lowest rate at which the driver fell behind twice running.
    pub fn driver_limit(&self) -> Option<f64> {
        let twice = self.steps.array_windows().filter(|[a, b]| !a.valid && !b.valid);
        twice.map(|[_, second]| second.plan.rate).reduce(f64::min)
    }
}

fn is_no_worse(share: f64, usual: f64) -> bool {
    share < f64::min(CLEARLY_TIMES * usual, usual + CLEARLY_MORE)
}

/// Stalls without the route do not explain failures with it.
fn fails_no_more(harm: &Harm, usual: &Harm) -> bool {
    !harm.has_failures() || is_no_worse(harm.failed_share(), usual.failed_share())
}
