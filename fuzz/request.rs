//! Any request to the server gets past its extractors, or is refused with a problem document.
//!
//! It goes through the control port's guard first, for the sake of that parser too.

use std::net::TcpListener;
use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::body::Body;
use axum::middleware::from_fn_with_state;
use clap::FromArgMatches;
use futures_util::FutureExt;
use http::header::CONTENT_TYPE;
use http::{Request, StatusCode};
use starvelab::internals::{
    Backend, BackgroundQueue, Config, Executor, Hangs, Lab, guard, lesson_routes,
};
use starvelab_jobs::Jobs;
use tokio::runtime::{Builder, Runtime};
use tower::ServiceExt;

struct Server {
    runtime: Runtime,
    routers: [Router; 3],
    /// Where its webhooks go.
    _sink: TcpListener,
}

static SERVER: LazyLock<Server> = LazyLock::new(|| start().unwrap());

pub fn fuzz(input: &[u8]) {
    let _entered = SERVER.runtime.enter();
    for router in &SERVER.routers {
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

fn start() -> anyhow::Result<Server> {
    let (folder, sink) = (tempfile::tempdir()?, TcpListener::bind("127.0.0.1:0")?);
    let data_dir = format!("--data-dir={}", folder.path().display());
    let flags = [&data_dir, "--job-workers=0", "--job-queue-limit=1"];
    let config = Config::from_arg_matches(&Config::parser().try_get_matches_from(flags)?)?;

    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let hangs = Hangs::new(config.max_hold, runtime.handle().clone());
    // So that every hang and every computation ends at once.
    hangs.end_all();
    let plain = runtime.block_on(async {
        let registry = prometheus::Registry::new();
        let jobs = Jobs::start(&config.jobs, &config.webhooks, sink.local_addr()?, &registry);
        let jobs = Arc::new(jobs.await?);
        let backend = Backend::new(runtime.handle().clone(), None, None, hangs.clone(), &registry)?;
        let lab = Lab::new(backend, Executor::new(None, hangs.clone(), &registry)?, hangs);
        let queue = BackgroundQueue::start(jobs.clone());
        anyhow::Ok(Router::from(lesson_routes(&lab, &jobs, &queue, &config.lessons, &registry)?))
    })?;

    let guarded = |access| plain.clone().layer(from_fn_with_state(access, guard::control));
    let routers = [
        guarded(guard::Access::Loopback),
        guarded(guard::Access::Token("opensesame".into())),
        plain,
    ];
    Ok(Server { runtime, routers, _sink: sink })
}
