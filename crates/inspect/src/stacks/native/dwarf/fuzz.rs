//! Debug data comes from a program that nobody vouches for.

use gimli::{Dwarf, EndianSlice, LittleEndian};

use super::metered::{Budget, MeteredSlice, metered};
use super::sections::WANTED;
use super::units::Units;
use crate::stacks::native::elf::MappedFile;

/// Takes the input as the sections, with `----` between them, of a program with code at 0x1000.
pub fn fuzz_debug_data(input: &[u8]) {
    let ends = memchr::memmem::find_iter(input, "----").chain([input.len()]);
    let parts = ends.scan(0, |start, end| Some(&input[std::mem::replace(start, end + 4)..end]));
    let sections = Vec::from_iter(WANTED.into_iter().zip(parts));
    let section = |wanted| {
        let bytes = sections.iter().find(|(id, _)| *id == wanted).map(|(_, bytes)| *bytes);
        Ok::<_, ()>(MeteredSlice(EndianSlice::new(bytes.unwrap_or_default(), LittleEndian)))
    };
    let any_file = MappedFile::open("/proc/self/exe".as_ref()).unwrap();
    metered(&any_file, &Budget::default(), || {
        let Ok(units) = Units::index(Dwarf::load(section).unwrap()) else { return };
        (0x1000..0x1080).for_each(|address| drop(units.frames_at(address)));
    });
}
