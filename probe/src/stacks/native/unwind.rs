//! Walks a stack from its pointer and program counter.
//!
//! The kernel does not give a sleeping thread's `rbp`, which the standard library's frames need.
//! It is worked out at the first frame that asks for it.

use framehop::FrameAddress;
use framehop::x86_64::UnwindRegsX86_64;

use super::memory::Memory;
use super::modules::Modules;

/// Stands for an `rbp` that is not known. Not 0, which marks the root.
pub(super) const UNKNOWN: u64 = 1;
const MAX_DEPTH: usize = 1024;
/// How far before an address its function may begin, and how large that function's frame may be.
const SEARCH_BYTES: usize = 4096;

/// The addresses of the calls on the stack, innermost first, as far as they can be followed.
pub(super) fn walk(
    modules: &mut Modules,
    memory: &Memory,
    [pc, sp, bp]: [u64; 3],
    words: &mut impl FnMut(u64) -> Option<u64>,
) -> Vec<u64> {
    let mut addresses = Vec::new();
    let start = (FrameAddress::InstructionPointer(pc), UnwindRegsX86_64::new(pc, sp, bp));
    let Err((address, mut registers)) = follow(modules, start, words, &mut addresses) else {
        return addresses;
    };
    if registers.bp() != UNKNOWN {
        return addresses;
    }

    // The function's prologue says where rbp points. Failing that, try each slot of the frame.
    let sp = registers.sp();
    let from_prologue = frame_size(memory, address.address());
    for offset in from_prologue.into_iter().chain((0..SEARCH_BYTES as u64).step_by(8)) {
        let bp = sp + offset;
        if words(bp + 8).is_some_and(|caller| modules.is_code(caller)) {
            registers.set_bp(bp);
            let mut rest = Vec::new();
            if follow(modules, (address, registers), words, &mut rest).is_ok() {
                addresses.extend(&rest[1..]);
                break;
            }
        }
    }
    addresses
}

type Position = (FrameAddress, UnwindRegsX86_64);

/// Follows callers to the thread's root, or fails with the position that it could not leave.
#[allow(clippy::result_large_err, reason = "returned once for a whole stack")]
fn follow(
    modules: &mut Modules,
    (mut address, mut registers): Position,
    words: &mut impl FnMut(u64) -> Option<u64>,
    addresses: &mut Vec<u64>,
) -> Result<(), Position> {
    while addresses.len() < MAX_DEPTH {
        addresses.push(address.address_for_lookup());
        let stuck = (address, registers);
        match modules.step(address, &mut registers, words) {
            Ok(Some(caller)) => address = FrameAddress::from_return_address(caller).ok_or(stuck)?,
            Ok(None) if modules.is_code(address.address()) => break,
            _ => return Err(stuck),
        }
    }
    Ok(())
}

fn frame_size(memory: &Memory, address: u64) -> Option<u64> {
    let mut code = [0; SEARCH_BYTES];
    memory.read(address.checked_sub(SEARCH_BYTES as u64)?, &mut code)?;
    reserved_by_last_prologue(&code)
}

/// The bytes that the last `push rbp; mov rbp, rsp` in `code` goes on to push and reserve.
pub(super) fn reserved_by_last_prologue(code: &[u8]) -> Option<u64> {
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
