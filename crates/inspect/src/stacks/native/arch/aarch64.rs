use framehop::aarch64::PtrAuthMask;
pub use framehop::aarch64::{
    CacheAarch64 as Cache, UnwindRegsAarch64 as Registers, UnwinderAarch64 as Unwinder,
};

use crate::stacks::native::memory::Memory;

pub const ARCHITECTURE: object::Architecture = object::Architecture::Aarch64;
/// Pointer authentication signs a saved return address in the bits above these.
pub const ADDRESS_BITS: u64 = (1 << 48) - 1;
/// How far above the slot of a return address the caller's frame may begin. A function saves it
/// below its other registers, or below all of its frame.
pub const CALLER_OFFSETS: std::ops::Range<u64> = 8..1024;
pub const BREAKPOINT_LENGTH: u64 = 4;
/// `x29`, `x30`, `sp` and `pc`.
pub const PERF_REGISTERS: u64 = 0b1111 << 29;

pub fn from_perf(registers: &[u64]) -> [u64; 4] {
    [registers[3], registers[2], registers[0], registers[1]]
}

pub fn registers([_pc, sp, fp, link]: [u64; 4]) -> Registers {
    Registers::new_with_ptr_auth_mask(PtrAuthMask(ADDRESS_BITS), link, sp, fp)
}

pub fn frame_pointer(registers: &Registers) -> u64 {
    registers.fp()
}

pub fn set_frame_pointer(registers: &mut Registers, fp: u64) {
    registers.set_fp(fp);
}

/// The target of the `bl` that returns to `return_address`.
pub fn function_called_before(memory: &Memory, return_address: u64) -> Option<u64> {
    let (call, mut bytes) = (return_address.checked_sub(4)?, [0; 4]);
    memory.read(call, &mut bytes)?;
    let instruction = i32::from_le_bytes(bytes);
    let distance = i64::from(instruction << 6 >> 4);
    (instruction as u32 >> 26 == 0b100101).then(|| call.wrapping_add_signed(distance))
}

/// Prologues vary too much here to be worth reading.
pub fn frame_size(_: &Memory, _address: u64) -> Option<u64> {
    None
}
