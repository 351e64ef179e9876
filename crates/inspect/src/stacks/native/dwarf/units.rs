//! A file's compilation units. Each is parsed when it is first needed.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use gimli::{
    Abbreviations, AttributeValue, DebugAbbrevOffset, DebugInfoOffset, Dwarf, Range, Reader,
    Result, UnitHeader, UnitOffset, UnitRef,
};

use super::functions::{Functions, code_of, contains};
use super::lines::{Lines, Place, path};
use super::metered::MeteredSlice;

const MAX_INLINED: usize = 128;
/// Several units describe one address only where the linker merged their functions.
const MAX_UNITS_TRIED: usize = 16;
/// A call refers to its function, and that to its declaration. A longer chain may be a circle.
const MAX_REFERENCES: usize = 16;

#[derive(Debug, PartialEq)]
pub(in crate::stacks::native) struct SourceFrame {
    /// Mangled, and empty if unknown.
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

pub(super) struct Units<'a> {
    dwarf: Dwarf<MeteredSlice<'a>>,
    /// In the order of the file.
    units: Vec<(DebugInfoOffset, OnceCell<Option<Box<Unit<'a>>>>)>,
    /// Which of them describes which addresses.
    code: Vec<(Range, usize)>,
    /// The table that was parsed last. With LTO, thousands of units share one.
    abbreviations: Cell<Option<(DebugAbbrevOffset, Arc<Abbreviations>)>>,
}

struct Unit<'a> {
    parsed: gimli::Unit<MeteredSlice<'a>>,
    functions: OnceCell<Option<Functions>>,
    lines: OnceCell<Option<Lines<'a>>>,
    /// Kept so that an address that is looked up again takes no reads from the budget.
    calls: RefCell<HashMap<UnitOffset, Call<'a>>>,
}

/// A function and, if it was inlined, the place that called it.
#[derive(Clone, Copy, Default)]
struct Call<'a> {
    function: Option<MeteredSlice<'a>>,
    from: Place,
}

impl<'a> Units<'a> {
    pub fn index(dwarf: Dwarf<MeteredSlice<'a>>) -> Result<Self> {
        let (units, code, abbreviations) = Default::default();
        let mut all = Self { dwarf, units, code, abbreviations };
        let mut headers = all.dwarf.units();
        while let Some(header) = headers.next()? {
            let code = all
                .parse(header)
                .and_then(|unit| code_of(unit.unit_ref(&all.dwarf), header.root_offset()));
            all.code.extend(code.into_iter().flatten().map(|range| (range, all.units.len())));
            all.units.push((DebugInfoOffset(header.offset().0), OnceCell::new()));
        }
        // There is a range for each function, but most of a unit's functions lie side by side.
        all.code.sort_unstable_by_key(|(range, unit)| (range.begin, *unit));
        all.code.dedup_by(|(next, next_unit), (range, unit)| {
            if next_unit == unit {
                range.end = range.end.max(next.end);
            }
            next_unit == unit
        });
        all.code.shrink_to_fit();
        Ok(all)
    }

    /// Innermost first.
    pub fn frames_at(&self, address: u64) -> Vec<SourceFrame> {
        let describing = self.code.iter().filter(|(range, _)| contains(*range, address));
        let mut units = describing.take(MAX_UNITS_TRIED).filter_map(|(_, index)| self.unit(*index));
        units.find_map(|unit| self.frames_in(unit, address)).unwrap_or_default()
    }

    fn frames_in(&self, unit: &Unit<'a>, address: u64) -> Option<Vec<SourceFrame>> {
        let parsed = unit.parsed.unit_ref(&self.dwarf);
        let frame = |function: Option<MeteredSlice>, place: Place| SourceFrame {
            function: function
                .and_then(|it| Some(it.to_string_lossy().ok()?.into_owned()))
                .unwrap_or_default(),
            file: place.file.and_then(|file| path(parsed, file)),
            line: place.line,
        };
        let lines = unit.lines.get_or_init(|| Lines::index(parsed));
        let innermost = lines.as_ref().and_then(|lines| lines.at(address));
        let functions = unit.functions.get_or_init(|| Functions::index(parsed).ok());
        let nested = functions.as_ref().map(|it| it.at(parsed, address)).unwrap_or_default();
        if nested.is_empty() {
            return Some(vec![frame(None, innermost?)]);
        }
        let mut calls = unit.calls.borrow_mut();
        let mut place = innermost.unwrap_or_default();
        let frames = nested.into_iter().rev().take(MAX_INLINED).map(|entry| {
            let call =
                *calls.entry(entry).or_insert_with(|| self.call(parsed, entry).unwrap_or_default());
            frame(call.function, std::mem::replace(&mut place, call.from))
        });
        Some(frames.collect())
    }

    fn call(&self, unit: UnitRef<MeteredSlice<'a>>, entry: UnitOffset) -> Option<Call<'a>> {
        let call = unit.entry(entry).ok()?;
        let number = |name| call.attr(name)?.udata_value();
        let line = number(gimli::DW_AT_call_line).filter(|line| *line > 0).map(|line| line as u32);
        let from = Place { file: number(gimli::DW_AT_call_file), line };
        Some(Call { function: self.name(unit, entry, MAX_REFERENCES), from })
    }

    fn name(
        &self,
        unit: UnitRef<MeteredSlice<'a>>,
        entry: UnitOffset,
        references: usize,
    ) -> Option<MeteredSlice<'a>> {
        let entry = unit.entry(entry).ok()?;
        let first = |names: [_; 2]| names.into_iter().find_map(|name| entry.attr_value(name));
        if let Some(name) = first([gimli::DW_AT_linkage_name, gimli::DW_AT_name]) {
            return unit.attr_string(name).ok();
        }
        let references = references.checked_sub(1)?;
        match first([gimli::DW_AT_abstract_origin, gimli::DW_AT_specification])? {
            AttributeValue::UnitRef(entry) => self.name(unit, entry, references),
            AttributeValue::DebugInfoRef(offset) => {
                let after = self.units.partition_point(|(start, _)| *start <= offset);
                let other = self.unit(after.checked_sub(1)?)?.parsed.unit_ref(&self.dwarf);
                self.name(other, offset.to_unit_offset(&other.header)?, references)
            }
            _ => None,
        }
    }

    fn unit(&self, index: usize) -> Option<&Unit<'a>> {
        let (offset, unit) = &self.units[index];
        let parse = || {
            let parsed = self.parse(self.dwarf.unit_header(*offset).ok()?).ok()?;
            let (functions, lines, calls) = Default::default();
            Some(Box::new(Unit { parsed, functions, lines, calls }))
        };
        unit.get_or_init(parse).as_deref()
    }

    fn parse(&self, header: UnitHeader<MeteredSlice<'a>>) -> Result<gimli::Unit<MeteredSlice<'a>>> {
        let table = match self.abbreviations.take() {
            Some((offset, table)) if offset == header.debug_abbrev_offset() => table,
            _ => self.dwarf.abbreviations(&header)?,
        };
        self.abbreviations.set(Some((header.debug_abbrev_offset(), Arc::clone(&table))));
        gimli::Unit::new_with_abbreviations(&self.dwarf, header, table)
    }
}
