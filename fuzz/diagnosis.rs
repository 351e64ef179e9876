//! Whatever a probe's `/diagnosis` says can be shown, and cannot end the page's script element.

use starvelab::internals::{ScenarioResult, VariantResult, html, lesson_source, terminal};
use starvelab_probe::Diagnosis;

pub fn fuzz(input: &[u8]) {
    let Ok(Diagnosis { findings, .. }) = serde_json::from_slice(input) else { return };
    let result = |findings| ScenarioResult {
        variants: vec![VariantResult {
            diagnosis: Some(findings),
            server_flags: Some(Vec::new()),
            ..Default::default()
        }],
        ..Default::default()
    };
    let (found, healthy) = (result(findings), result(Vec::new()));
    let tags = |result| html::render(result, None, lesson_source::CODE).matches('<').count();
    assert_eq!(tags(&found), tags(&healthy));

    console::set_colors_enabled(false);
    let text = terminal::render(&found, None);
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
}
