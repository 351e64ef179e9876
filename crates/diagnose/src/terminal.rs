//! A report as text. The answer comes first.

use console::style;
use starvelab_common::terminal::wrap;
use starvelab_inspect::{Finding, Frame};

use crate::frames::{frame_name, shown_frames};
use crate::report::{Report, Verdict};
use crate::source::Source;

const FINDINGS_IN_FULL: usize = 3;
const MOST_FRAMES: usize = 5;

pub fn render(report: &Report) -> String {
    let findings = &report.diagnosis.findings;
    let (first, rest) = findings.split_at(findings.len().min(FINDINGS_IN_FULL));
    let mut paragraphs = Vec::new();
    paragraphs.extend(report.without_findings().map(|text| style(text).bold().to_string()));
    for (index, finding) in first.iter().enumerate() {
        // On one line, so that the place can be clicked or searched for.
        paragraphs.push(style(plain(&finding.summary)).red().bold().to_string());
        paragraphs.extend(report.source(finding).map(|source| listing(&source, finding.line)));
        paragraphs.push(stack(finding));
        paragraphs.push(bullets(&finding.evidence));
        if first[..index].iter().all(|earlier| earlier.advice != finding.advice) {
            paragraphs.push(wrap(&format!("Fix: {}", finding.advice), "  "));
        }
    }
    let summaries = Vec::from_iter(rest.iter().map(|finding| finding.summary.clone()));
    paragraphs.push(section("Also found", &summaries));
    paragraphs.push(section("Worth a look", &report.notes()));

    let watched = section("Watched", &report.observed);
    let threads = section("Threads", &report.threads);
    let limits = section("Not seen", &report.diagnosis.limits);
    match report.verdict {
        Verdict::Findings => paragraphs.extend([watched, limits]),
        _ => paragraphs.extend([watched, threads, limits]),
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n")
}

fn listing(source: &Source, marked: Option<u32>) -> String {
    let width = (source.first_line + source.lines.len()).to_string().len();
    let row = |(number, code): (usize, &String)| match Some(number as u32) == marked {
        true => style(format!("> {number:>width$} | {code}")).bold().to_string(),
        false => format!("  {number:>width$} | {code}").trim_end().into(),
    };
    let rows = (source.first_line..).zip(&source.lines).map(row);
    let about = (!source.about.is_empty()).then(|| wrap(&source.about, "  "));
    Vec::from_iter(rows.chain(about)).join("\n")
}

fn stack(finding: &Finding) -> String {
    let mut lines = Vec::from_iter(shown_frames(finding).map(frame));
    lines.dedup();
    if lines.len() > MOST_FRAMES {
        let more = lines.split_off(MOST_FRAMES).len();
        lines.push(format!("  and {more} more, which --json lists"));
    }
    lines.join("\n")
}

fn frame(frame: &Frame) -> String {
    let place = frame.location().map(|place| format!(" at {place}")).unwrap_or_default();
    format!("  in {}{}", plain(&frame_name(frame)), style(plain(&place)).dim())
}

fn section(heading: &str, sentences: &[String]) -> String {
    match sentences {
        [] => String::new(),
        _ => format!("{}\n{}", style(heading).bold(), bullets(sentences)),
    }
}

fn bullets(sentences: &[String]) -> String {
    let bullet = |sentence: &String| wrap(sentence, "    ").replacen("    ", "  - ", 1);
    Vec::from_iter(sentences.iter().map(bullet)).join("\n")
}

fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use starvelab_inspect::{Detail, MissingRight, Runtime};

    use super::*;
    use crate::snapshot::Snapshot;
    use crate::testing::{blocked_at, idle};

    fn shown(snapshot: &Snapshot) -> (Verdict, String) {
        let report = Report::of_whole_watch(snapshot);
        let text = console::strip_ansi_codes(&render(&report)).into_owned();
        (report.verdict, Vec::from_iter(text.split_whitespace()).join(" "))
    }

    #[test]
    fn with_no_finding_it_says_what_it_watched_and_what_it_cannot_see() {
        let (verdict, text) = shown(&idle());
        assert_eq!(verdict, Verdict::NothingFound);
        assert!(text.contains("Process 4242 (shop, on Tokio 1.20.1)"), "{text}");
        assert!(text.contains("`.await`") && !text.contains("health"), "{text}");
    }

    #[test]
    fn a_fault_that_has_ended_is_still_the_answer() {
        let mut snapshot = idle();
        snapshot.diagnosis.history.push(blocked_at(7, 300));
        snapshot.has_ended = true;
        let (verdict, text) = shown(&snapshot);
        assert_eq!(verdict, Verdict::Findings);
        assert!(text.starts_with("1 worker is blocked at src/orders.rs:7"), "{text}");
        assert!(text.contains("had ended") && text.contains("process exited"), "{text}");
    }

    #[test]
    fn a_missing_right_gets_the_commands_that_grant_it() {
        let mut snapshot = idle();
        snapshot.coverage.runtime = Runtime::Unknown;
        snapshot.coverage.detail = Detail::ThreadStates;
        snapshot.coverage.missing_right = Some(MissingRight::Ptrace);
        (snapshot.coverage.saw_worker, snapshot.process.runtime) = (false, None);
        let (verdict, text) = shown(&snapshot);
        assert_eq!(verdict, Verdict::CannotJudge);
        for command in ["`sudo /", " diagnose 4242`", "docker run --rm --pid", "kubectl debug"] {
            assert!(text.contains(command), "{command}: {text}");
        }
    }

    #[test]
    fn names_from_the_process_cannot_steer_the_terminal() {
        let mut finding = blocked_at(7, 300);
        finding.summary.push_str("\x1b]0;title\x07");
        finding.frames[0].function.push_str("\x1b]0;title\x07");
        let mut snapshot = idle();
        snapshot.diagnosis.findings.push(finding);
        assert!(!render(&Report::of_now(&snapshot)).contains('\x07'));
    }
}
