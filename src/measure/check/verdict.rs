//! What the steps add up to.

use serde::Serialize;

use super::evidence::Evidence;
use super::harm::{Harm, SEVERE_SHARE};
use super::pool_size::Pool;
use super::route_reading::FAILING_SHARE;
use super::search::{Search, Stop, round};
use super::step::Step;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "verdict", rename_all = "kebab-case")]
pub enum Verdict {
    Starves {
        from_rate: f64,
        /// The rate is the server's capacity, and not merely the lowest that was tried.
        #[serde(skip)]
        was_full: bool,
    },
    /// The route could not keep up, and the bystander did not notice.
    Isolated {
        up_to_rate: f64,
        capacity: Option<f64>,
    },
    /// Both kept up, but the bystander's p99 was above `--bystander-p99`.
    OverBudget {
        up_to_rate: f64,
    },
    Held {
        up_to_rate: f64,
    },
}

/// A verdict, and what it rests on.
pub struct Judgement<'a> {
    pub verdict: Verdict,
    /// The steps that showed it.
    pub steps: Vec<&'a Step>,
    /// What the bystander suffered in the time that the verdict speaks of.
    pub harm: Harm,
    /// `None` for a gate whose rate was not tried in full.
    pub passed: Option<bool>,
}

/// `None` if the steps support no verdict, as when harm was seen and could not be tested again.
pub fn judge(search: &Search, stop: Stop, pool: Option<Pool>) -> Option<Judgement<'_>> {
    match stop {
        Stop::Confirmed | Stop::PoolGrew => Some(starves(search, stop, pool)),
        Stop::HurtAtRest | Stop::Interrupted => None,
        _ if has_open_questions(&search.evidence) => None,
        _ => isolated(search).or_else(|| held(search)),
    }
}

/// One stall is forgiven, if it did not come again under as much load.
fn has_open_questions(evidence: &Evidence) -> bool {
    let was_tried_again = |hurt: &Step| {
        let mut later = evidence.on_route().skip_while(|step| !std::ptr::eq(*step, hurt)).skip(1);
        later.any(|step| step.plan.rate >= hurt.plan.rate)
    };
    evidence.suspects().count() >= 2
        || !evidence.suspects().all(was_tried_again)
        || evidence.repeated_harm().is_some()
}

fn starves(search: &Search, stop: Stop, pool: Option<Pool>) -> Judgement<'_> {
    let (steps, harm) = match search.evidence.repeated_harm() {
        Some(repeated) => (repeated.hurt, repeated.harm),
        None => {
            let steps: Vec<_> = match stop {
                Stop::PoolGrew => search.outrun_steps().collect(),
                _ => search.evidence.on_route().next_back().into_iter().collect(),
            };
            let harm = steps.iter().map(|step| &step.harm).sum();
            (steps, harm)
        }
    };
    let was_reached = |full: &f64| steps.iter().any(|step| step.plan.rate >= 0.9 * full);
    let full_at =
        pool.map(Pool::capacity).filter(was_reached).or_else(|| served_when_full(search, &steps));
    let lowest_rate = steps.iter().map(|step| step.plan.rate).fold(search.top_rate, f64::min);
    let verdict = Verdict::Starves {
        from_rate: full_at.map_or(lowest_rate, round),
        was_full: full_at.is_some(),
    };
    Judgement { verdict, steps, harm, passed: Some(false) }
}

/// What the route served when it was first overloaded, and at least what it had kept up with: a
/// pool that thrashes serves less than it could.
fn served_when_full(search: &Search, hurt: &[&Step]) -> Option<f64> {
    // One long stall also makes a short step serve too little.
    let mut lasting = hurt.iter().filter(|step| step.harm.is_lasting());
    let (too_much, served) =
        lasting.find_map(|step| Some((step.plan.rate, step.route.capacity?)))?;
    let kept_up = search.evidence.on_route().filter(|step| step.route.capacity.is_none());
    let kept_up = kept_up.map(|step| step.plan.rate).filter(|rate| *rate < too_much);
    Some(kept_up.fold(served, f64::max)).filter(|most| *most > 0.0)
}

/// Like harm, a queue counts only when it is seen twice. Failures count over all steps at a rate.
fn isolated(search: &Search) -> Option<Judgement<'_>> {
    let steps = search.slow_steps();
    let fails_often = |slow: &&Step| {
        let sent: usize = search.steps_at(slow.plan.rate).map(|step| step.route.sent).sum();
        (slow.route.sent - slow.route.served()) as f64 > FAILING_SHARE * sent as f64
    };
    if steps.len() < 2 && !steps.iter().any(fails_often) {
        return None;
    }
    let up_to_rate = steps.iter().map(|step| step.plan.rate).fold(0.0, f64::max);
    // Later steps queue behind the first one's leftovers, and so seem to serve less.
    let capacity = steps.iter().filter_map(|step| step.route.capacity).reduce(f64::max);
    let harm = steps.iter().map(|step| &step.harm).sum();
    let passed = Some(!search.is_gate && !is_over_budget(search, &harm));
    Some(Judgement {
        verdict: Verdict::Isolated { up_to_rate, capacity: capacity.map(round) },
        steps,
        harm,
        passed,
    })
}

fn held(search: &Search) -> Option<Judgement<'_>> {
    let top = search.reachable_rate()?;
    let kept_up = search.evidence.on_route().filter(|step| !step.route.route_slow);
    let up_to_rate =
        kept_up.map(|step| step.plan.rate).filter(|rate| *rate <= top).reduce(f64::max)?;
    let steps: Vec<_> = search.steps_at(up_to_rate).collect();
    let harm: Harm = steps.iter().map(|step| &step.harm).sum();
    if harm.share() >= SEVERE_SHARE && harm.is_noticeable(search.evidence.budget) {
        return None;
    }
    if is_over_budget(search, &harm) {
        return Some(Judgement {
            verdict: Verdict::OverBudget { up_to_rate },
            steps,
            harm,
            passed: Some(false),
        });
    }
    let ended_well = steps.last().is_some_and(|last| !last.route.route_slow);
    let was_tried_in_full =
        up_to_rate == search.top_rate && search.seconds_held() > 0.0 && ended_well;
    let passed = (!search.is_gate || was_tried_in_full).then_some(true);
    Some(Judgement { verdict: Verdict::Held { up_to_rate }, steps, harm, passed })
}

pub fn is_over_budget(search: &Search, harm: &Harm) -> bool {
    search.evidence.budget.is_some_and(|budget| harm.p99() > budget)
}
