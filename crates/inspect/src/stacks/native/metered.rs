//! Bounds the work that debug data can cause, since it comes from a program that nobody vouches for.
//!
//! The parser's time and memory grow with what it reads, and it recurses as deep as the data nests.
//! So each read is counted, and fails once too many were made or the stack has grown too far.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use addr2line::gimli::{EndianSlice, Error, LittleEndian, Reader, ReaderOffsetId, Result};

use super::elf::MappedFile;

/// Looking up a stack in a large service takes a few million reads.
const MAX_READS: u64 = 1 << 27;
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// Several times as many as the largest programs have.
const MAX_FUNCTIONS: usize = 1 << 22;
const MAX_STACK_BYTES: usize = 512 * 1024;
/// The parser touches a little of every part of the file, and the kernel maps much more around it.
const READS_BETWEEN_RELEASES: u64 = 1 << 16;

thread_local! {
    /// The reads that are left, and the lowest address that the stack may reach.
    static ALLOWANCE: Cell<(u64, usize)> = const { Cell::new((0, 0)) };
    static FILE: RefCell<Option<MappedFile>> = const { RefCell::new(None) };
}

/// What is left for the program and all of its libraries together.
pub(super) struct Budget {
    reads: Cell<u64>,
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
    ALLOWANCE.set((budget.reads.get(), stack_address().saturating_sub(MAX_STACK_BYTES)));
    FILE.set(Some(file.clone()));
    let parsed = parse();
    FILE.set(None);
    budget.reads.set(ALLOWANCE.take().0);
    parsed
}

#[inline(always)]
fn stack_address() -> usize {
    let local = 0_u8;
    &raw const local as usize
}

#[derive(Clone, Copy, Debug)]
pub(super) struct MeteredSlice<'a>(pub EndianSlice<'a, LittleEndian>);

impl Reader for MeteredSlice<'_> {
    type Endian = LittleEndian;
    type Offset = usize;

    #[inline]
    fn read_slice(&mut self, bytes: &mut [u8]) -> Result<()> {
        let (reads, floor) = ALLOWANCE.get();
        if reads == 0 || stack_address() < floor {
            return Err(Error::TooManyIterations);
        }
        if reads.is_multiple_of(READS_BETWEEN_RELEASES) {
            FILE.with_borrow(|file| file.iter().for_each(MappedFile::release_pages));
        }
        ALLOWANCE.set((reads - 1, floor));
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

    fn depth(bytes: &mut MeteredSlice) -> usize {
        bytes.read_u8().map_or(0, |_| std::hint::black_box(depth(bytes)) + 1)
    }

    #[test]
    fn a_parser_is_stopped_by_its_reads_or_by_its_depth() {
        let file = MappedFile::open("/proc/self/exe".as_ref()).unwrap();
        let endless = vec![0; 1 << 24];
        let parse = |reads| {
            let mut bytes = MeteredSlice(EndianSlice::new(&endless, LittleEndian));
            metered(&file, &Budget { reads: Cell::new(reads), ..Budget::default() }, || {
                depth(&mut bytes)
            })
        };
        assert_eq!(parse(100), 100);
        assert!((100..MAX_STACK_BYTES).contains(&parse(MAX_READS)));
    }
}
