//! "Did you mean…?" for a word that is not known.

const MIN_SIMILARITY: f64 = 0.8;
const MAX_LISTED: usize = 12;

/// The known word that `word` is probably a misspelling of.
pub fn nearest<'a>(word: &str, known: &'a [String]) -> Option<&'a String> {
    let similarity = |name: &str| strsim::jaro_winkler(&word.to_lowercase(), &name.to_lowercase());
    known
        .iter()
        .max_by(|a, b| similarity(a).total_cmp(&similarity(b)))
        .filter(|name| similarity(name) > MIN_SIMILARITY)
}

/// The end of a message about an unknown word: the known one nearest to it, or a short list.
pub fn suggestion(word: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let known: Vec<_> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    match (nearest(word, &known), known.len()) {
        (Some(nearest), _) => format!("; did you mean `{nearest}`?"),
        (None, 0) => String::new(),
        (None, ..=MAX_LISTED) => format!("; expected one of {}", known.join(", ")),
        (None, _) => format!("; expected one of {}, …", known[..MAX_LISTED].join(", ")),
    }
}
