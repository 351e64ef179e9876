//! Starting and stopping the two servers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use hyper_util::service::TowerToHyperService;
use prometheus::Registry;
use starvelab_common::runtime::OwnRuntime;
use starvelab_jobs::Jobs;
use starvelab_probe::{Builder, Monitor};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::config::Config;
use super::control::{self, Control};
use super::lesson_source::is_in_a_lesson;
use super::{lesson_server, live, long_requests, webhook_sink};
use crate::http::guard::Access;
use crate::http::listener;
use crate::lab::Lab;
use crate::lab::backend::Backend;
use crate::lab::executor::{self, Executor, ExecutorKind};
use crate::lab::hangs::Hangs;
use crate::lab::postgres::Postgres;
use crate::lessons;
use crate::lessons::reports::BackgroundQueue;
use crate::measure::LabAddresses;

/// How long requests in progress get at shutdown. The process must be gone within 3 s.
const GRACE: Duration = Duration::from_secs(2);
const CHECKPOINT_LIMIT: Duration = Duration::from_millis(800);

pub struct Servers {
    pub addresses: LabAddresses,
    hangs: Hangs,
    jobs: Arc<Jobs>,
    queue: BackgroundQueue,
    drain: Duration,
    stop: CancellationToken,
    serving: JoinHandle<()>,
    _runtimes: [OwnRuntime; 2],
}

impl Servers {
    /// The control server runs on the caller's runtime, and all else on others.
    pub async fn start(config: &Config) -> anyhow::Result<Self> {
        let workers = OwnRuntime::start("server", config.workers, config.blocking_threads)?;
        let backend_thread = OwnRuntime::start("backend", 1, 1)?;
        let server_listener = {
            let _on_the_workers = workers.enter();
            listener::bind(config.listen, "--listen")?
        };
        let control_listener = listener::bind(config.control, "--control")?;
        let access = Access::new(config.control, config.token.clone());
        let addresses = LabAddresses {
            server: listener::reachable(server_listener.local_addr()?),
            control: listener::reachable(control_listener.local_addr()?),
            token: access.token().map(str::to_owned),
        };

        let registry = Registry::new();
        let hangs = Hangs::new(config.max_hold, backend_thread.clone());
        let postgres =
            Postgres::connect(&config.postgres, &backend_thread, &hangs, &registry).await?;
        let jobs = Jobs::start(&config.jobs, &config.webhooks, addresses.control, &registry);
        let jobs = Arc::new(jobs.await?);
        let monitor = start_probe(workers.clone(), &registry)?;
        let pool = (config.executor == ExecutorKind::Dotnet)
            .then(|| executor::start_pool(&config.pool, workers.clone(), &monitor, &registry))
            .transpose()?;
        let backend = Backend::new(
            backend_thread.clone(),
            postgres,
            config.backend_capacity,
            hangs.clone(),
            &registry,
        )?;
        let lab = Lab::new(backend, Executor::new(pool, hangs.clone(), &registry)?, hangs.clone());
        let queue = {
            let _on_the_workers = workers.enter();
            BackgroundQueue::start(jobs.clone())
        };

        let stop = CancellationToken::new();
        let (lessons, api) =
            lessons::routes(&lab, &jobs, &queue, &config.lessons, &registry)?.split_for_parts();
        let service = lesson_server::service(
            lessons.merge(lessons::reports::grpc::routes(jobs.clone())?),
            lab.executor.clone(),
            &monitor,
            addresses.control.port(),
        );
        let serving = workers.spawn(listener::serve(server_listener, service, stop.clone()));

        let more_routes = webhook_sink::routes(jobs.clone()).merge(live::routes(
            addresses.clone(),
            config,
            monitor.clone(),
        ));
        let more_routes = more_routes.merge(long_requests::routes(jobs.clone())?);
        let control = Control::new(lab, monitor, addresses.server);
        let service = TowerToHyperService::new(control::router(control, more_routes, access, api));
        // It answers until the process ends, so that the work of the last seconds can be watched.
        tokio::spawn(listener::serve(control_listener, service, CancellationToken::new()));

        let (drain, _runtimes) = (config.drain, [workers, backend_thread]);
        Ok(Self { addresses, hangs, jobs, queue, drain, stop, serving, _runtimes })
    }

    /// Ends every hang, and gives the work in progress a moment to finish.
    pub async fn stop(self) {
        self.stop.cancel();
        self.hangs.end_all();
        let began = Instant::now();
        timeout(GRACE, async { tokio::join!(self.serving, self.jobs.engine.stop()) }).await.ok();
        // Only now, since a request in progress may have stored one more job.
        timeout(CHECKPOINT_LIMIT, self.jobs.engine.store.checkpoint()).await.ok();
        self.queue.drain(self.drain.saturating_sub(began.elapsed())).await;
    }
}

fn start_probe(workers: Handle, registry: &Registry) -> anyhow::Result<Monitor> {
    lessons::reports::LONG_LIVED_ROUTES
        .into_iter()
        .fold(Monitor::builder(workers), Builder::long_lived_route)
        .registry(registry)
        .only_this_runtime(true)
        .sample_busy_threads(true)
        .point_at(is_in_a_lesson)
        .start()
        .context("cannot start the probe")
}
