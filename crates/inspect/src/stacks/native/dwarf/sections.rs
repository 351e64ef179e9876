//! The sections that lines and inlined functions are read from.
//!
//! Split debug data is not opened: its paths are the program's to choose, and rustc leaves lines and
//! inlined functions in the program.

use std::borrow::Cow;
use std::ops::Deref;

use gimli::{EndianSlice, LittleEndian, SectionId};
use object::{Object, ObjectSection};

use super::metered::{Budget, MeteredSlice};
use crate::stacks::native::elf::MappedFile;

pub(super) const WANTED: [SectionId; 9] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

type Bytes = Box<dyn Deref<Target = [u8]> + Send>;

pub(super) struct Sections(Vec<(SectionId, Bytes)>);

impl Sections {
    pub fn read(file: &MappedFile, budget: &Budget) -> Option<Self> {
        let elf = file.elf()?;
        let mut sections = Vec::new();
        for id in WANTED {
            let Some(section) = elf.section_by_name(id.name()) else { continue };
            let data = section.compressed_data().ok()?;
            if data.format != object::CompressionFormat::None {
                let left = budget.unpacked_bytes.get().checked_sub(data.uncompressed_size)?;
                budget.unpacked_bytes.set(left);
            }
            let bytes: Bytes = match data.decompress().ok()? {
                Cow::Borrowed(_) => Box::new(file.section(&elf, id.name())?),
                Cow::Owned(unpacked) => Box::new(unpacked),
            };
            sections.push((id, bytes));
        }
        Some(Self(sections))
    }

    /// Empty if the file has no such section.
    pub fn get(&self, wanted: SectionId) -> MeteredSlice<'_> {
        let bytes = self.0.iter().find(|(id, _)| *id == wanted).map(|(_, bytes)| &***bytes);
        MeteredSlice(EndianSlice::new(bytes.unwrap_or_default(), LittleEndian))
    }
}
