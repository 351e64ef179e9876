//! The source lines and inlined functions at an address.
//!
//! Only the functions that are asked about are kept in memory. addr2line, against which this is
//! tested, keeps every unit's header and each used unit's whole line table: some 30 MB for the lab.

mod functions;
#[cfg(fuzzing)]
pub(crate) mod fuzz;
mod lines;
mod metered;
mod sections;
#[cfg(test)]
mod tests;
mod units;

use gimli::Dwarf;

pub(super) use self::metered::Budget;
use self::metered::metered;
use self::sections::Sections;
pub(super) use self::units::SourceFrame;
use self::units::Units;
use super::elf::MappedFile;

self_cell::self_cell!(
    struct Parsed {
        owner: Sections,
        #[not_covariant]
        dependent: Units,
    }
);

pub(super) struct LineTables {
    parsed: Parsed,
    file: MappedFile,
}

impl LineTables {
    pub fn read(file: &MappedFile, budget: &Budget) -> Option<Self> {
        let parsed = Parsed::try_new(Sections::read(file, budget)?, |sections| {
            metered(file, budget, || {
                Units::index(Dwarf::load(|id| Ok::<_, gimli::Error>(sections.get(id)))?)
            })
        });
        Some(Self { parsed: parsed.ok()?, file: file.clone() })
    }

    /// The function at `address`, after those that were inlined into it there.
    pub fn frames_at(&self, address: u64, budget: &Budget) -> Vec<SourceFrame> {
        self.parsed
            .with_dependent(|_, units| metered(&self.file, budget, || units.frames_at(address)))
    }
}
