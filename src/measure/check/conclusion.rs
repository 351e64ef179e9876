//! All that a finished check knows. Its sentences and its fields are both made from this.

use starvelab_load::Failure;
use starvelab_probe::Finding;

use super::activity::Activity;
use super::cause::{Cause, Clues};
use super::pool_size::Pool;
use super::search::{Search, Stop};
use super::server_process::ServerProcess;
use super::step::Step;
use super::verdict::{Judgement, Verdict};
use crate::measure::report::{Headroom, VariantResult};

pub struct Conclusion<'a> {
    /// Its method and path.
    pub route: String,
    pub is_stream: bool,
    pub search: &'a Search,
    /// One for each step.
    pub variants: &'a [VariantResult],
    pub stop: Stop,
    /// What interrupted the check.
    pub error: Option<String>,
    pub judgement: Option<Judgement<'a>>,
    pub pool: Option<Pool>,
    pub process: Option<ServerProcess>,
}

impl Conclusion<'_> {
    pub fn passed(&self) -> Option<bool> {
        self.judgement.as_ref()?.passed
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.passed().and(Some(self.judgement.as_ref()?.verdict))
    }

    /// Of the steps that showed the verdict, that in which the bystander suffered most.
    pub fn worst_step(&self) -> Option<&Step> {
        let suffering = |step: &Step| step.harm.share() * step.harm.watched;
        self.judgement
            .as_ref()?
            .steps
            .iter()
            .copied()
            .max_by(|a, b| suffering(a).total_cmp(&suffering(b)))
    }

    pub fn worst_variant(&self) -> Option<&VariantResult> {
        self.variants.get(self.search.evidence.steps.element_offset(self.worst_step()?)?)
    }

    pub fn named_process(&self) -> Option<&ServerProcess> {
        self.process.as_ref().filter(|process| process.is_named)
    }

    pub fn activity(&self) -> Option<&Activity> {
        self.named_process().and(self.worst_step()?.activity.as_ref())
    }

    pub fn finding(&self) -> Option<&Finding> {
        self.worst_variant()?.diagnosis.as_ref()?.first()
    }

    /// At the highest rate that the route kept up with.
    pub fn probe_headroom(&self) -> Option<&Headroom> {
        self.variants.iter().rev().find_map(|variant| variant.headroom.as_ref())
    }

    /// `None` unless the route hurts the bystander.
    pub fn cause(&self) -> Option<Cause> {
        let Verdict::Starves { .. } = self.verdict()? else { return None };
        let step = self.worst_step()?;
        let clues = Clues {
            harm: &step.harm,
            activity: self.activity(),
            finding: self.finding().map(|finding| finding.kind),
            pool: self.pool,
            served: step.route.served(),
            in_progress: step.route.capacity.map(|served| served * self.search.rest.route),
        };
        Some(clues.cause())
    }

    /// The bystander's status and content type were as at rest in every failure.
    pub fn only_the_body_changed(&self) -> bool {
        self.worst_step().is_some_and(|step| step.harm.failures.keys().eq([&Failure::OtherBody]))
    }

    /// Whether what was measured as a pool is known to be no threads.
    pub fn pool_is_a_limit(&self) -> bool {
        matches!(self.cause(), Some(Cause::ConnectionLimit | Cause::SharedLimit | Cause::Refusal))
    }
}
