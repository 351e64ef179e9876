//! What the sentences have in common.

use starvelab_common::figures::list;

use crate::measure::report::result::VariantResult;

pub fn names(variants: &[&VariantResult]) -> String {
    list(&Vec::from_iter(variants.iter().map(|variant| format!("`{}`", variant.name))))
}

/// Opens `text` with the variants that it is about, unless the scenario names none.
pub fn about(variants: &[&VariantResult], text: &str) -> String {
    if variants.iter().all(|variant| variant.name == "default") {
        return text.into();
    }
    let mut letters = text.chars();
    let first: String = letters.next().into_iter().flat_map(char::to_lowercase).collect();
    format!("With {}, {first}{}", names(variants), letters.as_str())
}
