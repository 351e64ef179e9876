//! One URL under test, and single requests to it.

use std::time::Duration;

use anyhow::{Context, bail};
use http::header::{CONNECTION, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use starvelab_load::exchange::Head;
use starvelab_load::{
    BodyText, Broken, Client, Failure, Request, RequestTemplate, Target, UsualAnswer,
};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use url::Url;

use super::curl::FORM;
use super::rest::MAX_BYSTANDER_RATE;
use super::step::Recovery;
use super::trust::Trust;

const FIRST_TIMEOUT: Duration = Duration::from_secs(20);
const REST_TIMEOUT: Duration = Duration::from_secs(5);
/// A body of no stated length that goes on for this long after its headers is a stream.
const STREAM_AFTER: Duration = Duration::from_secs(2);
const REST_BUDGET: Duration = Duration::from_millis(700);
pub const MAX_REST_REQUESTS: usize = 16;
const PROMPT_IN_A_ROW: usize = 3;

#[derive(Clone)]
pub struct Endpoint {
    /// The URL without its credentials and query, which may be secrets.
    pub shown: String,
    pub request: RequestTemplate,
    pub target: Target,
    pub(super) usual: UsualAnswer,
}

struct Answer {
    head: Head,
    body: BodyText,
    took: Duration,
}

impl Endpoint {
    pub async fn connect(
        url: &Url,
        mut request: RequestTemplate,
        trust: &Trust,
        allow_remote: bool,
    ) -> anyhow::Result<Self> {
        let target = Target::resolve_with(url, allow_remote, || trust.tls()).await?;
        request.address_to(&target.authority);
        let shown = format!("{}{}", url.origin().ascii_serialization(), request.uri.path());
        Ok(Self { shown, request, target, usual: UsualAnswer::default() })
    }

    /// The request for the next `count` arrivals. A `{n}` that came again could be answered from a
    /// cache.
    pub(super) fn next_requests(&mut self, count: u64) -> RequestTemplate {
        let request = self.request.clone();
        self.request.numbers_used += count;
        request
    }

    /// Learns the usual answer from a few requests, one at a time, each of which must succeed.
    /// Returns their median latency in seconds.
    pub(super) async fn learn_at_rest(&mut self) -> anyhow::Result<f64> {
        let what = format!("{} {} fails with no load", self.request.method, self.shown);
        self.learn().await.context(what)
    }

    /// The same for the bystander, whose every request pays for a handshake.
    pub(super) async fn learn_on_new_connections(&mut self) -> anyhow::Result<f64> {
        let headers = self.request.headers.clone();
        self.request = on_new_connections(self.request.clone());
        let latency = self.learn_at_rest().await;
        self.request.headers = headers;
        latency
    }

    async fn learn(&mut self) -> anyhow::Result<f64> {
        let client = Client::new(self.target.clone());
        // The first may wait for code to compile, a cache to fill or an earlier check's queue.
        self.request.head_only = true;
        let first = self.succeed(&client, FIRST_TIMEOUT).await?;
        self.request.head_only = false;
        if first.head.is_open_ended() {
            let whole =
                timeout(STREAM_AFTER + first.took, self.succeed(&client, FIRST_TIMEOUT)).await;
            self.request.head_only = whole.ok().transpose()?.is_none();
        }
        let (start, mut latencies) = (Instant::now(), Vec::new());
        while latencies.len() < 2
            || (start.elapsed() < REST_BUDGET && latencies.len() + 2 < MAX_REST_REQUESTS)
        {
            let Answer { head, body, took } = self.succeed(&client, REST_TIMEOUT).await?;
            self.usual.learn(&head, body);
            latencies.push(took);
        }
        latencies.sort();
        Ok(latencies[(latencies.len() - 1) / 2].as_secs_f64())
    }

    async fn succeed(&mut self, client: &Client, limit: Duration) -> anyhow::Result<Answer> {
        let answer = timeout(limit, ask(client, &self.next_requests(1).build(1))).await;
        match answer
            .ok()
            .with_context(|| format!("no whole answer within {} s", limit.as_secs()))?
        {
            Ok(answer) if answer.head.status.is_success() || answer.head.status == 304 => {
                Ok(answer)
            }
            Ok(answer) => {
                bail!("it answers {}{}", answer.head.status, self.hint(answer.head.status))
            }
            Err(Failure::ConnectionLost(broken)) => bail!(explain(broken)),
            Err(failure) => bail!(failure.to_string().replace('_', " ")),
        }
    }

    fn hint(&self, status: StatusCode) -> &'static str {
        let is_a_form = self.request.headers.get(CONTENT_TYPE).is_some_and(|kind| kind == FORM);
        let is_json = matches!(self.request.body.trim_ascii_start().first(), Some(b'{' | b'['));
        match status.as_u16() {
            300..=399 => "; give the URL that it redirects to",
            401 | 403 => "; pass credentials with -H, -b or -u",
            400 | 415 | 422 if is_a_form && is_json => {
                ". The body looks like JSON, and was sent as a form: add -H 'Content-Type: application/json'"
            }
            _ => "",
        }
    }

    /// One request on a connection of its own. Gives how long it took, if its answer is the usual one.
    pub(super) fn once(&mut self) -> impl Future<Output = Result<Duration, Failure>> + use<> {
        let request = on_new_connections(self.next_requests(1)).build(1);
        let (client, usual) = (Client::new(self.target.clone()), self.usual.clone());
        async move {
            let answer = ask(&client, &request).await?;
            usual.compare(&answer.head, &answer.body).map(|()| answer.took)
        }
    }

    /// Asks again and again, until a few answers in a row have come within `prompt` seconds.
    pub(super) async fn wait_for_recovery(&mut self, prompt: f64, deadline: Instant) -> Recovery {
        let (mut in_a_row, mut bad_answers) = (0, 0);
        while let Ok(answer) = timeout_at(deadline, self.once()).await {
            match answer.is_ok_and(|took| took.as_secs_f64() <= prompt) {
                true => in_a_row += 1,
                false => (in_a_row, bad_answers) = (0, bad_answers + 1),
            }
            if in_a_row == PROMPT_IN_A_ROW {
                return Recovery::Recovered;
            }
            sleep(Duration::from_secs_f64(1.0 / MAX_BYSTANDER_RATE)).await;
        }
        // A queue that the load has left delays one request, and not the next ones too.
        if bad_answers >= 2 { Recovery::StillHurt } else { Recovery::NoAnswer }
    }
}

/// As a newcomer sees the server. A kept connection can skip the accept queue, or own a thread.
pub fn on_new_connections(mut request: RequestTemplate) -> RequestTemplate {
    request.headers.insert(CONNECTION, HeaderValue::from_static("close"));
    request
}

async fn ask(client: &Client, request: &Request) -> Result<Answer, Failure> {
    let (start, mut body) = (Instant::now(), BodyText::default());
    let head = client.send(request, |data| body.add(data)).await?;
    Ok(Answer { head, body, took: start.elapsed() })
}

fn explain(broken: Broken) -> &'static str {
    match broken {
        Broken::BeforeReply => {
            "it closed the connection without an answer (if it speaks TLS, use https://)"
        }
        Broken::InBody => {
            "its body is cut short: the connection ended before the length that it had announced"
        }
        Broken::SpeaksHttp2 => "it speaks only HTTP/2, and a check needs HTTP/1.1",
        Broken::SpeaksTls => "it speaks TLS; use https://",
        Broken::NotHttp => "its answer is not valid HTTP/1.1",
    }
}
