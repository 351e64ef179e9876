//! Finds the separate file that holds a program's debug data, where gdb would look for it.

use std::path::{Path, PathBuf};

use object::{Object, ObjectSection};

use super::elf::{Elf, MappedFile};
use crate::process::Process;

/// Looks in the process's file system and then in ours. `path` is the program's, as it sees it.
pub(super) fn find(program: &Elf, path: &Path, process: Process) -> Option<(PathBuf, MappedFile)> {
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
    paths.find_map(|path| Some((path.clone(), open(&path, program).ok()?)))
}

/// Opens a debug file, unless it is from another build, whose lines would be wrong.
pub(super) fn open(path: &Path, program: &Elf) -> Result<MappedFile, String> {
    let file = MappedFile::open(path).map_err(|error| error.to_string())?;
    let debug = file.elf().ok_or("it is not a 64-bit ELF file")?;
    let code = |elf: &Elf| elf.section_by_name(".text").map(|text| (text.address(), text.size()));
    let same_build = match (program.build_id(), program.gnu_debuglink()) {
        (Ok(Some(id)), _) => debug.build_id() == Ok(Some(id)),
        (_, Ok(Some((_, checksum)))) => crc32fast::hash(&file) == checksum,
        _ => code(program) == code(&debug),
    };
    if !same_build {
        return Err("it is from another build than the running program".into());
    }
    if debug.elf_symbol_table().is_empty() && debug.section_by_name(".debug_info").is_none() {
        return Err("it has neither symbols nor line tables".into());
    }
    Ok(file)
}
