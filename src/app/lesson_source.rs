//! The lessons' own source, embedded so that a page can show it wherever the binary runs.

use include_dir::{Dir, File, include_dir};
use starvelab_probe::Frame;

use crate::measure::page::{Diff, LabRequest, LessonCode, Source};

static LESSONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/lessons");
const FOLDER: &str = "src/lessons/";

pub const CODE: LessonCode = LessonCode { around, diff };

/// Lessons block inside the lab's helpers, and the line to read is the lesson's.
pub fn is_in_a_lesson(frame: &Frame) -> bool {
    frame.file.as_deref().and_then(lesson_file).is_some()
}

/// The function around a line of a file, as the compiler names it.
pub fn around(file: &str, line: u32) -> Option<Source> {
    let file = lesson_file(file)?;
    let lines: Vec<_> = file.contents_utf8()?.lines().collect();
    let before = lines.get(..line as usize)?;
    function(file, &lines, before.iter().rposition(begins_function)?)
}

/// The handler of a path such as `/orders/blocking/42`.
pub fn of_handler(LabRequest { path, server_flags }: LabRequest) -> Option<Source> {
    // A fan-out's handler only calls the function that its mode names.
    if let Some(mode) = path.strip_prefix("/fanout/") {
        let signature = format!(" fn {}(", mode.replace('-', "_"));
        let is_mode = |line: &str| line.starts_with("pub") && line.contains(&signature);
        return first_function_from(LESSONS.get_dir("fanout")?.files(), is_mode);
    }
    let (twins, others): (Vec<_>, Vec<_>) =
        files(&LESSONS).into_iter().partition(|file| file.path().starts_with("dotnet"));
    let on_dotnet = server_flags.iter().any(|flag| flag == "--executor=dotnet");
    let serving = twins.into_iter().filter(|_| on_dotnet).chain(others);
    first_function_from(serving, |line| declares(line, path))
}

/// What a fix changes in the handler, if anything: some change only a flag, or the client.
pub fn diff(fault: LabRequest, fix: LabRequest) -> Option<Diff> {
    Diff::between(of_handler(fault)?, of_handler(fix)?)
}

/// The function at or after the first line that is `wanted`.
fn first_function_from(
    mut files: impl Iterator<Item = &'static File<'static>>,
    wanted: impl Fn(&str) -> bool,
) -> Option<Source> {
    files.find_map(|file| {
        let lines: Vec<_> = file.contents_utf8()?.lines().collect();
        let found = lines.iter().position(|line| wanted(line))?;
        function(file, &lines, found + lines[found..].iter().position(begins_function)?)
    })
}

fn lesson_file(path: &str) -> Option<&'static File<'static>> {
    LESSONS.get_file(path.rsplit_once(FOLDER)?.1)
}

/// rustfmt puts a function's closing brace under its first letter.
fn function(file: &File, lines: &[&str], start: usize) -> Option<Source> {
    let indent = lines[start].len() - lines[start].trim_start().len();
    let is_end = |line: &&str| line.get(indent..) == Some("}");
    let end = start + lines[start..].iter().position(is_end)?;
    let about = about(lines, start);
    let outdented = |line: &&str| line.get(indent..).unwrap_or_default().to_owned();
    Some(Source {
        file: format!("{FOLDER}{}", file.path().display()),
        about,
        first_line: start + 1,
        lines: lines[start..=end].iter().map(outdented).collect(),
    })
}

/// The file's own comment, unless that calls the file faulty and this handler is the fix.
fn about(lines: &[&str], function: usize) -> String {
    let comment = |lines: &[&str], marker| {
        Vec::from_iter(lines.iter().filter_map(|line| line.strip_prefix(marker))).join(" ")
    };
    let above = lines[..function].rsplit(|line| line.is_empty()).next().unwrap_or_default();
    let (of_file, own) = (comment(lines, "//! "), comment(above, "/// "));
    let is_handler = above.iter().any(|line| line.starts_with("#[utoipa::path"));
    let is_the_fix = is_handler && of_file.starts_with("Faulty") && !own.starts_with("Faulty");
    if is_the_fix { own } else { of_file }
}

