//! The parsers that run inside a user's service, where a panic would end the sampler.

use super::syscall::Syscall;
use super::{modules, unwind, wait};
use crate::diagnosis::Frame;
use crate::stacks::classify;
use crate::stacks::own::OwnCode;

/// Takes the input as machine code, and its lines as a system call, three paths and some frames.
pub fn fuzz_parsers(input: &[u8]) {
    unwind::reserved_by_last_prologue(input);

    let text = String::from_utf8_lossy(input);
    let mut lines = text.lines();
    let syscall = lines.next().and_then(Syscall::parse);
    let mut own = OwnCode::new(lines.next().unwrap_or_default(), Vec::new());
    own.locate_packages(lines.next(), lines.next());
    let frame = |line: &str| {
        let (function, file) = line.split_once(' ').map_or((line, None), |(a, b)| (a, Some(b)));
        let own = file.is_some_and(|file| own.contains(file));
        Frame { file: file.map(str::to_owned), own, ..modules::named(function) }
    };
    let frames: Vec<_> = lines.map(frame).collect();
    for current_thread in [false, true] {
        let stack = classify::stack(frames.clone(), current_thread);
        assert!(frames.starts_with(&stack.frames));
        if let Some(syscall) = syscall {
            wait::of(syscall, &stack.frames);
        }
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn no_mixture_of_their_words_trips_them(
        text in "(202 0x1 0x2 0x3\n|/src/|/registry|/git/checkouts/|tokio|::|-1\\.|runtime/task|park|[-/ \né<])*"
    ) {
        fuzz_parsers(text.as_bytes());
    }
}
