pub use framehop::x86_64::{
    CacheX86_64 as Cache, UnwindRegsX86_64 as Registers, UnwinderX86_64 as Unwinder,
};

use crate::stacks::native::memory::Memory;

pub const ARCHITECTURE: object::Architecture = object::Architecture::X86_64;
pub const ADDRESS_BITS: u64 = u64::MAX;
/// How far above the slot of a return address the caller's frame may begin.
pub const CALLER_OFFSETS: std::ops::Range<u64> = 8..9;
pub const BREAKPOINT_LENGTH: u64 = 8;
/// `rbp`, `rsp` and `rip`.
pub const PERF_REGISTERS: u64 = 0b111 << 6;

pub fn from_perf(registers: &[u64]) -> [u64; 4] {
    [registers[2], registers[1], registers[0], 0]
}

pub fn registers([pc, sp, fp, _link]: [u64; 4]) -> Registers {
    Registers::new(pc, sp, fp)
}

pub fn frame_pointer(registers: &Registers) -> u64 {
    registers.bp()
}

pub fn set_frame_pointer(registers: &mut Registers, fp: u64) {
    registers.set_bp(fp);
}

/// Only arm64 loses a caller, and needs to know which function that was.
pub fn function_called_before(_: &Memory, _return_address: u64) -> Option<u64> {
    None
}

/// How far above the stack pointer the frame pointer is at `address`, by the function's prologue.
pub fn frame_size(memory: &Memory, address: u64) -> Option<u64> {
    let mut code = [0; 4096];
    memory.read(address.checked_sub(code.len() as u64)?, &mut code)?;
    reserved_by_last_prologue(&code)
}

/// The bytes that the last `push rbp; mov rbp, rsp` in `code` goes on to push and reserve.
pub fn reserved_by_last_prologue(code: &[u8]) -> Option<u64> {
    const PROLOGUE: [u8; 4] = [0x55, 0x48, 0x89, 0xe5];
    let start = code.windows(PROLOGUE.len()).rposition(|bytes| bytes == PROLOGUE)?;
    let mut code = &code[start + PROLOGUE.len()..];
    let mut pushed = 0;
    loop {
        match *code {
            // push
            [0x50..=0x57, ref rest @ ..] | [0x41, 0x50..=0x57, ref rest @ ..] => {
                pushed += 8;
                code = rest;
            }
            // sub rsp, n
            [0x48, 0x83, 0xec, n, ..] => return Some(pushed + u64::from(n)),
            [0x48, 0x81, 0xec, a, b, c, d, ..] => {
                return Some(pushed + u64::from(u32::from_le_bytes([a, b, c, d])));
            }
            _ => return Some(pushed),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prologue_gives_the_size_of_its_frame() {
        let size = |rest: &[u8]| {
            reserved_by_last_prologue(&[&[0xc3, 0x55, 0x48, 0x89, 0xe5], rest].concat())
        };
        assert_eq!(size(&[0xe8]), Some(0));
        assert_eq!(size(&[0x41, 0x57, 0x53, 0x48, 0x83, 0xec, 0x18]), Some(40));
        assert_eq!(size(&[0x53, 0x48, 0x81, 0xec, 0x00, 0x01, 0x00, 0x00]), Some(264));
        assert_eq!(reserved_by_last_prologue(&[0x90; 16]), None);
    }
}
