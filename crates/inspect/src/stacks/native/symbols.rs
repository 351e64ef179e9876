//! A file's functions, by address.

use std::ffi::CStr;

use object::read::elf::Sym;
use object::{LittleEndian, Object, ObjectSection, elf};

use super::dwarf::Budget;
use super::elf::MappedFile;

/// A longer name is cut, and so stays mangled.
const MAX_MANGLED: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Symbols {
    names: Option<MappedFile>,
    functions: Vec<Function>,
}

struct Function {
    address: u64,
    size: u32,
    name_offset: u32,
    is_local: bool,
}

impl Symbols {
    /// Reads the full table or, from a stripped file, that of the exported functions.
    pub fn read(file: &MappedFile, budget: &Budget) -> Option<Self> {
        let parsed = file.elf()?;
        let table = match parsed.elf_symbol_table() {
            table if table.is_empty() => parsed.elf_dynamic_symbol_table(),
            table => table,
        };
        let names = parsed.section_by_index(table.string_section()).ok()?.name().ok()?;
        let functions = table.iter().filter(|symbol| symbol.st_type() == elf::STT_FUNC);
        let functions = functions.map(|symbol| Function {
            address: symbol.st_value(LittleEndian),
            size: symbol.st_size(LittleEndian) as u32,
            is_local: symbol.st_bind() == elf::STB_LOCAL,
            name_offset: symbol.st_name(LittleEndian),
        });
        let mut functions: Vec<_> =
            functions.filter(|function| function.size > 0).take(budget.functions.get()).collect();
        budget.functions.update(|left| left - functions.len());
        functions.sort_unstable_by_key(|function| function.address);
        Some(Self { names: file.section(&parsed, names), functions })
    }

    /// The mangled names of the function that holds `address`. Merged functions have several.
    pub fn at(&self, address: u64) -> impl Iterator<Item = &[u8]> {
        let before = &self.functions[..self.functions.partition_point(|f| f.address <= address)];
        let start = before.last().map(|function| function.address);
        let aliases = before.iter().rev().take_while(move |f| Some(f.address) == start);
        let holding = aliases.filter(move |f| address - f.address < u64::from(f.size));
        holding.map(|function| self.name(function))
    }

    /// Each function's address and mangled name.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.functions.iter().map(|function| (function.address, self.name(function)))
    }

    /// The mangled names of the functions that no other object file could call.
    pub fn local(&self) -> impl Iterator<Item = &[u8]> {
        self.functions
            .iter()
            .filter(|function| function.is_local)
            .map(|function| self.name(function))
    }

    fn name(&self, function: &Function) -> &[u8] {
        let names = self.names.as_deref().unwrap_or_default();
        let rest = names.get(function.name_offset as usize..).unwrap_or_default();
        let rest = &rest[..rest.len().min(MAX_MANGLED)];
        CStr::from_bytes_until_nul(rest).map_or(rest, CStr::to_bytes)
    }
}

pub(super) fn demangle(name: &[u8]) -> String {
    format!("{:#}", rustc_demangle::demangle(&String::from_utf8_lossy(name)))
}
