//! Requests over kept-alive connections, one at a time on each.

use parking_lot::Mutex;

use super::exchange::{Head, exchange, is_still_open};
use super::request::Request;
use super::target::Stream;
use super::{Broken, Failure, Target};

pub struct Client {
    pub target: Target,
    idle: Mutex<Vec<Stream>>,
}

impl Client {
    pub fn new(target: Target) -> Self {
        Self { target, idle: Mutex::default() }
    }

    /// Sends a request, and passes the reply's body to `on_data`. Dropping the future closes the
    /// connection, as a client that gives up does.
    pub async fn send(
        &self,
        request: &Request,
        mut on_data: impl FnMut(&[u8]),
    ) -> Result<Head, Failure> {
        let mut reused = self.take_idle();
        loop {
            let may_repeat = reused.is_some() && request.method.is_idempotent();
            let mut stream = match reused.take() {
                Some(stream) => stream,
                // Boxed, or every request in flight would carry room for a handshake.
                None => Box::pin(self.target.connect()).await.map_err(Failure::of_connect)?,
            };
            match exchange(&mut stream, request, &mut on_data).await {
                Ok(head) => {
                    self.idle.lock().extend(head.keeps_alive.then_some(stream));
                    return Ok(head);
                }
                // The server closed an idle connection just as we took it: no fault of the route.
                Err(Broken::BeforeReply) if may_repeat => {}
                Err(broken) => return Err(Failure::ConnectionLost(broken)),
            }
        }
    }

    pub(super) fn idle_connections(&self) -> usize {
        self.idle.lock().len()
    }

    fn take_idle(&self) -> Option<Stream> {
        let mut idle = self.idle.lock();
        std::iter::from_fn(|| idle.pop())
            .find_map(|mut stream| is_still_open(&mut stream).then_some(stream))
    }
}
