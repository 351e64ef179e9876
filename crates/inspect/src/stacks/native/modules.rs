//! The program and its libraries: their unwind tables and their debug data.

use std::cell::{Cell, OnceCell};
use std::fs;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use framehop::{ExplicitModuleSectionInfo, FrameAddress, Unwinder};
use object::{Object, ObjectSection, ObjectSegment};

use super::arch;
use super::debug_data::{DebugData, named};
use super::debug_file::DebugFile;
use super::dwarf::Budget;
use super::elf::MappedFile;
use super::maps::{self, CodeMapping};
use super::symbols::demangle;
use crate::diagnosis::Frame;
use crate::process::Process;

/// How often an unknown address may send us looking for a library that was loaded late.
const RESCAN_GAP: Duration = Duration::from_secs(2);
const KEEP_UNUSED_DEBUG_DATA: Duration = Duration::from_secs(3);
const MAX_MODULES: usize = 2048;

pub(super) struct Modules {
    process: Process,
    /// In the order of their addresses.
    modules: Vec<Module>,
    unwinder: arch::Unwinder<MappedFile>,
    rules: arch::Cache,
    scanned: Instant,
    budget: Budget,
    /// When debug data was last used, while any is parsed.
    debug_data_used: Cell<Option<Instant>>,
    keep_unused: Duration,
}

pub(super) struct Module {
    pub path: PathBuf,
    pub file: MappedFile,
    pub is_program: bool,
    pub code: Range<u64>,
    /// An address in memory, less the same address in the file.
    pub bias: u64,
    pub debug_file: Option<DebugFile>,
    debug_data: OnceCell<DebugData>,
}

impl Modules {
    pub fn load(process: Process) -> Self {
        let mut modules = Self {
            process,
            modules: Vec::new(),
            unwinder: arch::Unwinder::new(),
            rules: arch::Cache::new(),
            scanned: Instant::now(),
            budget: Budget::default(),
            debug_data_used: Cell::new(None),
            keep_unused: KEEP_UNUSED_DEBUG_DATA,
        };
        modules.scan();
        modules
    }

    fn scan(&mut self) {
        self.scanned = Instant::now();
        let program = fs::read_link(self.process.path("exe")).unwrap_or_default();
        for mapping in maps::code(self.process) {
            if self.at(mapping.addresses.start).is_none() && self.modules.len() < MAX_MODULES {
                self.add(mapping, &program);
            }
        }
    }

    fn add(&mut self, mapping: CodeMapping, program: &Path) -> Option<()> {
        let CodeMapping { addresses: code, offset, inode, path } = mapping;
        let is_program = path == program;
        // The first two links lead to the very file that is mapped, even after a deploy has
        // replaced it. Only root may follow the second.
        let links = [
            is_program.then(|| self.process.path("exe")),
            Some(self.process.path(&format!("map_files/{:x}-{:x}", code.start, code.end))),
            path.strip_prefix("/").ok().map(|path| self.process.path("root").join(path)),
            // The path of a process in a chroot is given from our own root.
            fs::metadata(&path).is_ok_and(|file| file.ino() == inode).then(|| path.clone()),
        ];
        let file = links.iter().flatten().find_map(|link| MappedFile::open(link).ok())?;
        let elf = file.elf().filter(|elf| elf.architecture() == arch::ARCHITECTURE)?;
        let range = |name| {
            let section = elf.section_by_name(name)?;
            Some(section.address()..section.address().checked_add(section.size())?)
        };
        let text = range(".text")?;
        let segment = elf.segments().find(|segment| {
            text.start.checked_sub(segment.address()).is_some_and(|into| into < segment.size())
        })?;
        let bias = (code.start.wrapping_sub(offset))
            .wrapping_add(segment.file_range().0)
            .wrapping_sub(segment.address());

        // Without its header, the unwinder would index the whole table in memory.
        let eh_frame_hdr = file.section(&elf, ".eh_frame_hdr");
        let sections = ExplicitModuleSectionInfo {
            text_svma: Some(text),
            got_svma: range(".got"),
            eh_frame_svma: range(".eh_frame"),
            eh_frame: eh_frame_hdr.as_ref().and(file.section(&elf, ".eh_frame")),
            eh_frame_hdr_svma: range(".eh_frame_hdr"),
            eh_frame_hdr,
            base_svma: 0,
            text: None,
            stubs_svma: None,
            stub_helper_svma: None,
            unwind_info: None,
            debug_frame: None,
            text_segment_svma: None,
            text_segment: None,
        };
        self.unwinder.add_module(framehop::Module::new(
            String::new(),
            code.clone(),
            bias,
            sections,
        ));
        let debug_file = is_program.then(|| DebugFile::find(&elf, &path, self.process)).flatten();
        let index = self.modules.partition_point(|module| module.code.start < code.start);
        let debug_data = OnceCell::new();
        let module = Module { path, file, is_program, code, bias, debug_file, debug_data };
        self.modules.insert(index, module);
        Some(())
    }

