/// Names and paths come from the process, and must not steer the terminal that shows them.
pub(crate) fn printable(text: &str, max_bytes: usize) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let end = (0..=max_bytes.min(text.len())).rfind(|&end| text.is_char_boundary(end));
    text[..end.unwrap_or(0)].replace(steers, "?")
}

/// The names of generic functions run to kilobytes.
pub(crate) const MAX_NAME: usize = 160;
pub(crate) const MAX_PATH: usize = 1024;

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_are_replaced_and_no_character_is_cut_in_two() {
        assert_eq!(super::printable("a\x1b[2J\n\u{202e}éé", 12), "a?[2J??é");
    }
}
