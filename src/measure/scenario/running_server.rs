//! The server of `--target`. Variants share it, so each must find it as the first did.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use starvelab_diagnose::same_cause;
use starvelab_load::Target;
use starvelab_probe::Finding;
use tokio::time::{sleep, timeout};
use url::Url;

use super::backlog::Backlog;
use super::plan::Variant;
use crate::measure::process::{ProcessTree, listening_on};
use crate::measure::report::VariantResult;
use crate::measure::watch::{Inspection, Observer, PointAt, ProbeClient};

const RECOVERY_LIMIT: Duration = Duration::from_secs(30);
const FIRST_LOOK: Duration = Duration::from_millis(400);
const ASK_PROBE_EVERY: Duration = Duration::from_millis(100);

pub struct RunningServer {
    pub(super) target: Target,
    pub(super) probe: Option<ProbeClient>,
    inspection: Option<Inspection>,
    /// What `--pid` cannot show, or could not be verified.
    pub(super) warnings: Vec<String>,
    /// What goes before each load's path.
    base_path: String,
    findings_at_first: Vec<Finding>,
    /// What the last variant may have left in its queues.
    backlogs: Vec<Backlog>,
}

impl RunningServer {
    pub async fn connect(
        url: &Url,
        probe: Option<&Url>,
        allow_remote: bool,
    ) -> anyhow::Result<Self> {
        ensure!(
            url.username().is_empty() && url.password().is_none() && url.query().is_none(),
            "--target takes no user, password or query; put those in the scenario's `headers` and `url`"
        );
        let mut server = Self {
            target: Target::resolve(url, allow_remote).await.context("--target")?,
            probe: None,
            inspection: None,
            warnings: Vec::new(),
            base_path: url.path().trim_end_matches('/').into(),
            findings_at_first: Vec::new(),
            backlogs: Vec::new(),
        };
        if let Some(url) = probe {
            let probe = ProbeClient::connect(url, allow_remote).await?;
            server.findings_at_first = probe.diagnosis().await?.findings;
            server.probe = Some(probe);
        }
        Ok(server)
    }

    /// Watches the server's process, in place of a probe.
    pub async fn inspect(&mut self, pid: u32, point_at: PointAt) -> anyhow::Result<()> {
        let (address, pids) = (self.target.address, ProcessTree::read(pid).await?.pids());
        if !listening_on(address).iter().any(|owner| pids.contains(owner)) {
            self.warnings.push(format!(
                "Neither process {pid} nor a child of it was seen to listen at {address}. Unless a proxy there leads to it, the CPU, the threads and the findings are another server's."
            ));
        }
        let inspection = Inspection::start(pid, point_at).await.context("--pid")?;
        self.warnings.extend(inspection.why_no_diagnosis());
        // A fault that is there already takes a moment to show.
        sleep(FIRST_LOOK).await;
        self.findings_at_first = inspection.diagnosis().findings;
        self.inspection = Some(inspection);
        Ok(())
    }

    pub(super) fn observer(&self) -> Option<Observer> {
        Observer::best_of(self.probe.as_ref(), self.inspection.as_ref())
    }

    pub async fn ensure_can_run(&self, variant: &Variant) -> anyhow::Result<()> {
        let name = &variant.name;
        let sets_flags = variant.sets_server_flags.then_some("sets flags of the server");
        if let Some(why) = sets_flags.or(variant.needs_own_lab()) {
            bail!("the variant `{name}` {why}, so it cannot run with --target");
        }
        if !variant.events.is_empty() {
            let probe = self.probe.as_ref().with_context(|| {
                format!("the events of `{name}` need the lab's control address: pass --probe")
            })?;
            ensure!(
                probe.is_lab().await?,
                "the events of `{name}` need a lab, and --probe is the probe of another service"
            );
        }
        Ok(())
    }

    /// The variant with its paths under that of `--target`.
    pub(super) fn place(&self, variant: &Variant) -> anyhow::Result<Variant> {
        let mut variant = variant.clone();
        for load in &mut variant.loads {
            load.request.uri = format!("{}{}", self.base_path, load.request.uri).parse()?;
        }
        for shown in variant.requests_without_secrets.values_mut() {
            *shown = shown.replacen(' ', &format!(" {}", self.base_path), 1);
        }
        Ok(variant)
    }

    /// Notes what a variant left unanswered. A lab is also told to end its hangs.
    pub(super) async fn clean_up(
        &mut self,
        variant: &Variant,
        result: &VariantResult,
    ) -> anyhow::Result<()> {
        let loads = variant.loads.iter().zip(&result.loads);
        self.backlogs = loads.filter_map(|(load, result)| Backlog::left_by(load, result)).collect();
        let reset = async {
            match &self.probe {
                Some(probe) if probe.is_lab().await? => probe.post("/reset").await,
                _ => Ok(()),
            }
        };
        reset.await.map_err(stopped_answering)
    }

    pub(super) fn may_have_backlog(&self) -> bool {
        !self.backlogs.is_empty()
    }

    /// Waits until it answers as it did at first, and has no new finding.
    pub(super) async fn recovered(&self) -> anyhow::Result<()> {
        let mut symptom = "did not answer as it did at first";
        let waiting = async {
            for backlog in &self.backlogs {
                backlog.cleared(&self.target).await;
            }
            symptom = "had a finding that it did not have at first";
            while self.has_new_finding().await.map_err(stopped_answering)? {
                sleep(ASK_PROBE_EVERY).await;
            }
            Ok(())
        };
        let waited = timeout(RECOVERY_LIMIT, waiting).await;
        waited.unwrap_or_else(|_| {
            bail!(
                "{RECOVERY_LIMIT:?} after the load before it, the server still {symptom}. Restart the server, and run this variant alone"
            )
        })
    }

    async fn has_new_finding(&self) -> anyhow::Result<bool> {
        let Some(observer) = self.observer() else {
            return Ok(false);
        };
        let is_new = |found| !self.findings_at_first.iter().any(|old| same_cause(old, found));
        let findings = observer.diagnosis().await?.findings;
        Ok(findings.iter().any(is_new))
    }
}

fn stopped_answering(error: anyhow::Error) -> anyhow::Error {
    anyhow::anyhow!(
        "the server's probe stopped answering ({error:#}). See whether the server crashed"
    )
}
