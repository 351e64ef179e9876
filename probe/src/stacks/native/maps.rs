//! The files that the process has mapped into memory.

use std::fs;
use std::ops::Range;

use procfs::FromBufRead;
use procfs::process::{MMPermissions, MMapPath, MemoryMaps};

#[derive(Debug, PartialEq)]
pub(super) struct FileMapping {
    pub addresses: Range<u64>,
    pub offset: u64,
    pub path: String,
}

const CODE: MMPermissions =
    MMPermissions::READ.union(MMPermissions::EXECUTE).union(MMPermissions::PRIVATE);

pub(super) fn code() -> Vec<FileMapping> {
    read(CODE)
}

pub(super) fn shared_read_only() -> Vec<FileMapping> {
    read(MMPermissions::READ | MMPermissions::SHARED)
}

fn read(permissions: MMPermissions) -> Vec<FileMapping> {
    parse(&fs::read("/proc/self/maps").unwrap_or_default(), permissions)
}

/// procfs refuses the whole file over one path that is not UTF-8, and can panic on a path that
/// starts with `/SYSV`. So it gets one line at a time, and only those of ordinary files.
fn parse(maps: &[u8], permissions: MMPermissions) -> Vec<FileMapping> {
    let maps = String::from_utf8_lossy(maps);
    let files = maps.lines().filter(|line| line.contains(" /") && !line.contains(" /SYSV"));
    files
        .filter_map(|line| MemoryMaps::from_buf_read(line.as_bytes()).ok()?.0.pop())
        .filter(|map| map.perms == permissions)
        .filter_map(|map| {
            let MMapPath::Path(path) = map.pathname else { return None };
            let (start, end) = map.address;
            let path = path.to_string_lossy().into_owned();
            Some(FileMapping { addresses: start..end, offset: map.offset, path })
        })
        .collect()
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
            parse(maps, CODE),
            [FileMapping { addresses: 0x40..0x50, offset: 0x1000, path }]
        );
    }
}
