//! The source code around a finding's line.

use std::path::Path;

use serde::Serialize;
use starvelab_inspect::steps::{Process, SourceFile};
use starvelab_inspect::{Finding, Frame};

const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 2;
const MAX_LINE_CHARS: usize = 200;

/// Some lines of a file.
#[derive(Clone, Debug, Serialize)]
pub struct Source {
    pub file: String,
    /// What to know about this code, or nothing.
    pub about: String,
    pub first_line: usize,
    pub lines: Vec<String>,
}

impl Source {
    /// Looks where the compiler saw the file, in the process's own file system. Then it looks
    /// in the current folder, which may be a checkout.
    pub(crate) fn around(pid: u32, finding: &Finding) -> Option<Self> {
        let (file, line) = (finding.file.as_deref()?, finding.line?);
        let shown = finding.location()?.rsplit_once(':')?.0.to_owned();

        let process = Process::Other(pid);
        let (text, about) = match SourceFile::of(process, file) {
            Some(file) if file.is_newer_than(process) => {
                (file.text, "This file has changed since the program was built.")
            }
            Some(file) => (file.text, ""),
            None => (
                in_checkout(Path::new("."), finding)?,
                "This is from the current folder, which may hold another version than the one that runs.",
            ),
        };
        excerpt(&text, line as usize).map(|(first_line, lines)| Self {
            file: shown,
            about: about.into(),
            first_line,
            lines,
        })
    }
}

/// Every project has a `src/main.rs`, so the checkout must also define a function of the stack.
fn in_checkout(folder: &Path, finding: &Finding) -> Option<String> {
    let file = finding.file.as_deref()?;
    let text_of =
        |file: &str, root| Some(SourceFile::below(folder, file.strip_prefix(root)?)?.text);
    let defines = |frame: &Frame, root| {
        let is_name = |part: &&str| part.chars().all(|c| c.is_alphanumeric() || c == '_');
        let name = frame.function.rsplit("::").find(is_name)?;
        text_of(frame.file.as_deref()?, root)?.contains(&format!("fn {name}")).then_some(())
    };
    let roots = [""].into_iter().chain(file.match_indices('/').map(|(slash, _)| &file[..=slash]));
    let own = || finding.frames.iter().filter(|frame| frame.own);
    let mut roots = roots.filter(|root| own().any(|frame| defines(frame, *root).is_some()));
    roots.find_map(|root| text_of(file, root))
}

/// The number of the first line, and the lines without the indent that they share.
fn excerpt(text: &str, line: usize) -> Option<(usize, Vec<String>)> {
    text.lines().nth(line.checked_sub(1)?)?;
    let first = line.saturating_sub(LINES_BEFORE).max(1);
    let lines = text.lines().take(line + LINES_AFTER).skip(first - 1);
    let plain = |line: &str| line.replace('\t', "    ").replace(char::is_control, " ");
    let lines = Vec::from_iter(lines.map(plain));
    let indent = lines.iter().filter_map(|line| line.find(|c| c != ' ')).min().unwrap_or(0);
    let outdented = |line: &String| line.chars().skip(indent).take(MAX_LINE_CHARS).collect();
    Some((first, lines.iter().map(outdented).collect()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::testing::blocked_at;

    #[test]
    fn an_excerpt_stays_inside_its_file_and_stays_text() {
        let text = "  a\r\n\t\x1b[2Jb\r\n\r\n  c\r\n  d\r\n";
        let lines = ["a", "   [2Jb", "", "c"].map(String::from).to_vec();
        assert_eq!(excerpt(text, 2), Some((1, lines)));
        assert_eq!((excerpt(text, 0), excerpt(text, 6)), (None, None));
    }

    #[test]
    fn another_projects_file_of_the_same_name_is_not_shown() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("src")).unwrap();
        let found = |text| {
            fs::write(folder.path().join("src/orders.rs"), text).unwrap();
            in_checkout(folder.path(), &blocked_at(1, 0))
        };
        assert!(found("async fn look_up() {}").is_some());
        assert!(found("fn main() {}").is_none());
    }
}