fn files(folder: &'static Dir) -> Vec<&'static File<'static>> {
    let deeper = folder.dirs().flat_map(files);
    folder.files().chain(deeper).collect()
}

fn begins_function(line: &&str) -> bool {
    let is_qualifier = |word: &&str| word.starts_with("pub") || ["async", "const"].contains(word);
    line.split_whitespace().find(|word| !is_qualifier(word)) == Some("fn")
}

/// Whether this is the line of a `#[utoipa::path]` whose template fits `path`.
fn declares(line: &str, path: &str) -> bool {
    let template = line.split_once("path = \"");
    let Some((template, _)) = template.and_then(|(_, rest)| rest.split_once('"')) else {
        return false;
    };
    let mut segments = template.split('/').zip(path.split('/'));
    template.matches('/').count() == path.matches('/').count()
        && segments.all(|(wanted, given)| wanted == given || wanted.starts_with('{'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lessons::orders::STYLES;

    fn on_tokio(path: &str) -> LabRequest<'_> {
        LabRequest { path, server_flags: &[] }
    }

    fn changes(fault: LabRequest, fix: LabRequest) -> Vec<String> {
        let lines = diff(fault, fix).unwrap().lines.into_iter();
        lines.map(|(sign, text)| format!("{sign}{text}")).collect()
    }

    #[test]
    fn the_fix_of_the_incident_is_one_line_on_either_executor() {
        let (fault, fix) = (on_tokio("/orders/blocking/42"), on_tokio("/orders/async/42"));
        assert_eq!(
            changes(fault, fix),
            [
                "-let order = futures::executor::block_on(db.fetch(query))?;",
                "+let order = db.fetch(query).await?;",
                " Ok(Json(order))"
            ]
        );
        let twin = LabRequest { server_flags: &["--executor=dotnet".into()], ..fault };
        assert!(changes(twin, fix).contains(&"-let order = pool.result(db.fetch(query))?;".into()));
        assert!(diff(fix, fix).is_none());
    }

    #[test]
    fn a_fan_out_shows_its_mode() {
        let changes = changes(on_tokio("/fanout/race-detached"), on_tokio("/fanout/race"));
        let has_spawn =
            |sign| changes.iter().any(|line| line.starts_with(sign) && line.contains("spawn"));
        assert_eq!(['-', '+'].map(has_spawn), [true, false], "{changes:#?}");
    }

    #[test]
    fn every_style_has_a_handler_and_each_of_its_lines_leads_back_to_it() {
        for style in STYLES {
            let handler = of_handler(on_tokio(&format!("/orders/{style}/42"))).expect(style);
            assert!(handler.lines[0].contains("async fn"), "{handler:?}");
            assert!(!handler.about.is_empty(), "{handler:?}");
            for line in (handler.first_line..).take(handler.lines.len()) {
                let found = around(&format!("/build/{}", handler.file), line as u32);
                assert_eq!(found.unwrap().lines, handler.lines);
            }
        }
    }

    #[test]
    fn a_fix_is_not_called_faulty() {
        let about = |path| of_handler(on_tokio(path)).unwrap().about;
        assert!(about("/faults/convoy/faulty/1").starts_with("Faulty on purpose"));
        assert!(about("/faults/convoy/fixed/1").starts_with("Awaits the query"));
    }

    #[test]
    fn each_faulty_lesson_has_a_handler_that_says_so() {
        for file in files(&LESSONS) {
            let text = file.contents_utf8().unwrap();
            if text.starts_with("//! Faulty") && text.contains("#[utoipa::path") {
                assert!(text.contains("\n/// Faulty"), "{}", file.path().display());
            }
        }
    }

    #[test]
    fn what_is_no_lesson_has_no_source() {
        assert!(of_handler(on_tokio("/orders/blocking")).is_none());
        assert!(around("src/main.rs", 2).is_none());
        assert!(around("src/lessons/healthz.rs", 9999).is_none());
    }
}
