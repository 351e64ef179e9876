//! Finds circles of imports, between files and between folders taken as a whole.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::modules::Import;

/// For each pair of siblings, an import that makes the first depend on the second.
type Graph<'a> = BTreeMap<(PathBuf, PathBuf), &'a Import>;

/// Each circle as text, one import to a line, with paths relative to `root`.
///
/// A circle of files is also a circle among the entries of the one folder that holds them all, so
/// only siblings are compared.
pub fn circles(imports: &BTreeSet<Import>, root: &Path) -> Vec<String> {
    let graph: Graph = imports.iter().map(|import| (siblings(import), import)).collect();
    let short = |path: &Path| path.strip_prefix(root).unwrap().display().to_string();

    let mut circles = BTreeMap::new();
    for (from, to) in graph.keys() {
        let Some(way_back) = shortest_way(&graph, to, from) else { continue };
        let stops = [vec![from.clone()], way_back].concat();
        let mut text = Vec::from_iter(stops.iter().map(|stop| short(stop))).join(" -> ");
        for pair in stops.windows(2) {
            let Import { from, to, item } = graph[&(pair[0].clone(), pair[1].clone())];
            text += &format!("\n    {} uses `{item}` from {}", short(from), short(to));
        }
        circles.entry(BTreeSet::from_iter(stops)).or_insert(text);
    }
    circles.into_values().collect()
}

/// The two entries of one folder that are, or hold, the two files.
fn siblings(Import { from, to, .. }: &Import) -> (PathBuf, PathBuf) {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    (from.iter().take(shared + 1).collect(), to.iter().take(shared + 1).collect())
}

fn shortest_way(graph: &Graph, start: &Path, end: &Path) -> Option<Vec<PathBuf>> {
    let mut ways = VecDeque::from([vec![start.to_owned()]]);
    let mut seen = BTreeSet::new();
    while let Some(way) = ways.pop_front() {
        let here = way.last()?;
        if here == end {
            return Some(way);
        }
        let steps = graph.keys().filter(|(from, to)| from == here && seen.insert(to));
        ways.extend(steps.map(|(_, to)| [&way[..], std::slice::from_ref(to)].concat()));
    }
    None
}