    fn at(&self, address: u64) -> Option<&Module> {
        let after = self.modules.partition_point(|module| module.code.start <= address);
        self.modules[..after].last().filter(|module| module.code.contains(&address))
    }

    pub fn program(&self) -> Option<&Module> {
        self.modules.iter().find(|module| module.is_program)
    }

    /// Takes the program's debug data from this file, and not from one that was found.
    pub fn use_debug_file(&mut self, path: &Path) -> Result<(), String> {
        if let Some(program) = self.modules.iter_mut().find(|module| module.is_program)
            && let Some(elf) = program.file.elf()
        {
            program.debug_file = Some(DebugFile::open(path, &elf)?);
        }
        Ok(())
    }

    /// `None` once a separate debug file has been overwritten.
    pub fn debug_data<'a>(&self, module: &'a Module) -> Option<&'a DebugData> {
        let file = match &module.debug_file {
            Some(separate) => separate.is_unchanged().then_some(&separate.file)?,
            None => &module.file,
        };
        let data = module.debug_data.get_or_init(|| DebugData::read(file, &self.budget));
        self.debug_data_used.set(Some(Instant::now()));
        Some(data)
    }

    /// Frees what was parsed, which is megabytes, once it has not been used for a while.
    /// That while doubles each time, so a service that often needs it seldom parses it again.
    pub fn free_unused_debug_data(&mut self, now: Instant) {
        if self.debug_data_used.get_mut().take_if(|used| now - *used > self.keep_unused).is_some() {
            self.modules.iter_mut().for_each(|module| module.debug_data = OnceCell::new());
            self.budget = Budget::default();
            self.keep_unused *= 2;
        }
    }

    /// Debug data is far larger than the code, and would otherwise stay in the resident set.
    pub fn release_pages(&self) {
        for module in &self.modules {
            module.file.release_pages();
            module.debug_file.iter().for_each(|separate| separate.file.release_pages());
        }
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.at(address).is_some()
    }

    /// Moves `registers` to the caller, and returns the address there: `None` at the root.
    pub fn step(
        &mut self,
        address: FrameAddress,
        registers: &mut arch::Registers,
        words: &mut dyn FnMut(u64) -> Option<u64>,
    ) -> Result<Option<u64>, framehop::Error> {
        if !self.is_code(address.address()) && self.scanned.elapsed() > RESCAN_GAP {
            self.scan();
        }
        let mut read = |address| words(address).ok_or(());
        self.unwinder.unwind_frame(address, registers, &mut self.rules, &mut read)
    }

    /// The function that holds `address`, by its symbol and with its name in full.
    pub fn function_at(&self, address: u64) -> Option<Frame> {
        let module = self.at(address)?;
        let name = self.debug_data(module)?.symbols.at(address.wrapping_sub(module.bias)).next()?;
        Some(Frame { function: demangle(name), ..Frame::default() })
    }

    /// The function at `address`, after those that were inlined into it there. Never empty.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        let Some(module) = self.at(address) else {
            return vec![named(&format!("{address:#x}"))];
        };
        let named_in =
            |data: &DebugData| data.frames_at(address.wrapping_sub(module.bias), &self.budget);
        let mut frames = self.debug_data(module).map(named_in).unwrap_or_default();
        if frames.is_empty() {
            frames.push(named(&module.path.file_name().unwrap_or_default().to_string_lossy()));
        }
        frames
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unused_debug_data_is_freed_ever_later_and_comes_back() {
        let mut modules = Modules::load(Process::Own);
        let is_parsed_after = |modules: &mut Modules, unused: f64| {
            let used = modules.debug_data_used.get().unwrap();
            modules.free_unused_debug_data(used + KEEP_UNUSED_DEBUG_DATA.mul_f64(unused));
            modules.modules.iter().any(|module| module.debug_data.get().is_some())
        };
        let address = Modules::load as fn(_) -> _ as usize as u64;
        let frames = modules.frames_at(address);
        assert!(is_parsed_after(&mut modules, 0.5));
        assert!(!is_parsed_after(&mut modules, 1.5));
        assert_eq!(modules.frames_at(address), frames);
        assert!(is_parsed_after(&mut modules, 1.5));
        assert!(!is_parsed_after(&mut modules, 2.5));
    }
}
