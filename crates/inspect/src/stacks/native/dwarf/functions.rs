//! Where one compilation unit's functions lie, and what was inlined into them.

use std::cell::OnceCell;

use gimli::{DwTag, Range, Result, UnitOffset, UnitRef};

use super::metered::MeteredSlice;

/// The description of a function, or of an inlined call, and one stretch of its code.
struct Code {
    addresses: Range,
    entry: UnitOffset,
}

pub(super) struct Functions(Vec<(Code, OnceCell<Vec<Code>>)>);

impl Functions {
    pub fn index(unit: UnitRef<MeteredSlice>) -> Result<Self> {
        let functions = code_within(unit, unit.header.root_offset(), gimli::DW_TAG_subprogram)?;
        Ok(Self(functions.into_iter().map(|function| (function, OnceCell::new())).collect()))
    }

    /// The function at `address` and the calls that were inlined there, outermost first.
    pub fn at(&self, unit: UnitRef<MeteredSlice>, address: u64) -> Vec<UnitOffset> {
        let holds = |code: &Code| contains(code.addresses, address);
        let Some((function, inlined)) = self.0.iter().find(|(code, _)| holds(code)) else {
            return Vec::new();
        };
        let inlined = inlined.get_or_init(|| {
            code_within(unit, function.entry, gimli::DW_TAG_inlined_subroutine).unwrap_or_default()
        });
        let nested = std::iter::once(function).chain(inlined.iter().filter(|code| holds(code)));
        nested.map(|code| code.entry).collect()
    }
}

/// The entries with `tag` at any depth below `parent`, each before its children.
fn code_within(unit: UnitRef<MeteredSlice>, parent: UnitOffset, tag: DwTag) -> Result<Vec<Code>> {
    let mut found = Vec::new();
    let mut entries = unit.entries_raw(Some(parent))?;
    loop {
        let entry = entries.next_offset();
        if let Some(layout) = entries.read_abbreviation()? {
            entries.skip_attributes(layout.attributes())?;
            if layout.tag() == tag {
                found.extend(
                    code_of(unit, entry)?.into_iter().map(|addresses| Code { addresses, entry }),
                );
            }
        }
        if entries.next_depth() <= 0 || entries.is_empty() {
            return Ok(found);
        }
    }
}

/// Without the code that the linker dropped, which it leaves at the first or the last address.
pub(super) fn code_of(unit: UnitRef<MeteredSlice>, entry: UnitOffset) -> Result<Vec<Range>> {
    let entry = unit.entry(entry)?;
    let start = entry.attr_value(gimli::DW_AT_low_pc).map(|start| unit.attr_address(start));
    // gimli would add the length to that last address, and panic in a debug build.
    if start.transpose()?.flatten() == Some(u64::MAX) {
        return Ok(Vec::new());
    }
    let mut ranges = unit.die_ranges(&entry)?;
    let ranges = std::iter::from_fn(|| ranges.next().ok()?);
    Ok(ranges.filter(|range| 0 < range.begin && range.begin < range.end).collect())
}

pub(super) fn contains(range: Range, address: u64) -> bool {
    (range.begin..range.end).contains(&address)
}
