//! A fault beside its fix, as the few lines in which their handlers differ.

use serde::Serialize;
use starvelab_diagnose::Source;

/// A request to the lab. Its flags matter, since some lessons have a twin for the .NET-style pool.
#[derive(Clone, Copy)]
pub struct LabRequest<'a> {
    pub path: &'a str,
    pub server_flags: &'a [String],
}

#[derive(Debug, Serialize)]
pub struct Diff {
    pub from_file: String,
    pub to_file: String,
    /// Each line of the two bodies, after `-`, `+` or a space.
    pub lines: Vec<(char, String)>,
}

impl Diff {
    /// `None` if the two functions have the same body.
    pub fn between(fault: Source, fix: Source) -> Option<Self> {
        let (before, after) = (body(&fault), body(&fix));
        let line = |change| match change {
            diff::Result::Left(text) => ('-', String::clone(text)),
            diff::Result::Right(text) => ('+', String::clone(text)),
            diff::Result::Both(text, _) => (' ', String::clone(text)),
        };
        let lines = diff::slice(&before, &after).into_iter().map(line).collect();
        (before != after).then_some(Self { from_file: fault.file, to_file: fix.file, lines })
    }
}

fn body(function: &Source) -> Vec<String> {
    let inside = function.lines.iter().skip_while(|line| !line.ends_with('{')).skip(1);
    inside.filter_map(|line| line.strip_prefix("    ")).map(str::to_owned).collect()
}
