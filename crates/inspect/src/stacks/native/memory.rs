use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::process::Process;

const PAGE: usize = 4096;

/// A process's memory, read through the kernel.
pub struct Memory(File);

impl Memory {
    pub fn open(process: Process) -> io::Result<Self> {
        File::open(process.path("mem")).map(Self)
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Option<()> {
        self.0.read_exact_at(bytes, address).ok()
    }

    /// Reads aligned words, fetching a page at a time.
    pub fn words(&self) -> impl FnMut(u64) -> Option<u64> {
        let mut page = [0; PAGE];
        let mut loaded = None;
        move |address| {
            let offset = address as usize % PAGE;
            let start = address - offset as u64;
            if loaded != Some(start) {
                loaded = self.read(start, &mut page).map(|()| start);
            }
            loaded.and(page[offset..].first_chunk().copied().map(u64::from_ne_bytes))
        }
    }
}
