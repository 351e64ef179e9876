//! Figures as results keep them, and as people read them.

use std::time::Duration;

pub const UNKNOWN: &str = "n/a";

/// Rounds a figure for a result: more digits would be noise.
pub fn round(figure: f64) -> f64 {
    (figure * 1000.0).round() / 1000.0
}

pub fn millis(duration: Duration) -> f64 {
    round(duration.as_secs_f64() * 1000.0)
}

pub fn seconds(duration: Duration) -> f64 {
    round(duration.as_secs_f64())
}

/// About three significant digits, with thousands separators. `assets/shared/figures.js` must agree.
pub fn number(figure: f64) -> String {
    if figure.abs() < 99.95 {
        // `format!` would round a tie to even, and a browser rounds it up.
        let scale = if figure.abs() < 2.0 { 100.0 } else { 10.0 };
        return ((figure * scale).round() / scale).to_string();
    }
    let sign = if figure < 0.0 { "-" } else { "" };
    format!("{sign}{}", indicatif::HumanCount(figure.abs().round() as u64))
}

pub fn with_unit(figure: Option<f64>, unit: &str) -> String {
    figure.map_or_else(|| UNKNOWN.into(), |figure| format!("{}{unit}", number(figure)))
}

/// "a", "a and b", "a, b and c".
pub fn list(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_what_matters() {
        let shown = [0.0, 0.256, 1.24, 20.0, 91.25, 92.54, 99.96, 2001.4].map(number);
        assert_eq!(shown, ["0", "0.26", "1.24", "20", "91.3", "92.5", "100", "2,001"]);
    }
}
