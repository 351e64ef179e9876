//! Bounds the work that debug data can cause, since it comes from a program that nobody vouches for.
//!
//! The parser's time and memory grow with what it reads. So each read is counted, and fails once too
//! many were made.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use gimli::{EndianSlice, Error, LittleEndian, Reader, ReaderOffsetId, Result};

use crate::stacks::native::elf::MappedFile;

/// Looking up a stack in a large service takes a few million reads.
const MAX_READS: u64 = 1 << 27;
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// Several times as many as the largest programs have.
const MAX_FUNCTIONS: usize = 1 << 22;
/// The parser touches a little of every part of the file, and the kernel maps much more around it.
const READS_BETWEEN_RELEASES: u64 = 1 << 16;

thread_local! {
    static READS_LEFT: Cell<u64> = const { Cell::new(0) };
    static FILE: RefCell<Option<MappedFile>> = const { RefCell::new(None) };
}

/// What is left for the program and all of its libraries together.
pub(in crate::stacks::native) struct Budget {
    pub reads: Cell<u64>,
    pub unpacked_bytes: Cell<u64>,
    pub functions: Cell<usize>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            reads: MAX_READS.into(),
            unpacked_bytes: MAX_UNPACKED_BYTES.into(),
            functions: MAX_FUNCTIONS.into(),
        }
    }
}

/// Runs `parse` on `file`, and takes the reads that it makes from the budget.
pub(super) fn metered<T>(file: &MappedFile, budget: &Budget, parse: impl FnOnce() -> T) -> T {
    READS_LEFT.set(budget.reads.get());
    FILE.set(Some(file.clone()));
    let parsed = parse();
    FILE.set(None);
    if budget.reads.replace(READS_LEFT.take()) > budget.reads.get() {
        file.release_pages();
    }
    parsed
}

#[derive(Clone, Copy, Debug)]
pub(super) struct MeteredSlice<'a>(pub EndianSlice<'a, LittleEndian>);

impl Reader for MeteredSlice<'_> {
    type Endian = LittleEndian;
    type Offset = usize;

    #[inline]
    fn read_slice(&mut self, bytes: &mut [u8]) -> Result<()> {
        let reads = READS_LEFT.get();
        if reads == 0 {
            return Err(Error::TooManyIterations);
        }
        if reads.is_multiple_of(READS_BETWEEN_RELEASES) {
            FILE.with_borrow(|file| file.iter().for_each(MappedFile::release_pages));
        }
        READS_LEFT.set(reads - 1);
        self.0.read_slice(bytes)
    }

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn empty(&mut self) {
        self.0.empty();
    }

    fn truncate(&mut self, length: usize) -> Result<()> {
        self.0.truncate(length)
    }

    fn offset_from(&self, base: &Self) -> usize {
        self.0.offset_from(base.0)
    }

    fn offset_id(&self) -> ReaderOffsetId {
        self.0.offset_id()
    }

    fn lookup_offset_id(&self, id: ReaderOffsetId) -> Option<usize> {
        self.0.lookup_offset_id(id)
    }

    /// Finds the end of a string, which may not be endless either.
    fn find(&self, byte: u8) -> Result<usize> {
        let near = &self.0.slice()[..self.len().min(1 << 16)];
        near.iter().position(|&other| other == byte).ok_or(Error::UnexpectedEof(self.offset_id()))
    }

    fn skip(&mut self, length: usize) -> Result<()> {
        self.0.skip(length)
    }

    fn split(&mut self, length: usize) -> Result<Self> {
        self.0.split(length).map(Self)
    }

    fn to_slice(&self) -> Result<Cow<'_, [u8]>> {
        self.0.to_slice()
    }

    fn to_string(&self) -> Result<Cow<'_, str>> {
        Reader::to_string(&self.0)
    }

    fn to_string_lossy(&self) -> Result<Cow<'_, str>> {
        Reader::to_string_lossy(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_fail_once_the_budget_is_spent() {
        let file = MappedFile::open("/proc/self/exe".as_ref()).unwrap();
        let budget = Budget { reads: Cell::new(100), ..Budget::default() };
        let read = |length| {
            let data = vec![0; length];
            let mut bytes = MeteredSlice(EndianSlice::new(&data, LittleEndian));
            metered(&file, &budget, || (0..length).take_while(|_| bytes.read_u8().is_ok()).count())
        };
        assert_eq!([read(60), read(60), read(60)], [60, 40, 0]);
    }
}
