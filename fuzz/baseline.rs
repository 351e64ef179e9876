//! Any file given to `--baseline` is refused, or can be shown beside a result, and stays text.

use starvelab::internals::{Baseline, ScenarioResult, html, lesson_source, terminal};

pub fn fuzz(input: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let Ok(baseline) = Baseline::read(file.path()) else { return };
    let Ok(after) = serde_json::from_slice::<ScenarioResult>(input) else { return };
    let (comparison, shown) = (baseline.compare(&after), ScenarioResult::default());
    let tags =
        |comparison| html::render(&shown, comparison, lesson_source::CODE).matches('<').count();
    assert_eq!(tags(Some(&comparison)), tags(None));

    console::set_colors_enabled(false);
    let text = terminal::render(&shown, Some(&comparison)) + &baseline.describe();
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
}
