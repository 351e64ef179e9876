//! A bound on a number: `"< 5"`, `">= 80"`, `0`, or several joined by commas.

use std::str::FromStr;

type Comparison = fn(&f64, &f64) -> bool;

/// The longer signs first, since the shorter are their prefixes.
const SIGNS: [(&str, Comparison); 8] = [
    ("<=", f64::le),
    (">=", f64::ge),
    ("==", f64::eq),
    ("!=", f64::ne),
    ("<", f64::lt),
    (">", f64::gt),
    ("=", f64::eq),
    ("", f64::eq),
];

#[derive(Clone, Debug)]
pub struct Condition(Vec<(Comparison, f64)>);

impl Condition {
    pub fn holds_for(&self, measured: f64) -> bool {
        self.0.iter().all(|(compare, bound)| compare(&measured, bound))
    }

    /// How far it is above a bound that it breaks, or below it if negative. `None` right on it.
    pub(super) fn excess(&self, measured: f64) -> Option<f64> {
        let (_, bound) = self.0.iter().find(|(compare, bound)| !compare(&measured, bound))?;
        (measured != *bound).then_some(measured - bound)
    }
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_a_list = text.contains(',');
        let bound = |part: &str| {
            let mut signs = SIGNS.iter();
            let (sign, compare) = signs.find(|(sign, _)| part.starts_with(sign))?;
            let bound: f64 = part[sign.len()..].trim().parse().ok()?;
            // "< 1,000" and "< 0,5" are not two bounds.
            (bound.is_finite() && !(is_a_list && sign.is_empty())).then_some((*compare, bound))
        };
        let bounds = text.split(',').map(str::trim).map(bound).collect::<Option<_>>();
        bounds.map(Self).ok_or_else(|| {
            format!("`{text}` is not a condition such as \"< 2.5\", \"== 0\" or \"> 10, < 2000\" (plain numbers, with no unit)")
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_could_be_misread_is_refused() {
        for text in ["", "<", "< 1,000", "< 0,5", "< 5ms", "> 80%", "< nan", "=> 5", "> 1,"] {
            assert!(text.parse::<Condition>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(starvelab_common::seeded())]

        #[test]
        fn conditions_mean_what_they_say(x in -5..5i32, low in -5..5i32, high in -5..5i32) {
            let holds = |text: String| text.parse::<Condition>().unwrap().holds_for(x.into());
            prop_assert_eq!(holds(format!("{low}")), x == low);
            prop_assert_eq!(holds(format!(" != {low} ")), x != low);
            prop_assert_eq!(holds(format!(">{low},<= {high}")), low < x && x <= high);
            prop_assert_eq!(holds(format!(">= {low}, <{high}")), low <= x && x < high);
        }
    }
}
