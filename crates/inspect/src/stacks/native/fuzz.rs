//! The parsers of what a process or its program says, where a panic would end the sampler.

use super::{debug_data, maps, program, wait};
use crate::classify::{OwnCode, classify, name_inlined};
use crate::diagnosis::Frame;
use crate::process::{Process, Stat};
use crate::stacks::syscall::Syscall;

/// Takes the input as machine code and as files of `/proc`, and its lines as a system call, three
/// paths and some frames.
pub fn fuzz_parsers(input: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    super::arch::reserved_by_last_prologue(input);
    maps::parse(input);
    program::tokio_in(input);

    let text = String::from_utf8_lossy(input);
    Stat::parse(&text);
    let mut lines = text.lines();
    let syscall = lines.next().and_then(Syscall::parse);
    let mut own = OwnCode::new(lines.next().unwrap_or_default(), Vec::new());
    own.locate_packages(lines.next(), lines.next());
    let frame = |line: &str| {
        let (function, file) = line.split_once(' ').map_or((line, None), |(a, b)| (a, Some(b)));
        let frame = Frame { file: file.map(str::to_owned), ..debug_data::named(function) };
        Frame { own: own.has(&frame), ..frame }
    };
    let mut frames: Vec<_> = lines.map(frame).collect();
    name_inlined(&mut frames, |_| Some(text.to_string()));
    let stack = classify(frames.clone(), true);
    assert!(frames.starts_with(&stack.frames));
    if let Some(syscall) = syscall {
        wait::of(Process::Own, syscall, &stack.frames);
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn no_mixture_of_their_words_trips_them(
        text in "(202 0x1 0x2 0x3\n|/src/|/registry|/git/checkouts/|tokio|::|-1\\.|runtime/task|park|[-/ \né<>])*"
    ) {
        fuzz_parsers(text.as_bytes());
    }
}
