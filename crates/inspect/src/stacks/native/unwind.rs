//! Walks a stack from its pointer and program counter.
//!
//! The kernel gives no other register of a sleeping thread: not the frame pointer, which the
//! standard library's frames need, nor arm64's link register. Where the walk lacks one, it tries
//! each value that the stack offers, and takes the first that leads to the thread's root.

use std::ops::Range;

use framehop::FrameAddress;

use super::arch;
use super::memory::Memory;
use super::modules::Modules;

/// Stands for a register that is not known. Not 0, which marks the root.
pub(super) const UNKNOWN: u64 = 1;
const LONG_CHAIN: usize = 6;
/// How large a frame that is searched may be.
const SEARCH_BYTES: u64 = 4096;
/// The most steps that one stack may take, with all of its failed tries.
const MAX_STEPS: usize = 100_000;

/// A function that was not inlined, and is under way.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Call {
    /// Inside the instruction that it is at.
    pub address: u64,
    pub sp: u64,
}

type Position = (FrameAddress, arch::Registers);

pub(super) struct Walk<'a> {
    modules: &'a mut Modules,
    memory: &'a Memory,
    words: &'a mut dyn FnMut(u64) -> Option<u64>,
    steps_left: usize,
}

/// Calls, innermost first, and the position that could not be left if they end short of the root.
#[derive(Default)]
pub(super) struct Chain {
    pub calls: Vec<Call>,
    stuck: Option<Position>,
}

impl Chain {
    pub fn reaches_root(&self) -> bool {
        self.stuck.is_none() && !self.calls.is_empty()
    }
}

impl<'a> Walk<'a> {
    pub fn new(
        modules: &'a mut Modules,
        memory: &'a Memory,
        words: &'a mut dyn FnMut(u64) -> Option<u64>,
    ) -> Self {
        Self { modules, memory, words, steps_left: MAX_STEPS }
    }

    /// The calls on the stack, innermost first, as far as they can be followed. The registers are
    /// the program counter, and the stack, frame and link registers.
    pub fn starting_at(mut self, registers: [u64; 4]) -> Chain {
        let start = (FrameAddress::InstructionPointer(registers[0]), arch::registers(registers));
        let mut chain = self.follow_without_frame_pointer(start);
        // A function that calls no other keeps its caller in the link register. And generated
        // code, or a library that has been replaced on disk, has no unwind tables.
        let Some((_, stuck)) = chain.stuck else { return chain };
        let callers = self.search(stuck.sp()..stuck.sp().saturating_add(SEARCH_BYTES));
        if let Some(caller) = callers.calls.first()
            && (callers.reaches_root() || chain.calls.len() <= 2)
        {
            let lost = arch::function_called_before(self.memory, caller.address + 1);
            chain.calls.extend(lost.map(|address| Call { address, sp: stuck.sp() }));
            chain.calls.extend(callers.calls);
            chain.stuck = callers.stuck;
        }
        chain
    }

    /// The calls from the first return address in `slots` that leads to the root or, as some C
    /// libraries do not mark the root, from the one that leads furthest.
    pub fn search(&mut self, slots: Range<u64>) -> Chain {
        let mut longest = Chain::default();
        for slot in slots.step_by(8) {
            let Some(address) = self.return_address_in(slot) else { continue };
            let saved_beside = (self.words)(slot.wrapping_sub(8)).filter(|&fp| fp > slot);
            let fp = saved_beside.filter(|_| cfg!(target_arch = "aarch64")).unwrap_or(UNKNOWN);
            for offset in arch::CALLER_OFFSETS.step_by(8) {
                let registers = [address.address(), slot.wrapping_add(offset), fp, UNKNOWN];
                let start = (address, arch::registers(registers));
                let chain = self.follow_without_frame_pointer(start);
                if chain.stuck.is_none() && chain.calls.len() > 2 {
                    return chain;
                } else if chain.calls.len() > longest.calls.len() {
                    longest = Chain { stuck: chain.stuck.or(Some(start)), ..chain };
                }
            }
        }
        longest
    }

    fn return_address_in(&mut self, slot: u64) -> Option<FrameAddress> {
        let address = (self.words)(slot)? & arch::ADDRESS_BITS;
        FrameAddress::from_return_address(address).filter(|_| self.modules.is_code(address))
    }

    fn follow_without_frame_pointer(&mut self, start: Position) -> Chain {
        let mut chain = self.follow(start);
        let Some((address, mut registers)) =
            chain.stuck.filter(|(_, registers)| arch::frame_pointer(registers) == UNKNOWN)
        else {
            return chain;
        };
        let mut longest = Vec::new();
        let likeliest = arch::frame_size(self.memory, address.address());
        for offset in likeliest.into_iter().chain((0..SEARCH_BYTES).step_by(8)) {
            let fp = registers.sp().wrapping_add(offset);
            if self.return_address_in(fp.wrapping_add(8)).is_some() {
                arch::set_frame_pointer(&mut registers, fp);
                let rest = self.follow((address, registers));
                // No frame pointer helps a frame that does not ask for one.
                if rest.calls.len() < 2 {
                    break;
                } else if rest.stuck.is_none() {
                    chain.calls.extend(&rest.calls[1..]);
                    return Chain { stuck: None, ..chain };
                } else if rest.calls.len() > longest.len() {
                    longest = rest.calls;
                }
            }
        }
        chain.calls.extend(longest.into_iter().skip(1));
        chain
    }

    fn follow(&mut self, (mut address, mut registers): Position) -> Chain {
        let mut calls = Vec::new();
        loop {
            calls.push(Call { address: address.address_for_lookup(), sp: registers.sp() });
            let position = (address, registers);
            let stuck = |calls| Chain { calls, stuck: Some(position) };
            let Some(steps_left) = self.steps_left.checked_sub(1) else { return stuck(calls) };
            self.steps_left = steps_left;
            match self.modules.step(address, &mut registers, self.words) {
                Ok(Some(caller)) if caller != UNKNOWN => {
                    let Some(caller) = FrameAddress::from_return_address(caller) else { break };
                    address = caller;
                }
                Ok(None) if self.is_root(position, calls.len()) => break,
                _ => return stuck(calls),
            }
        }
        Chain { calls, stuck: None }
    }

    /// A wrong guess also ends, at any zero on the stack. The root ends whatever the stack holds.
    /// musl marks it only with a frame pointer of zero, which is believed at the end of a long chain.
    fn is_root(&mut self, (address, mut registers): Position, depth: usize) -> bool {
        if depth < LONG_CHAIN {
            arch::set_frame_pointer(&mut registers, UNKNOWN);
        }
        let step = self.modules.step(address, &mut registers, &mut |_| Some(u64::MAX >> 17));
        step == Ok(None) && self.modules.is_code(address.address())
    }
}
