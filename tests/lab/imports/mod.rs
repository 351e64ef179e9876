//! Imports point one way, in every crate. docs/architecture.md shows the order.

mod circles;
mod modules;

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use self::circles::circles;
use self::modules::{Import, imports};
use crate::support::{finish, repository};

/// Each folder of `src/`, and those that it may import.
const LAYERS: [(&str, &[&str]); 6] = [
    ("cli", &["app", "measure", "lessons", "lab", "http"]),
    ("app", &["measure", "lessons", "lab", "http"]),
    ("measure", &["http"]),
    ("lessons", &["lab", "http"]),
    ("lab", &["http"]),
    ("http", &[]),
];

#[test]
fn no_crate_has_a_circle() {
    let roots = crate_roots();
    assert!(roots.contains(&repository().join("probe/src/lib.rs")), "{roots:?}");
    let found = Vec::from_iter(roots.iter().flat_map(|root| circles(&imports(root), repository())));
    assert!(found.is_empty(), "imports go in a circle:\n\n{}\n", found.join("\n\n"));
}

#[test]
fn the_layers_of_src_keep_their_order() {
    let found = against_the_order(&repository().join("src"));
    assert!(found.is_empty(), "imports point the wrong way:\n\n{}\n", found.join("\n"));
}

/// The first file of each library and program in the workspace.
fn crate_roots() -> Vec<PathBuf> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let workspace = finish(Command::new(env!("CARGO")).args(arguments)).exited_with(0).json();
    let packages = workspace["packages"].as_array().unwrap().iter();
    packages
        .flat_map(|package| package["targets"].as_array().unwrap())
        .filter(|target| target["kind"][0] == "lib" || target["kind"][0] == "bin")
        .map(|target| target["src_path"].as_str().unwrap().into())
        .collect()
}

fn against_the_order(src: &Path) -> Vec<String> {
    let describe = |Import { from, to, item }| {
        let (from, to) = (from.strip_prefix(src).unwrap(), to.strip_prefix(src).unwrap());
        let may_import = |(layer, below): &(&str, &[&str])| {
            from.starts_with(layer) && below.iter().chain([layer]).any(|one| to.starts_with(one))
        };
        let text = format!("{} uses `{item}` from {}", from.display(), to.display());
        (!LAYERS.iter().any(may_import)).then_some(text)
    };
    imports(&src.join("lib.rs")).into_iter().filter_map(describe).collect()
}

fn made_up(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let file = folder.path().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    folder
}

fn circles_in(files: &[(&str, &str)]) -> Vec<String> {
    let folder = made_up(files);
    circles(&imports(&folder.path().join("lib.rs")), folder.path())
}

#[test]
fn a_circle_is_found_however_the_import_is_written() {
    for b in [
        "use crate::a::A;",
        "use super::{a::{self as first}}; fn f(_: first::A) {}",
        "use crate::Renamed;",
        "use super::a::*; fn f(_: A) {}",
        "pub use crate::a::A; fn f(_: A) {}",
        "fn f() { println!(\"{:?}\", (1, crate::a::A)) }",
        "#[command(default = super::a::A)] struct Flags;",
        "mod inner { fn f(_: super::super::a::A) {} }",
    ] {
        let found = circles_in(&[
            ("lib.rs", "mod a; mod b; pub use a::A as Renamed;"),
            ("a.rs", "pub struct A; use crate::b::B;"),
            ("b.rs", &format!("pub struct B; {b}")),
        ]);
        let circle = "a.rs -> b.rs -> a.rs
    a.rs uses `B` from b.rs
    b.rs uses `A` from a.rs";
        assert_eq!(found, [circle], "{b}");
    }
}

#[test]
fn a_parent_may_re_export_a_child_that_imports_it_but_not_use_that_child() {
    let with_parent = |parent: &str| {
        let parent = format!("mod child; pub struct Parent; {parent}");
        circles_in(&[("lib.rs", &parent), ("child.rs", "use super::Parent; pub fn child() {}")])
    };
    assert!(with_parent("pub use self::child::child;").is_empty());
    assert!(with_parent("#[cfg(test)] mod tests { use super::child::child; }").is_empty());
    assert_eq!(with_parent("pub use self::child::child; fn f() { child() }").len(), 1);
}

#[test]
fn folders_can_be_in_a_circle_although_no_files_are() {
    let files = [
        ("lib.rs", "mod lab; mod lessons;"),
        (
            "lab/mod.rs",
            "#[cfg_attr(unix, path = \"unix.rs\")] mod low; use crate::lessons::low::Low;",
        ),
        ("lab/unix.rs", "pub struct Low;"),
        ("lessons/mod.rs", "pub mod low; use crate::lab::low::Low;"),
        ("lessons/low.rs", "pub struct Low;"),
    ];
    assert!(circles_in(&files)[0].starts_with("lab -> lessons -> lab\n"));
    let wrong_way = against_the_order(made_up(&files).path());
    assert_eq!(wrong_way, ["lab/mod.rs uses `Low` from lessons/low.rs"]);
}
