//! Names the code in one file, from its symbols and line tables.

use std::collections::BTreeSet;

use super::dwarf::{Budget, LineTables, SourceFrame};
use super::elf::MappedFile;
use super::symbols::{Symbols, demangle};
use crate::diagnosis::Frame;
use crate::text::{MAX_NAME, MAX_PATH, printable};

const MAX_MERGED: usize = 16;

pub(super) struct DebugData {
    pub symbols: Symbols,
    lines: Option<LineTables>,
    file: MappedFile,
}

impl DebugData {
    pub fn read(file: &MappedFile, budget: &Budget) -> Self {
        let lines = LineTables::read(file, budget);
        Self { symbols: Symbols::read(file, budget).unwrap_or_default(), lines, file: file.clone() }
    }

    pub fn release_pages(&self) {
        self.file.release_pages();
    }

    /// The function at `address`, after those that were inlined into it there.
    pub fn frames_at(&self, address: u64, budget: &Budget) -> Vec<Frame> {
        let in_source = self.lines.iter().flat_map(|lines| lines.frames_at(address, budget));
        let mut frames: Vec<_> = in_source.map(shown).collect();
        let symbols: Vec<_> = self.symbols.at(address).take(MAX_MERGED).collect();
        let names: BTreeSet<_> =
            symbols.iter().map(|name| named(&demangle(name)).function).collect();
        // The symbol has the function's full path, where line tables give only its last part.
        let known = frames.last().map(|frame| &frame.function).filter(|name| names.contains(*name));
        let Some(name) = known.or(names.iter().min_by_key(|name| name.len())).cloned() else {
            return frames;
        };
        // A C library gives one function several names, and that is no merging.
        let merged_with = names.into_iter().filter(|other| *other != name && other.contains("::"));
        let outermost =
            Frame { merged_with: merged_with.collect(), ..frames.pop().unwrap_or_default() };
        frames.iter_mut().for_each(|inlined| inlined.merged_with = outermost.merged_with.clone());
        frames.push(Frame { function: name, ..outermost });
        frames
    }
}

fn shown(frame: SourceFrame) -> Frame {
    Frame {
        file: frame.file.map(|file| printable(&file, MAX_PATH)),
        line: frame.line,
        ..named(&demangle(frame.function.as_bytes()))
    }
}

pub(super) fn named(function: &str) -> Frame {
    Frame { function: printable(function, MAX_NAME), ..Frame::default() }
}
