//! The separate file that holds a program's debug data, found where gdb would look for it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use object::{Object, ObjectSection};

use super::elf::{Elf, MappedFile, open_regular};
use crate::process::Process;

/// 32-bit DWARF, which rustc writes, cannot be larger.
const MAX_CHECKSUMMED_BYTES: usize = 1 << 32;

pub(super) struct DebugFile {
    pub path: PathBuf,
    pub file: MappedFile,
    handle: File,
    version: (u64, SystemTime),
}

impl DebugFile {
    /// Looks in the process's file system and then in ours. `path` is the program's, as it sees it.
    pub fn find(program: &Elf, path: &Path, process: Process) -> Option<Self> {
        let mut places = Vec::new();
        if let Ok(Some([first, rest @ ..])) = program.build_id() {
            let rest: String = rest.iter().take(64).map(|byte| format!("{byte:02x}")).collect();
            places.push(format!("usr/lib/debug/.build-id/{first:02x}/{rest}.debug").into());
        }
        let link = program.gnu_debuglink().ok().flatten();
        let name = link.and_then(|(name, _)| Path::new(str::from_utf8(name).ok()?).file_name());
        if let (Some(name), Some(Ok(folder))) = (name, path.parent().map(|p| p.strip_prefix("/"))) {
            let folders =
                [folder.into(), folder.join(".debug"), Path::new("usr/lib/debug").join(folder)];
            places.extend(folders.map(|folder: PathBuf| folder.join(name)));
        }
        let roots = [process.path("root"), "/".into()];
        let mut paths = roots.iter().flat_map(|root| places.iter().map(|place| root.join(place)));
        paths.find_map(|path| Self::open(&path, program).ok())
    }

    /// Opens a debug file, unless it is from another build, whose lines would be wrong.
    pub fn open(path: &Path, program: &Elf) -> Result<Self, String> {
        let map = |handle| Ok((version(&handle)?, MappedFile::of(&handle)?, handle));
        let (version, file, handle) =
            open_regular(path).and_then(map).map_err(|error| error.to_string())?;
        let debug = file.elf().ok_or("it is not a 64-bit ELF file")?;
        let code =
            |elf: &Elf| elf.section_by_name(".text").map(|text| (text.address(), text.size()));
        let same_build = match (program.build_id(), program.gnu_debuglink()) {
            (Ok(Some(id)), _) => debug.build_id() == Ok(Some(id)),
            (_, Ok(Some((_, checksum)))) => checksum_of(&file) == Some(checksum),
            _ => code(program) == code(&debug),
        };
        if !same_build {
            return Err("it is from another build than the running program".into());
        }
        if debug.elf_symbol_table().is_empty() && debug.section_by_name(".debug_info").is_none() {
            return Err("it has neither symbols nor line tables".into());
        }
        Ok(Self { path: path.into(), file, handle, version })
    }

    /// Unlike a running program, this file can be overwritten in place, as by `cp`. Its names would
    /// then be another build's, and reading past its new end would end the reader with `SIGBUS`.
    pub fn is_unchanged(&self) -> bool {
        version(&self.handle).is_ok_and(|now| now == self.version)
    }
}

fn version(file: &File) -> io::Result<(u64, SystemTime)> {
    file.metadata().and_then(|metadata| Ok((metadata.len(), metadata.modified()?)))
}

fn checksum_of(file: &MappedFile) -> Option<u32> {
    if file.len() > MAX_CHECKSUMMED_BYTES {
        return None;
    }
    let mut checksum = crc32fast::Hasher::new();
    for part in file.chunks(1 << 23) {
        checksum.update(part);
        file.release_pages();
    }
    Some(checksum.finalize())
}
