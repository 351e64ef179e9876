//! A check in words. Each sentence has a rule, which gives it only if the check has shown it.

mod capacity;
mod limits;
mod outcome;
mod phrases;
pub mod progress;
mod why;

use super::conclusion::Conclusion;

type Rule = fn(&Conclusion) -> Option<String>;

/// Each group is a paragraph.
const RULES: [&[Rule]; 6] = [
    &[
        outcome::verdict,
        outcome::route_failures,
        outcome::harm,
        outcome::without_the_route,
        outcome::never_recovered,
        outcome::pool_grew,
    ],
    &[why::cause, why::forgiven_harm, why::own_stalls, why::short_of_cpu, why::unproven_harm],
    &[capacity::pool, capacity::headroom, capacity::occasional_blocking],
    &[limits::why_stopped],
    &[limits::not_tried, limits::stream],
    &[outcome::over_budget, outcome::gate],
];

pub fn all(conclusion: &Conclusion) -> Vec<String> {
    let paragraph = |rules: &&[Rule]| {
        Vec::from_iter(rules.iter().filter_map(|rule| rule(conclusion))).join(" ")
    };
    RULES.iter().map(paragraph).filter(|paragraph| !paragraph.is_empty()).collect()
}
