//! A worker that stays in one task, where nothing shows whether that task yields.

use super::classified::ClassifiedSample;
use crate::diagnosis::{Frame, Note};
use crate::thresholds::LONG_RUN;
use crate::wording::time;

pub fn long_computation(sample: &ClassifiedSample) -> Option<Note> {
    let long = sample.stalls.iter().filter(|stall| stall.may_yield && stall.lasted >= LONG_RUN);
    let stall = long.max_by_key(|stall| stall.lasted)?;
    let frame = stall.stack.as_ref().and_then(|stack| stack.innermost_own_frame());
    let place = frame.and_then(Frame::location).map(|place| format!(", at {place}"));
    let summary = format!(
        "A worker has used {} of CPU in one task without sleeping{}. Whether that task yields cannot be seen: if it does not, no other task runs on that worker meanwhile.",
        time(stall.lasted),
        place.unwrap_or_default(),
    );
    Some(Note::new("long-computation", summary))
}
