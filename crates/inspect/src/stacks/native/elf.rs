//! An ELF file, mapped into memory so that only the parts that are used are read.

use std::fs::{self, File};
use std::io;
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;

use memmap2::{Mmap, UncheckedAdvice};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

pub(super) type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// A read-only mapping of a whole file, or a part of one.
#[derive(Clone)]
pub(super) struct MappedFile {
    map: Arc<Mmap>,
    part: Range<usize>,
}

/// Opening a pipe would wait for ever, and opening a device may do anything.
pub(super) fn open_regular(path: &Path) -> io::Result<File> {
    match fs::metadata(path)?.is_file() {
        true => File::open(path),
        false => Err(io::Error::other("it is not a regular file")),
    }
}

#[allow(unsafe_code)]
impl MappedFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::of(&open_regular(path)?)
    }

    pub fn of(file: &File) -> io::Result<Self> {
        // SAFETY: the file must not change while it is mapped. The kernel refuses writes to a
        // running program, and one to a library would crash the process that uses it. A separate
        // debug file is checked before each use.
        let map = unsafe { Mmap::map(file) }?;
        Ok(Self { part: 0..map.len(), map: Arc::new(map) })
    }

    /// Takes the file out of the resident set. Its pages are read back when next touched.
    pub fn release_pages(&self) {
        // SAFETY: `of` is the only source of `map`, so it is a read-only, shared mapping of a
        // file, and stays mapped while `self` lives. There this advice changes no byte.
        let _ = unsafe { self.map.unchecked_advise(UncheckedAdvice::DontNeed) };
    }
}

impl MappedFile {
    pub fn elf(&self) -> Option<Elf<'_>> {
        Elf::parse(&**self).ok()
    }

    /// A section as it lies in the file.
    pub fn section(&self, elf: &Elf, name: &str) -> Option<Self> {
        let (start, size) = elf.section_by_name(name)?.file_range()?;
        let part = start as usize..start.checked_add(size)? as usize;
        self.map.get(part.clone())?;
        Some(Self { map: Arc::clone(&self.map), part })
    }
}

impl Deref for MappedFile {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map[self.part.clone()]
    }
}
