//! An expectation's result in words.

use starvelab_common::figures::{UNKNOWN, number};

use super::condition::Condition;
use super::result::ExpectationResult;

impl ExpectationResult {
    /// What was measured. It is rounded as usual, unless that would put it across a bound.
    pub fn measured_text(&self) -> String {
        let Some((measured, condition)) = self.figure_and_condition() else {
            return self.measured.as_str().unwrap_or(UNKNOWN).into();
        };
        let rounded = number(measured);
        let as_read = rounded.replace(',', "").parse().unwrap_or(measured);
        match condition.holds_for(as_read) == condition.holds_for(measured) {
            true => rounded,
            false => measured.to_string(),
        }
    }

    /// Such as "orders.p99_ms was 130, expected < 100: 30 too high".
    pub fn describe(&self) -> String {
        let sentence =
            format!("{} was {}, expected {}", self.figure, self.measured_text(), self.expected);
        let excess = self.figure_and_condition().and_then(|(figure, bounds)| bounds.excess(figure));
        let Some(excess) = excess else { return sentence };
        let amount =
            if excess.abs() < 0.01 { "less than 0.01".into() } else { number(excess.abs()) };
        format!("{sentence}: {amount} too {}", if excess > 0.0 { "high" } else { "low" })
    }

    fn figure_and_condition(&self) -> Option<(f64, Condition)> {
        Some((self.measured.as_f64()?, self.expected.parse().ok()?))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rounding_never_crosses_a_bound_and_a_miss_says_by_how_much() {
        for (expected, measured, said) in [
            ("<= 100", json!(100.35), "100.35, expected <= 100: 0.35 too high"),
            ("< 100", json!(99.97), "99.97, expected < 100"),
            ("< 100", json!(100), "100, expected < 100"),
            ("0", json!(0.002), "0.002, expected 0: less than 0.01 too high"),
            ("> 2000, < 9000", json!(1234.4), "1,234, expected > 2000, < 9000: 766 too low"),
            ("none", json!("worker-blocked"), "worker-blocked, expected none"),
            ("< 5", json!(null), "n/a, expected < 5"),
        ] {
            let (figure, expected) = ("x".into(), expected.into());
            let result = ExpectationResult { figure, expected, measured, held: None };
            assert_eq!(result.describe(), format!("x was {said}"));
        }
    }
}
