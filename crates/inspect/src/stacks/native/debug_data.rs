//! Names the code in one file, from its symbols and line tables.

use std::borrow::Cow;
use std::collections::BTreeSet;

use addr2line::gimli::{self, EndianSlice, LittleEndian, SectionId};
use object::{Object, ObjectSection};

use super::elf::MappedFile;
use super::metered::{Budget, MeteredSlice, metered};
use super::symbols::{Symbols, demangle};
use crate::diagnosis::Frame;
use crate::text::{MAX_NAME, MAX_PATH, printable};

const MAX_INLINED: usize = 128;
const MAX_MERGED: usize = 16;

/// The sections that lines and inlined functions are read from.
const SECTIONS: [SectionId; 10] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

type Sections = Vec<(SectionId, Box<dyn std::ops::Deref<Target = [u8]> + Send>)>;
type Context<'a> = addr2line::Context<MeteredSlice<'a>>;

self_cell::self_cell!(
    struct LineTables {
        owner: Sections,
        #[not_covariant]
        dependent: Context,
    }
);

pub(super) struct DebugData {
    pub symbols: Symbols,
    lines: Option<LineTables>,
    file: MappedFile,
}

impl DebugData {
    pub fn read(file: &MappedFile, budget: &Budget) -> Self {
        let lines = metered(file, budget, || line_tables(file, budget));
        Self { symbols: Symbols::read(file, budget).unwrap_or_default(), lines, file: file.clone() }
    }

    pub fn release_pages(&self) {
        self.file.release_pages();
    }

    /// The function at `address`, after those that were inlined into it there.
    pub fn frames_at(&self, address: u64, budget: &Budget) -> Vec<Frame> {
        let mut frames = self.lines.as_ref().map_or_else(Vec::new, |lines| {
            lines.with_dependent(|_, context| {
                metered(&self.file, budget, || source_frames(context, address))
            })
        });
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

fn line_tables(file: &MappedFile, budget: &Budget) -> Option<LineTables> {
    let elf = file.elf()?;
    let mut sections = Sections::new();
    for id in SECTIONS {
        let Some(section) = elf.section_by_name(id.name()) else { continue };
        let data = section.compressed_data().ok()?;
        if data.format != object::CompressionFormat::None {
            let left = budget.unpacked_bytes.get().checked_sub(data.uncompressed_size)?;
            budget.unpacked_bytes.set(left);
        }
        sections.push(match data.decompress().ok()? {
            Cow::Borrowed(_) => (id, Box::new(file.section(&elf, id.name())?)),
            Cow::Owned(unpacked) => (id, Box::new(unpacked)),
        });
    }
    let tables = LineTables::try_new(sections, |sections| {
        let mut dwarf = gimli::Dwarf::load(|wanted| {
            let bytes = sections.iter().find(|(id, _)| *id == wanted).map(|(_, bytes)| &***bytes);
            Ok::<_, gimli::Error>(MeteredSlice(EndianSlice::new(
                bytes.unwrap_or_default(),
                LittleEndian,
            )))
        })?;
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        Context::from_dwarf(dwarf)
    });
    tables.ok()
}

fn source_frames(context: &Context, address: u64) -> Vec<Frame> {
    // Split debug data is not opened: its paths are the program's to choose, and rustc leaves
    // lines and inlined functions in the program.
    let Ok(mut found) = context.find_frames(address).skip_all_loads() else {
        return Vec::new();
    };
    let frames = std::iter::from_fn(|| found.next().ok().flatten()).map(|frame| {
        let name = frame.function.as_ref().and_then(|name| name.demangle().ok());
        let location = frame.location.as_ref();
        Frame {
            file: location.and_then(|at| at.file).map(|file| printable(file, MAX_PATH)),
            line: location.and_then(|at| at.line),
            ..named(&name.unwrap_or_default())
        }
    });
    frames.take(MAX_INLINED).collect()
}

pub(super) fn named(function: &str) -> Frame {
    Frame { function: printable(function, MAX_NAME), ..Frame::default() }
}
