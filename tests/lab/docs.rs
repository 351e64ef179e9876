//! What users read is tested too.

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
        let text = read(&page);
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(
                page.with_file_name(target).exists() || target.is_empty(),
                "{page:?}: {target}"
            );
        }
    }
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
