//! The files that a process has mapped as code.

use std::ffi::OsStr;
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::process::Process;

#[derive(Debug, PartialEq)]
pub(super) struct CodeMapping {
    pub addresses: Range<u64>,
    pub offset: u64,
    pub inode: u64,
    /// It ends in ` (deleted)` once the file has been replaced.
    pub path: PathBuf,
}

pub(super) fn code(process: Process) -> Vec<CodeMapping> {
    parse(&fs::read(process.path("maps")).unwrap_or_default())
}

pub(super) fn parse(maps: &[u8]) -> Vec<CodeMapping> {
    let mapping = |line: &[u8]| {
        let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let mut fields = str::from_utf8(fields).ok()?.split(['-', ' ']).filter(|f| !f.is_empty());
        let hex = |field: &str| u64::from_str_radix(field, 16).ok();
        let addresses = hex(fields.next()?)?..hex(fields.next()?)?;
        fields.next().filter(|field| *field == "r")?;
        fields.next().filter(|field| *field == "xp")?;
        let offset = hex(fields.next()?)?;
        let inode = fields.nth(1)?.parse().ok()?;
        Some(CodeMapping { addresses, offset, inode, path: OsStr::from_bytes(path).into() })
    };
    maps.split(|&byte| byte == b'\n').filter_map(mapping).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_path_hides_no_other_mapping() {
        let maps = b"10-20 r--p 00000000 08:01 5   /data/caf\xe9\n\
            20-30 r--p 00000000 08:01 6   /SYSV/a\n\
            30-40 r-xp 00000000 00:00 0   [vdso]\n\
            40-50 r-xp 00001000 08:01 7   /srv/my shop (deleted)\n";
        let path = "/srv/my shop (deleted)".into();
        assert_eq!(
            parse(maps),
            [CodeMapping { addresses: 0x40..0x50, offset: 0x1000, inode: 7, path }]
        );
    }
}
