//! What users read is tested too.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::support::{Workspace, finish, machine, starvelab};

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    docs.chain(["README.md".into(), "probe/README.md".into()]).collect()
}

fn read(page: impl AsRef<Path>) -> String {
    std::fs::read_to_string(page).unwrap()
}

#[test]
fn every_link_to_a_file_leads_somewhere() {
    for page in pages() {
        // Without its blocks of code.
        let text: String = read(&page).split("```").step_by(2).collect();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(
                page.with_file_name(target).exists() || target.is_empty(),
                "{page:?}: {target}"
            );
        }
    }
}

/// The folders at and below `folder` that hold a file, without those that git ignores.
fn folders(folder: &Path, ignored: &[&str]) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap());
    let mut found = Vec::new();
    for entry in entries {
        let name = entry.file_name().into_string().unwrap();
        let is_hidden = name.starts_with('.') && name != ".ci";
        if is_hidden || ignored.iter().any(|ignored| entry.path().ends_with(ignored)) {
            continue;
        }
        match entry.file_type().unwrap().is_dir() {
            true => found.extend(folders(&entry.path(), ignored)),
            false => found.push(folder.to_owned()),
        }
    }
    found
}

/// A folder has a row of its own, or the row of a folder above it names each step down to it.
#[test]
fn the_architecture_page_names_every_folder() {
    let page = read("docs/architecture.md");
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("/` | "));
    let rows: Vec<_> = rows.collect();
    for (folder, _) in &rows {
        assert!(Path::new(folder).is_dir(), "docs/architecture.md names {folder}, which is gone");
    }

    let gitignore = read(".gitignore");
    let mut ignored: Vec<_> = gitignore.lines().map(|line| line.trim_matches('/')).collect();
    ignored.retain(|line| !line.is_empty());
    ignored.extend(["target", "fuzz/seeds"]);
    let is_named = |folder: &Path| {
        rows.iter().any(|(above, text)| {
            let is_in_text =
                |step: &OsStr| step == "src" || text.split(['`', '/']).any(|word| step == word);
            folder.strip_prefix(above).is_ok_and(|steps| steps.iter().all(is_in_text))
        })
    };
    let all = folders(Path::new("."), &ignored);
    let all = all.iter().map(|folder| folder.strip_prefix(".").unwrap());
    let missing: BTreeSet<_> = all
        .filter(|folder| !["", "src"].map(Path::new).contains(folder) && !is_named(folder))
        .collect();
    assert!(missing.is_empty(), "docs/architecture.md does not name {missing:?}");
}

#[test]
fn the_lessons_page_and_list_have_every_scenario_in_the_same_order() {
    let page = read("docs/lessons.md");
    let rows = page.lines().filter(|line| line.starts_with("| |") || line.starts_with("| ★"));
    let documented: Vec<_> = rows.filter_map(|row| row.split('`').nth(1)).collect();
    let list = finish(starvelab().arg("list")).exited_with(0).stdout;
    let listed: Vec<_> = list.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(documented, listed);
}

#[tokio::test]
async fn the_example_scenario_passes() {
    let _alone = machine().await;
    let page = read("docs/scenarios.md");
    let example = page.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    Workspace::new().run_scenario(example, &[]).exited_with(0);
}

#[test]
fn there_are_completions_a_version_and_a_schema() {
    let output = |arguments: &[&str]| finish(starvelab().args(arguments)).exited_with(0);
    assert!(output(&["completions", "zsh"]).stdout.contains("--blocking-threads"));
    assert!(output(&["--version"]).stdout.contains(env!("CARGO_PKG_VERSION")));
    assert!(output(&["schema"]).json()["$defs"]["LoadTable"]["properties"]["rate"].is_object());
}
