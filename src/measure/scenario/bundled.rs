//! The scenarios that are built into the binary, and finding one by name or path.

use std::path::Path;

use anyhow::{Context, bail};
use clap::Command;
use include_dir::{Dir, include_dir};

use super::Scenario;
use crate::measure::input;
use starvelab_common::spelling::suggestion;

static FOLDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
const FIRST: &str = "incident";
const MAX_FILE_BYTES: u64 = 256 * 1024;

/// In reading order: each names the next.
pub fn all(serve: &Command) -> anyhow::Result<Vec<Scenario>> {
    let next =
        |last: &anyhow::Result<Scenario>| Some(by_name(last.as_ref().ok()?.next.as_ref()?, serve));
    std::iter::successors(Some(by_name(FIRST, serve)), next).take(names().count()).collect()
}

pub fn by_name(name: &str, serve: &Command) -> anyhow::Result<Scenario> {
    let file_name = format!("{}.toml", name.to_lowercase());
    let Some(text) = FOLDER.get_file(&file_name).and_then(|file| file.contents_utf8()) else {
        bail!(
            "there is no scenario `{name}`{} (`starvelab list` shows them all)",
            suggestion(name, names())
        );
    };
    Scenario::parse(Path::new(&file_name), text, serve)
}

/// A bundled scenario, or else the user's own file.
pub fn by_name_or_path(argument: &str, serve: &Command) -> anyhow::Result<Scenario> {
    let path = Path::new(argument);
    let is_bundled = names().any(|name| name == argument);
    if is_bundled || !(path.is_file() || argument.contains(['.', '/'])) {
        return by_name(argument, serve);
    }
    let text = String::from_utf8(input::read(path, MAX_FILE_BYTES)?)
        .with_context(|| format!("cannot read {argument}: it must be saved as UTF-8"))?;
    Scenario::parse(path, &text, serve)
}

fn names() -> impl Iterator<Item = &'static str> {
    let paths = FOLDER.files().filter_map(|file| file.path().to_str());
    paths.filter_map(|path| path.strip_suffix(".toml"))
}
