//! Follows the events of a lab in a child process, to pass them on to a page.

use std::time::Duration;

use axum::response::sse::Event;
use futures_util::stream::{self, Stream, StreamExt};
use tokio::time::sleep;

use crate::measure::LabAddresses;
use crate::measure::watch::ProbeClient;

const RECONNECT_AFTER: Duration = Duration::from_millis(100);

/// The events at `path` on the lab's control port. This never ends: it is silent while the lab is
/// down, and goes on after its restart.
pub fn relay(lab: &LabAddresses, path: String) -> impl Stream<Item = Event> + use<> {
    let client = ProbeClient::of_lab(lab).expect("an address makes a valid URL");
    stream::repeat((client, path)).flat_map(|(client, path)| {
        let mut parser = Parser::default();
        let chunks =
            stream::once(async move { stream::iter(client.stream(&path).await).flatten() });
        let events = chunks.flatten().flat_map(move |chunk| stream::iter(parser.feed(&chunk)));
        let pause = stream::once(sleep(RECONNECT_AFTER)).filter_map(async |()| None);
        events.map(|(name, data)| Event::default().event(name).data(data)).chain(pause)
    })
}

/// Reads events as a lab writes them: a line with the name, and a line with the data.
#[derive(Default)]
struct Parser {
    unread: Vec<u8>,
}

impl Parser {
    fn feed(&mut self, chunk: &[u8]) -> Vec<(String, String)> {
        self.unread.extend_from_slice(chunk);
        let whole = self.unread.windows(2).rposition(|pair| pair == b"\n\n").map_or(0, |at| at + 2);
        let whole: Vec<_> = self.unread.drain(..whole).collect();
        let event = |text: &str| {
            let (name, data) = text.strip_prefix("event: ")?.split_once("\ndata: ")?;
            Some((name.into(), data.into()))
        };
        String::from_utf8_lossy(&whole).split("\n\n").filter_map(event).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_wherever_the_chunks_end() {
        let text = "event: a\ndata: \"µs\"\n\nevent: b\ndata: 2\n\nevent: cut\ndata: 3";
        for size in 1..=text.len() {
            let mut parser = Parser::default();
            let events: Vec<_> =
                text.as_bytes().chunks(size).flat_map(|c| parser.feed(c)).collect();
            assert_eq!(events, [("a".into(), "\"µs\"".into()), ("b".into(), "2".into())]);
        }
    }
}
