//! One compilation unit's line table.

use std::cell::OnceCell;
use std::num::NonZeroU64;
use std::path::PathBuf;

use gimli::{CompleteLineProgram, LineSequence, Reader, UnitRef};

use super::metered::MeteredSlice;

/// A line, and the number of its file in the unit.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub file: Option<u64>,
    pub line: Option<u32>,
}

/// Each place holds from its address until the next.
type Rows = Vec<(u64, Place)>;

pub(super) struct Lines<'a> {
    program: CompleteLineProgram<MeteredSlice<'a>>,
    /// rustc writes a sequence of rows for each function.
    sequences: Vec<(LineSequence<MeteredSlice<'a>>, OnceCell<Rows>)>,
}

impl<'a> Lines<'a> {
    pub fn index(unit: UnitRef<MeteredSlice<'a>>) -> Option<Self> {
        let (program, sequences) = unit.line_program.clone()?.sequences().ok()?;
        let linked = sequences.into_iter().filter(|sequence| sequence.start > 0);
        Some(Self { program, sequences: linked.map(|it| (it, OnceCell::new())).collect() })
    }

    pub fn at(&self, address: u64) -> Option<Place> {
        let mut sequences = self.sequences.iter();
        let (sequence, rows) = sequences.find(|(it, _)| (it.start..it.end).contains(&address))?;
        let rows = rows.get_or_init(|| self.rows(sequence));
        Some(rows[..rows.partition_point(|(start, _)| *start <= address)].last()?.1)
    }

    fn rows(&self, sequence: &LineSequence<MeteredSlice<'a>>) -> Rows {
        let mut rows = self.program.resume_from(sequence);
        let next = || {
            let (_, row) = rows.next_row().ok()??;
            let line = row.line().map(NonZeroU64::get).map(|line| line as u32);
            Some((row.address(), Place { file: Some(row.file_index()), line }))
        };
        std::iter::from_fn(next).collect()
    }
}

/// The path that the compiler knew the unit's file with that `number` by.
pub(super) fn path(unit: UnitRef<MeteredSlice>, number: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    // Before version 5, files count from 1.
    let file = header.file(number).filter(|_| number > 0 || header.version() >= 5)?;
    let folder = file.directory(header).filter(|_| file.directory_index() > 0);
    let text = |value| unit.attr_string(value).ok();
    let parts = [unit.comp_dir, folder.and_then(text), Some(text(file.path_name())?)];
    let parts = parts.iter().flatten().filter_map(|part| part.to_string_lossy().ok());
    Some(parts.map(String::from).collect::<PathBuf>().to_string_lossy().into_owned())
}
