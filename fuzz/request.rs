//! Any request to the subject gets past its extractors, or is refused with a problem document.
//!
//! It goes through the control port's guard first, for the sake of that parser too.

use std::net::TcpListener;
use std::sync::LazyLock;

use axum::Router;
use axum::body::Body;
use axum::middleware::from_fn_with_state;
use clap::FromArgMatches;
use futures_util::FutureExt;
use http::header::CONTENT_TYPE;
use http::{Request, StatusCode};
use starvelab::app::Config;
use starvelab::http::guard::{self, Access};
use starvelab::lab::Lab;
use starvelab::lessons;
use starvelab_jobs::Jobs;
use tokio::runtime::{Builder, Runtime};
use tower::ServiceExt;

struct Subject {
    runtime: Runtime,
    routers: [Router; 3],
    /// Where its webhooks go.
    _sink: TcpListener,
}

static SUBJECT: LazyLock<Subject> = LazyLock::new(|| start().unwrap());

pub fn fuzz(input: &[u8]) {
    let _entered = SUBJECT.runtime.enter();
    for router in &SUBJECT.routers {
        let Some(request) = parse(input) else { return };
        let fails_if_asked = request.uri().path() == "/reports/inline";
        // A handler that waits has taken its input.
        let Some(Ok(reply)) = router.clone().oneshot(request).now_or_never() else { continue };
        assert!(reply.status() != StatusCode::INTERNAL_SERVER_ERROR || fails_if_asked);
        if reply.status() == StatusCode::BAD_REQUEST {
            assert_eq!(reply.headers()[CONTENT_TYPE], "application/problem+json");
        }
    }
}

fn parse(input: &[u8]) -> Option<Request<Body>> {
    let mut headers = [httparse::EMPTY_HEADER; 16];
    let mut head = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(length) = head.parse(input).ok()? else { return None };
    let request = Request::builder().method(head.method?).uri(head.path?);
    let request = head.headers.iter().fold(request, |all, one| all.header(one.name, one.value));
    request.body(input[length..].to_vec().into()).ok()
}

fn start() -> anyhow::Result<Subject> {
    let (folder, sink) = (tempfile::tempdir()?, TcpListener::bind("127.0.0.1:0")?);
    let data_dir = format!("--data-dir={}", folder.path().display());
    let flags = [&data_dir, "--job-workers=0", "--job-queue-limit=1"];
    let config = Config::from_arg_matches(&Config::parser().try_get_matches_from(flags)?)?;

    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let lab = runtime.block_on(async {
        let registry = prometheus::Registry::new();
        let jobs = Jobs::start(&config.jobs, &config.webhooks, sink.local_addr()?, &registry);
        Lab::new(&config, runtime.handle().clone(), None, jobs.await?, &registry)
    })?;
    // So that every hang and every computation ends at once.
    lab.hangs.end_all();

    let plain = Router::from(lessons::routes().with_state(lab));
    let guarded = |access| plain.clone().layer(from_fn_with_state(access, guard::control));
    let routers = [guarded(Access::Loopback), guarded(Access::Token("opensesame".into())), plain];
    Ok(Subject { runtime, routers, _sink: sink })
}
