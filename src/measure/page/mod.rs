//! What the report and the live page have in common. Their code is in `assets/`.

mod diff;
mod finding;

use base64::prelude::{BASE64_STANDARD, Engine};
use include_dir::{Dir, File, include_dir};
use serde_json::{Map, Value, json};

pub use starvelab_diagnose::Source;

pub use self::diff::{Diff, LabRequest};
pub use self::finding::{FindSource, FindingView};

/// The lessons' source, for pages that are made where no lesson can be imported.
#[derive(Clone, Copy)]
pub struct LessonCode {
    pub around: FindSource,
    /// Compares the handlers of a fault and of its fix.
    pub diff: fn(LabRequest, LabRequest) -> Option<Diff>,
}

static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets");

/// The page in `assets/{name}/` as one file that needs no other.
///
/// An import map holds each module as a `data:` URL, which does a bundler's job with no build step.
pub fn render(name: &str, data: &Value) -> String {
    let files = |extension: &'static str| {
        ["shared", name]
            .into_iter()
            .filter_map(|folder| ASSETS.get_dir(folder))
            .flat_map(Dir::files)
            .filter(move |file| file.path().extension() == Some(extension.as_ref()))
    };
    let imports: Map<_, _> = files("js").map(import).collect();
    let styles: String = files("css").filter_map(File::contents_utf8).collect();
    // Inside a script element, only a `<` can end the element or begin a comment.
    let data = data.to_string().replace('<', "\\u003c");
    format!(
        include_str!("../../../assets/page.html"),
        name = name,
        body = text(&format!("{name}/body.html")),
        styles = text("vendor/uplot/uPlot.min.css").to_owned() + &styles,
        uplot = text("vendor/uplot/uPlot.iife.min.js"),
        uplot_licence = text("vendor/uplot/LICENSE"),
        import_map = json!({ "imports": imports }),
        data = data,
    )
}

fn import(module: &File) -> (String, Value) {
    let path = module.path().display();
    let name_for_debuggers = format!("//# sourceURL={path}");
    let code = BASE64_STANDARD.encode([module.contents(), name_for_debuggers.as_bytes()].concat());
    (format!("#{path}"), format!("data:text/javascript;charset=utf-8;base64,{code}").into())
}

fn text(path: &str) -> &'static str {
    let file = ASSETS.get_file(path).and_then(File::contents_utf8);
    file.expect("the asset is embedded")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_cannot_end_its_element() {
        let data = json!({ "title": "</script><!--<script>" });
        let page = render("report", &data);
        let (_, rest) = page.split_once(r#"id="data">"#).unwrap();
        let (embedded, _) = rest.split_once('<').unwrap();
        assert_eq!(serde_json::from_str::<Value>(embedded).unwrap(), data);
    }
}
