//! HTTP/1.1 requests over kept-alive connections, one request at a time on each.

use std::future::poll_fn;
use std::ops::ControlFlow;
use std::pin::pin;
use std::task::Poll;

use bytes::Bytes;
use futures_util::FutureExt;
use http::{Request, response};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;

use super::target::Stream;
use super::{Failure, Target};

pub struct Client {
    pub target: Target,
    idle: Mutex<Vec<Connection>>,
}

impl Client {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            idle: Mutex::default(),
        }
    }

    /// Sends a request, and passes the reply's body to `on_data` until it ends or that breaks.
    /// Dropping the future closes the connection, as a client that gives up does.
    pub async fn send(
        &self,
        request: impl Fn() -> Request<Full<Bytes>>,
        mut on_data: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<response::Parts, Failure> {
        let mut reused = self.take_idle();
        loop {
            let is_fresh = reused.is_none();
            let mut connection = match reused.take() {
                Some(connection) => connection,
                None => Box::pin(Connection::open(&self.target)).await?,
            };
            let request = request();
            let may_repeat = !is_fresh && request.method().is_idempotent();
            match connection.exchange(request, &mut on_data).await {
                Ok(head) => {
                    self.idle.lock().push(connection);
                    return Ok(head);
                }
                // The server closed an idle connection just as we took it: no fault of the route.
                Err(Broken::BeforeReply) if may_repeat => {}
                Err(_) => return Err(Failure::ConnectionLost),
            }
        }
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut idle = self.idle.lock();
        std::iter::from_fn(|| idle.pop()).find_map(Connection::if_still_open)
    }
}

enum Broken {
    BeforeReply,
    InBody,
}

/// The task that makes a request also drives its connection, which saves a task for each
/// connection and two wake-ups for each request.
struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    io: Option<Box<http1::Connection<TokioIo<Stream>, Full<Bytes>>>>,
}

impl Connection {
    async fn open(target: &Target) -> Result<Self, Failure> {
        let stream = target.connect().await.map_err(Failure::of_connect)?;
        let handshake = http1::handshake(TokioIo::new(stream));
        let (sender, io) = handshake.await.map_err(|_| Failure::ConnectionLost)?;
        Ok(Self {
            sender,
            io: Some(Box::new(io)),
        })
    }

    fn if_still_open(mut self) -> Option<Self> {
        let has_ended = self.io.as_mut()?.now_or_never().is_some();
        (!has_ended && self.sender.is_ready()).then_some(self)
    }

    async fn exchange(
        &mut self,
        request: Request<Full<Bytes>>,
        on_data: &mut impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<response::Parts, Broken> {
        let reply = self.sender.send_request(request);
        let mut reading = pin!(async {
            let (head, mut body) = reply.await.map_err(|_| Broken::BeforeReply)?.into_parts();
            while let Some(frame) = body.frame().await {
                let frame = frame.map_err(|_| Broken::InBody)?;
                if frame
                    .data_ref()
                    .is_some_and(|data| on_data(data).is_break())
                {
                    break;
                }
            }
            Ok(head)
        });
        poll_fn(|cx| {
            if let Some(Poll::Ready(_)) = self.io.as_mut().map(|io| io.poll_unpin(cx)) {
                self.io = None;
            }
            reading.as_mut().poll(cx)
        })
        .await
    }
}
