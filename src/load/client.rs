//! Requests over kept-alive connections, one at a time on each.

use std::ops::ControlFlow;

use bytes::Bytes;
use http::{Request, response};
use parking_lot::Mutex;

use super::exchange::{Broken, exchange, is_still_open};
use super::target::Stream;
use super::{Failure, Target};

pub struct Client {
    pub target: Target,
    idle: Mutex<Vec<Stream>>,
}

impl Client {
    pub fn new(target: Target) -> Self {
        Self { target, idle: Mutex::default() }
    }

    /// Sends a request, and passes the reply's body to `on_data` until it ends or that breaks.
    /// Dropping the future closes the connection, as a client that gives up does.
    pub async fn send(
        &self,
        request: impl Fn() -> Request<Bytes>,
        mut on_data: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<response::Parts, Failure> {
        let mut reused = self.take_idle();
        loop {
            let is_fresh = reused.is_none();
            let mut stream = match reused.take() {
                Some(stream) => stream,
                None => self.target.connect().await.map_err(Failure::of_connect)?,
            };
            let request = request();
            let may_repeat = !is_fresh && request.method().is_idempotent();
            match exchange(&mut stream, request, &mut on_data).await {
                Ok(reply) => {
                    self.idle.lock().extend(reply.keeps_alive.then_some(stream));
                    return Ok(reply.head);
                }
                // The server closed an idle connection just as we took it: no fault of the route.
                Err(Broken::BeforeReply) if may_repeat => {}
                Err(Broken::BeforeReply | Broken::InReply) => return Err(Failure::ConnectionLost),
                Err(Broken::BadRequest) => {
                    return Err(Failure::NotSent("HTTP/1.1 does not allow its headers"));
                }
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
