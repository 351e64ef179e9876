//! The parsers that run inside a user's service, where a panic would end the sampler.

use super::{Sleep, modules, unwind, wait};
use crate::Frame;
use crate::stacks::{OwnCode, Stack};

/// Takes the input as machine code, and each of its lines as one of `/proc` and as a frame.
pub fn fuzz_parsers(input: &[u8]) {
    unwind::reserved_by_last_prologue(input);

    let text = String::from_utf8_lossy(input);
    let mut lines = text.lines();
    let sleep = lines.next().and_then(Sleep::parse);
    let mut own = OwnCode::new(lines.next().unwrap_or_default(), Vec::new());
    own.orient(lines.next(), lines.next());
    let frame = |line: &str| {
        modules::file_mapping(line, "r-xp");
        let (function, file) = line.split_once(' ').map_or((line, None), |(a, b)| (a, Some(b)));
        let own = file.is_some_and(|file| own.contains(file));
        Frame { file: file.map(str::to_owned), own, ..modules::named(function) }
    };
    let frames: Vec<_> = lines.map(frame).collect();
    for current_thread in [false, true] {
        let stack = Stack::new(frames.clone(), current_thread);
        assert!(frames.starts_with(&stack.frames));
        if let Some(sleep) = sleep {
            wait::of(sleep, &stack.frames);
        }
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_mixture_of_their_words_trips_them(
        text in "(202 0x1 0x2 0x3\n|/src/|/registry|/git/checkouts/|tokio|::|-1\\.|runtime/task|park|[-/ \né<])*"
    ) {
        fuzz_parsers(text.as_bytes());
    }
}
