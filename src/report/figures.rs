//! Figures as people read them.

pub const UNKNOWN: &str = "n/a";

/// About three significant digits, with thousands set apart.
pub fn number(figure: f64) -> String {
    if figure.abs() < 99.95 {
        let decimals = if figure.abs() < 2.0 { 2 } else { 1 };
        return format!("{figure:.decimals$}").trim_end_matches('0').trim_end_matches('.').into();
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
        let shown = [0.0, 0.256, 1.24, 20.0, 92.54, 99.96, 2001.4].map(number);
        assert_eq!(shown, ["0", "0.26", "1.24", "20", "92.5", "100", "2,001"]);
    }
}
