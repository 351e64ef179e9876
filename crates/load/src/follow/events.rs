//! Finds a job's last event in a stream of server-sent events.

use serde_json::Value;

use super::{End, keep};

#[derive(Default)]
pub struct EventReader {
    line: Vec<u8>,
    name: String,
    data: Value,
}

impl EventReader {
    /// Takes the next bytes, wherever they were cut.
    pub fn read(&mut self, bytes: &[u8]) -> Option<End> {
        bytes.split_inclusive(|byte| *byte == b'\n').find_map(|piece| {
            keep(&mut self.line, piece);
            piece.ends_with(b"\n").then(|| self.end_line())?
        })
    }

    fn end_line(&mut self) -> Option<End> {
        let line = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(line.trim_ascii_end());
        match line.split_once(':') {
            Some(("event", name)) => self.name = name.trim().to_owned(),
            Some(("data", json)) => self.data = serde_json::from_str(json).unwrap_or_default(),
            None if line.is_empty() => {
                let event = std::mem::take(self);
                return End::of(&event.name, &event.data["finished_at"]);
            }
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const STREAM: &str = "event: progress\ndata: {\"note\":\"event: failed\"}\n\n:\n\n\
        data: {\"finished_at\":\"2020-01-01T00:00:00Z\"}\nevent:completed\nid: 3\n\n";

    proptest! {
        #![proptest_config(starvelab_common::seeded())]

        #[test]
        fn the_end_is_found_once_however_the_bytes_come(size in 1..200usize, newline in "\r?\n") {
            let mut reader = EventReader::default();
            let stream = STREAM.replace('\n', &newline);
            let mut ends: Vec<_> = stream.as_bytes().chunks(size).map(|bytes| reader.read(bytes)).collect();
            let last = ends.pop().flatten().unwrap();
            prop_assert!(last.completed && last.delay.is_some());
            prop_assert!(ends.iter().all(Option::is_none));
        }
    }
}
