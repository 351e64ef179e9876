//! Telling a route's usual answer from one that only looks like a success, such as a redirect to
//! a waiting room or an error page with status 200.

use http::StatusCode;

use crate::exchange::Head;
use crate::failure::Failure;

const COMPARED_BYTES: usize = 1024;

/// The start of a body without its numbers, which change with the time and with counters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BodyText(Vec<u8>);

impl BodyText {
    pub fn add(&mut self, data: &[u8]) {
        let text = data.iter().filter(|byte| !matches!(byte, b'0'..=b'9' | b'.' | b'-'));
        self.0.extend(text.take(COMPARED_BYTES - self.0.len()));
    }

    /// The same answer may have another unit in it, or a list that has grown.
    fn is_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.0.iter(), other.0.iter());
        let start = ours.clone().zip(theirs.clone()).take_while(|(a, b)| a == b).count();
        let end = ours.rev().zip(theirs.rev()).take_while(|(a, b)| a == b).count();
        // The end of a long body is not kept, so only ours can be looked for in it.
        let longer = if other.0.len() == COMPARED_BYTES { 0 } else { other.0.len() };
        let has_only_grown = start > 0 && start + end >= self.0.len();
        has_only_grown || 4 * (start + end) >= 3 * self.0.len().max(longer)
    }
}

/// What a route answers when it has no load.
#[derive(Clone, Debug, Default)]
pub struct UsualAnswer {
    heads: Vec<(StatusCode, u64)>,
    /// `None` if the body varies by itself.
    body: Option<BodyText>,
}

impl UsualAnswer {
    pub fn learn(&mut self, head: &Head, body: BodyText) {
        let is_the_same = self.heads.is_empty() || self.body.as_ref() == Some(&body);
        self.body = is_the_same.then_some(body);
        self.heads.push((head.status, head.media_type));
    }

    pub fn compares_bodies(&self) -> bool {
        self.body.is_some()
    }

    pub fn ignore_bodies(&mut self) {
        self.body = None;
    }

    pub fn compare(&self, head: &Head, body: &BodyText) -> Result<(), Failure> {
        if self.heads.iter().all(|(status, _)| *status != head.status) {
            Err(Failure::Status(head.status))
        } else if !self.heads.contains(&(head.status, head.media_type)) {
            Err(Failure::OtherContentType)
        } else if self.body.as_ref().is_some_and(|usual| !usual.is_like(body)) {
            Err(Failure::OtherBody)
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::{join, sink};

    use super::*;
    use crate::RequestTemplate;
    use crate::exchange::exchange;

    fn answer(status: u16, content_type: &str, body: &str) -> (Head, BodyText) {
        let reply = format!("HTTP/1.1 {status} -\r\ncontent-type: {content_type}\r\n\r\n{body}");
        let request = RequestTemplate::new("GET", "/", [], "".into()).unwrap().build(0);
        let (mut stream, mut text) = (join(reply.as_bytes(), sink()), BodyText::default());
        let head = exchange(&mut stream, &request, &mut |data| text.add(data)).now_or_never();
        (head.unwrap().unwrap(), text)
    }

    fn usual(bodies: &[&str]) -> UsualAnswer {
        let mut usual = UsualAnswer::default();
        for body in bodies {
            let (head, body) = answer(200, "application/json", body);
            usual.learn(&head, body);
        }
        usual
    }

    #[test]
    fn another_status_type_or_text_is_no_success_and_another_number_is() {
        let usual = usual(&[r#"{"up":9}"#, r#"{"up":10.5}"#]);
        let compare = |(head, body)| usual.compare(&head, &body);
        assert_eq!(compare(answer(200, "Application/JSON; charset=utf-8", r#"{"up":11}"#)), Ok(()));
        assert_eq!(compare(answer(200, "application/json", r#"{"up":1e3}"#)), Ok(()));
        assert_eq!(compare(answer(302, "", "")), Err(Failure::Status(StatusCode::FOUND)));
        assert_eq!(compare(answer(200, "text/html", "wait")), Err(Failure::OtherContentType));
        assert_eq!(compare(answer(200, "application/json", "busy")), Err(Failure::OtherBody));
    }

    #[test]
    fn a_list_that_has_grown_is_still_the_same_answer() {
        let usual = usual(&[r#"{"status":"UP","busy":[]}"#]);
        let compare = |status: &str, entries| {
            let body = format!(r#"{{"status":"{status}","busy":[{}]}}"#, "work,".repeat(entries));
            let (head, body) = answer(200, "application/json", &body);
            usual.compare(&head, &body)
        };
        assert_eq!([compare("UP", 9), compare("UP", 900)], [Ok(()), Ok(())]);
        assert_eq!(compare("DOWN", 9), Err(Failure::OtherBody));
    }

    #[test]
    fn a_body_that_varies_by_itself_is_not_compared() {
        let (head, body) = answer(200, "application/json", "coffee");
        assert_eq!(usual(&["pager", "monitor", "monitor"]).compare(&head, &body), Ok(()));
    }
}
