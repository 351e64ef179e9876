use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::process::Process;

const PAGE: usize = 4096;
const MAX_PAGES: usize = 64;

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
        let mut pages: Vec<(u64, Option<Vec<u8>>)> = Vec::new();
        move |address| {
            let offset = address as usize % PAGE;
            let start = address - offset as u64;
            let index = pages.iter().rposition(|(known, _)| *known == start).unwrap_or_else(|| {
                let mut page = vec![0; PAGE];
                pages.truncate(MAX_PAGES);
                pages.push((start, self.read(start, &mut page).map(|()| page)));
                pages.len() - 1
            });
            pages[index].1.as_ref()?[offset..].first_chunk().copied().map(u64::from_ne_bytes)
        }
    }
}
