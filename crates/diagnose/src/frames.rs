//! A finding's stack, as the terminal and the pages show it.

use starvelab_inspect::{Finding, Frame};

/// The service's own frames or, where none is known to be its own, all of them.
pub fn shown_frames(finding: &Finding) -> impl Iterator<Item = &Frame> {
    let has_own = finding.frames.iter().any(|frame| frame.own);
    finding.frames.iter().filter(move |frame| frame.own || !has_own)
}

/// Where the compiler merged identical functions, it may be any one of them.
pub fn frame_name(frame: &Frame) -> String {
    Vec::from_iter([&frame.function].into_iter().chain(&frame.merged_with).cloned()).join(" or ")
}
