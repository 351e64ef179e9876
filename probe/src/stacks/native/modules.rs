//! The program and its libraries: their unwind tables and their debug data.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::ops::Range;
use std::time::{Duration, Instant};

use addr2line::Loader;
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, FrameAddress, Unwinder};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSegment, ReadCache};

use super::maps::{self, FileMapping};
use crate::diagnosis::Frame;
use crate::platform;

/// How often an unknown address may send us looking for a library that was loaded late.
const RESCAN_GAP: Duration = Duration::from_secs(2);
/// The names of generic functions run to kilobytes.
const MAX_NAME: usize = 160;

pub(super) struct Modules {
    modules: Vec<Module>,
    unwinder: UnwinderX86_64<Vec<u8>>,
    rules: CacheX86_64,
    scanned: Instant,
}

struct Module {
    path: String,
    code: Range<u64>,
    /// An address in memory, less the same address in the file.
    bias: u64,
    debug_data: OnceCell<Option<DebugData>>,
}

struct DebugData {
    loader: Loader,
    /// Where the loader has mapped the file.
    pages: Option<Range<u64>>,
}

impl DebugData {
    fn open(module: &Module) -> Option<Self> {
        let loader = Loader::new(&module.path).ok()?;
        // A symbol's name is borrowed from the loader's mapping, and so gives it away.
        let name = loader
            .find_symbol((module.code.start.midpoint(module.code.end)).wrapping_sub(module.bias));
        let mut shared = maps::shared_read_only().into_iter().map(|mapping| mapping.addresses);
        let pages =
            name.and_then(|name| shared.find(|pages| pages.contains(&(name.as_ptr() as u64))));
        Some(Self { pages, loader })
    }
}

impl Modules {
    pub fn load() -> Self {
        let mut modules = Self {
            modules: Vec::new(),
            unwinder: UnwinderX86_64::new(),
            rules: CacheX86_64::new(),
            scanned: Instant::now(),
        };
        modules.scan();
        modules
    }

    fn scan(&mut self) {
        self.scanned = Instant::now();
        let program = fs::read_link("/proc/self/exe").unwrap_or_default();
        for FileMapping { addresses: code, offset, path } in maps::code() {
            if self.at(code.start).is_none() {
                // This link still leads to the running program after a deploy has replaced it.
                let path = if program == *path { "/proc/self/exe" } else { &path };
                self.add(code, offset, path);
            }
        }
    }

    fn add(&mut self, code: Range<u64>, offset: u64, path: &str) -> Option<()> {
        let file = ReadCache::new(File::open(path).ok()?);
        let elf = ElfFile64::<Endianness, _>::parse(&file).ok()?;
        let text = elf.section_by_name(".text")?;
        let segment = elf.segments().find(|segment| {
            (segment.address()..segment.address() + segment.size()).contains(&text.address())
        })?;
        let bias = (code.start.wrapping_sub(offset))
            .wrapping_add(segment.file_range().0)
            .wrapping_sub(segment.address());

        let range = |name| {
            elf.section_by_name(name)
                .map(|section| section.address()..section.address() + section.size())
        };
        let data = |name| Some(elf.section_by_name(name)?.data().ok()?.to_vec());
        let sections = ExplicitModuleSectionInfo {
            text_svma: range(".text"),
            got_svma: range(".got"),
            eh_frame_svma: range(".eh_frame"),
            eh_frame: data(".eh_frame"),
            eh_frame_hdr_svma: range(".eh_frame_hdr"),
            eh_frame_hdr: data(".eh_frame_hdr"),
            ..ExplicitModuleSectionInfo::default()
        };
        self.unwinder.add_module(framehop::Module::new(path.into(), code.clone(), bias, sections));
        self.modules.push(Module { path: path.into(), code, bias, debug_data: OnceCell::new() });
        Some(())
    }

    fn at(&self, address: u64) -> Option<&Module> {
        self.modules.iter().find(|module| module.code.contains(&address))
    }

    /// Debug data is far larger than the code, and would otherwise stay in the resident set.
    pub fn release_debug_pages(&self) {
        let opened = self.modules.iter().filter_map(|module| module.debug_data.get()?.as_ref());
        opened.filter_map(|data| data.pages.as_ref()).for_each(platform::release_file_pages);
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.at(address).is_some()
    }

    /// Moves `registers` to the caller, and returns the address there: `None` at the root.
    pub fn step(
        &mut self,
        address: FrameAddress,
        registers: &mut UnwindRegsX86_64,
        words: &mut impl FnMut(u64) -> Option<u64>,
    ) -> Result<Option<u64>, framehop::Error> {
        if !self.is_code(address.address()) && self.scanned.elapsed() > RESCAN_GAP {
            self.scan();
        }
        let mut read = |address| words(address).ok_or(());
        self.unwinder.unwind_frame(address, registers, &mut self.rules, &mut read)
    }

    /// The function at `address`, after those that were inlined into it there.
    pub fn frames_at(&mut self, address: u64) -> Vec<Frame> {
        let Some(module) = self.at(address) else {
            return vec![named(&format!("{address:#x}"))];
        };
        let address = address.wrapping_sub(module.bias);
        let debug_data = module.debug_data.get_or_init(|| DebugData::open(module));
        let debug_data = debug_data.as_ref().map(|data| &data.loader);
        let mut frames = debug_data.map_or_else(Vec::new, |data| source_frames(data, address));
        // The symbol has the function's full path, where line tables give only its last part.
        let symbol = debug_data.and_then(|data| data.find_symbol(address));
        let symbol = symbol.map(|name| named(&addr2line::demangle_auto(name.into(), None)));
        match (frames.last_mut(), symbol) {
            (Some(outermost), Some(symbol)) => outermost.function = symbol.function,
            (Some(_), None) => {}
            (None, Some(symbol)) => frames.push(symbol),
            (None, None) => frames.push(named(module.path.rsplit('/').next().unwrap_or_default())),
        }
        frames
    }
}

fn source_frames(debug_data: &Loader, address: u64) -> Vec<Frame> {
    let Ok(mut found) = debug_data.find_frames(address) else {
        return Vec::new();
    };
    let frames = std::iter::from_fn(|| found.next().ok().flatten()).map(|frame| {
        let name = frame.function.as_ref().and_then(|name| name.demangle().ok());
        let location = frame.location.as_ref();
        Frame {
            file: location.and_then(|location| location.file).map(str::to_owned),
            line: location.and_then(|location| location.line),
            ..named(&name.unwrap_or_default())
        }
    });
    frames.collect()
}

pub(super) fn named(function: &str) -> Frame {
    Frame {
        function: function[..function.floor_char_boundary(MAX_NAME)].to_owned(),
        ..Frame::default()
    }
}
