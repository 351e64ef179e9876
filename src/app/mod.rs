//! The lab's two servers: the subject, which starves, and the control server, which watches it.

pub mod burst;
mod config;
pub mod control;
mod lesson_server;
pub mod lesson_source;
pub mod live;
mod openapi;
mod webhook_sink;

use std::time::{Duration, Instant};

use anyhow::Context;
use hyper_util::service::TowerToHyperService;
use prometheus::Registry;
use starvelab_probe::{Builder, Monitor};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub use self::config::Config;
use self::control::Control;
use crate::app::live::{Flags, Live};
use crate::http::guard::Access;
use crate::http::listener;
use crate::lab::Lab;
use crate::lab::executor::{self, ExecutorKind};
use crate::lessons;
use crate::measure::LabAddresses;
use starvelab_common::runtime::OwnRuntime;
use starvelab_jobs::Jobs;

/// How long requests in progress get at shutdown. The process must be gone within 3 s.
const GRACE: Duration = Duration::from_secs(2);
const TIME_TO_SETTLE: Duration = Duration::from_millis(800);

pub struct Server {
    pub addresses: LabAddresses,
    lab: Lab,
    stop: CancellationToken,
    subject: JoinHandle<()>,
    _runtimes: [OwnRuntime; 2],
}

impl Server {
    /// Starts the lab. The control server runs on the caller's runtime, and all else on others.
    pub async fn start(config: &Config, flags: Flags) -> anyhow::Result<Self> {
        let workers = OwnRuntime::start("subject", config.workers, config.blocking_threads)?;
        let backend = OwnRuntime::start("backend", 1, 1)?;
        let subject_listener = {
            let _on_the_workers = workers.enter();
            listener::bind(config.listen, "--listen")?
        };
        let control_listener = listener::bind(config.control, "--control")?;
        let access = Access::new(config.control, config.token.clone());
        let addresses = LabAddresses {
            server: listener::reachable(subject_listener.local_addr()?),
            control: listener::reachable(control_listener.local_addr()?),
            token: access.token().map(str::to_owned),
        };

        let registry = Registry::new();
        let jobs =
            Jobs::start(&config.jobs, &config.webhooks, addresses.control, &registry).await?;
        let monitor = lessons::reports::LONG_LIVED_ROUTES
            .into_iter()
            .fold(Monitor::builder(workers.clone()), Builder::long_lived_route)
            .registry(&registry)
            .sample_busy_threads(true)
            .point_at(|frame| frame.file.as_deref().is_some_and(lessons::is_lesson))
            .start()
            .context("cannot start the probe")?;
        let pool = (config.executor == ExecutorKind::Dotnet)
            .then(|| executor::start_pool(&config.pool, workers.clone(), &monitor, &registry))
            .transpose()?;
        let lab = {
            let _on_the_workers = workers.enter();
            Lab::new(config, backend.clone(), pool, jobs, &registry)?
        };

        let stop = CancellationToken::new();
        let (lessons, api) = lessons::routes().with_state(lab.clone()).split_for_parts();
        let service = lesson_server::service(
            lessons.merge(lessons::reports::grpc::routes(lab.clone())?),
            lab.executor.clone(),
            &monitor,
            addresses.control.port(),
        );
        let subject = workers.spawn(listener::serve(subject_listener, service, stop.clone()));

        let control = Control {
            lab: lab.clone(),
            live: Live::new(addresses.clone(), flags).into(),
            monitor,
            subject: addresses.server,
            resetting: Default::default(),
        };
        let service = TowerToHyperService::new(control::router(control, access, api));
        tokio::spawn(listener::serve(control_listener, service, stop.clone()));

        Ok(Self { addresses, lab, stop, subject, _runtimes: [workers, backend] })
    }

    /// Lets go of every hang, and gives the work in progress a moment to finish.
    pub async fn stop(self) {
        self.stop.cancel();
        self.lab.hangs.end_all();
        let began = Instant::now();
        let wind_down = async { tokio::join!(self.subject, self.lab.jobs.engine.stop()) };
        timeout(GRACE, wind_down).await.ok();
        // Only now, since a request in progress may have stored one more job.
        timeout(TIME_TO_SETTLE, self.lab.jobs.engine.store.settle()).await.ok();
        self.lab.background_reports.drain(began).await;
    }
}
