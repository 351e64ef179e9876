//! Text for a terminal, and the two streams.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::Context;
use console::{Term, style};

const MAX_WIDTH: usize = 100;
const NO_BREAK_SPACE: &str = "\u{a0}";

/// Writes a line to stdout. A reader that has left, as `head` does, is no error.
pub fn print(text: impl Display) -> anyhow::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

/// Writes a line to stderr, if anybody is there.
pub fn note(text: impl Display) {
    writeln!(io::stderr(), "{text}").ok();
}

pub fn error(error: &anyhow::Error) {
    note(format_args!("{} {error:#}", style("error:").for_stderr().red().bold()));
}

/// Fits a paragraph to the terminal. A command in backticks stays on one line, to be copied.
pub fn wrap(text: &str, indent: &str) -> String {
    let width = Term::stdout()
        .size_checked()
        .map_or(MAX_WIDTH, |(_, columns)| MAX_WIDTH.min(columns.into()));
    let options = textwrap::Options::new(width)
        .initial_indent(indent)
        .subsequent_indent(indent)
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    // Text from a file or a server must not steer the terminal.
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let text = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let mut parts: Vec<_> = text.split('`').map(String::from).collect();
    let last = parts.len() - 1;
    for code in parts[..last].iter_mut().skip(1).step_by(2) {
        *code = code.replace(' ', NO_BREAK_SPACE);
    }
    textwrap::fill(&parts.join("`"), options).replace(NO_BREAK_SPACE, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_do_not_reach_the_terminal() {
        assert_eq!(wrap("a\x1b[2Jb\x07\r\n c\u{9b}", ""), "a [2Jb c");
    }

    #[test]
    fn only_code_between_two_backticks_stays_on_one_line() {
        let words = ["word"; 40].join(" ");
        assert_eq!(wrap(&format!("`{words}`"), ""), format!("`{words}`"));
        assert!(wrap(&format!("`{words}"), "").contains('\n'));
    }
}
