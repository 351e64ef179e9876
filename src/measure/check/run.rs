//! A check from start to end.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use starvelab_common::figures::number;
use starvelab_diagnose::Runtime;
use starvelab_load::Failure;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::conclusion::Conclusion;
use super::endpoint::{Endpoint, MAX_REST_REQUESTS};
use super::evidence::Evidence;
use super::pool_size::{self, Pool};
use super::rest::{MAX_BYSTANDER_RATE, Rest};
use super::search::{DEFAULT_MAX_RATE, Next, Search, Stop, default_top_rate};
use super::server_process::{ServerProcess, TEST_REQUESTS};
use super::step::{Recovery, Step};
use super::trial::Trials;
use super::verdict::{Verdict, judge};
use super::{fields, held_with_no_load, sentences};
use crate::measure::report::{ScenarioResult, VariantResult};
use crate::measure::watch::{Inspection, Observer, PointAt, ProbeClient, verify_probe};

/// A slower bystander cannot be asked often enough without becoming a load itself.
const MAX_BYSTANDER_SECONDS: f64 = 0.5;
/// Harm that outlasts its load by this much is no queue that is being worked off.
const RECOVERY_LIMIT: Duration = Duration::from_secs(8);

const BODY_CHANGED: &str = "The route's body changed under load, and did not change back. From then \
    on only its status and content type were compared: make sure that it is no error page.";

pub struct Check {
    pub route: Endpoint,
    pub bystander: Endpoint,
    pub top_rate: Option<f64>,
    /// The service must hold `top_rate`.
    pub is_gate: bool,
    pub bystander_p99: Option<Duration>,
    pub max_time: Duration,
    pub pid: Option<u32>,
    pub probe: Option<ProbeClient>,
    pub point_at: PointAt,
}

/// The most that a check can send, whatever it finds.
pub fn bounds(top_rate: Option<f64>, max_time: Duration) -> String {
    let (rate, seconds) = (top_rate.unwrap_or(DEFAULT_MAX_RATE), max_time.as_secs_f64());
    let total =
        (rate + MAX_BYSTANDER_RATE) * seconds + (2 * MAX_REST_REQUESTS + TEST_REQUESTS) as f64;
    format!(
        "at most {} requests/s to the route and {} to the bystander, for at most {} s: never more than {} requests",
        number(rate),
        number(MAX_BYSTANDER_RATE),
        number(seconds),
        number(total)
    )
}

/// A check that is under way.
struct Progress {
    trials: Trials,
    search: Search,
    variants: Vec<VariantResult>,
    warnings: BTreeSet<String>,
    deadline: Instant,
}

impl Check {
    /// `tell` gets a line of progress after each step. Once a step has ended, an error or an
    /// interruption still gives a result.
    pub async fn run(
        self,
        tell: impl Fn(String),
        interrupted: impl Future<Output = ()>,
    ) -> anyhow::Result<ScenarioResult> {
        let mut result = ScenarioResult::begin("check", "", "");
        let mut interrupted = std::pin::pin!(interrupted);
        let deadline = Instant::now() + self.max_time;
        let route = format!("{} {}", self.route.request.method, self.route.request.uri.path());
        result.title = format!("Does {route} starve {}?", self.bystander.request.uri.path());
        let (runtime, observer) = self.start_watching(&mut result.warnings).await?;
        let begun = tokio::select! {
            begun = timeout_at(deadline, self.begin(runtime, observer.clone(), deadline)) => {
                begun.ok().context("--max-time ran out before any load was sent").flatten()
            }
            () = &mut interrupted => return Err(anyhow!("interrupted")),
        };
        let mut progress = match begun {
            Ok(progress) => progress,
            Err(error) => return held_with_no_load::explain(result, error, observer).await,
        };
        tell(sentences::progress::at_rest(progress.search.rest));
        let ended = tokio::select! {
            ended = progress.run(&tell) => ended,
            () = interrupted => Err(anyhow!("interrupted")),
        };
        let Progress { trials, search, variants, warnings, .. } = progress;
        result.warnings.extend(warnings);
        let (stop, pool, error) = match ended {
            Ok((stop, pool)) => (stop, pool, None),
            Err(error) if variants.is_empty() => return Err(error),
            Err(error) => (Stop::Interrupted, None, Some(format!("{error:#}"))),
        };
        let conclusion = Conclusion {
            route,
            is_stream: trials.route.request.head_only,
            search: &search,
            variants: &variants,
            stop,
            error,
            judgement: judge(&search, stop, pool),
            pool,
            process: trials.process,
        };
        fields::fill(&mut result, &conclusion)?;
        Ok(result)
    }

    /// Before any request, since even the first may hang. Only a Tokio server stays watched.
    async fn start_watching(
        &self,
        warnings: &mut Vec<String>,
    ) -> anyhow::Result<(Option<Runtime>, Option<Observer>)> {
        let inspection = match self.pid {
            Some(pid) if cfg!(target_os = "linux") => {
                Some(Inspection::start(pid, self.point_at).await?)
            }
            _ => None,
        };
        let runtime = inspection.as_ref().and_then(Inspection::runtime);
        let inspection =
            inspection.filter(|_| runtime == Some(Runtime::Tokio) && self.probe.is_none());
        warnings.extend(inspection.as_ref().and_then(Inspection::why_no_diagnosis));
        Ok((runtime, Observer::best_of(self.probe.as_ref(), inspection.as_ref())))
    }

    async fn begin(
        mut self,
        runtime: Option<Runtime>,
        observer: Option<Observer>,
        deadline: Instant,
    ) -> anyhow::Result<Progress> {
        let bystander = self.bystander.learn_on_new_connections().await?;
        ensure!(
            bystander <= MAX_BYSTANDER_SECONDS,
            "the bystander takes {} ms with no load; choose a route that does next to no work",
            number(1000.0 * bystander)
        );
        let process = ServerProcess::find(self.pid, runtime, &mut self.bystander).await?;
        let rest = Rest { bystander, route: self.route.learn_at_rest().await? };
        let Self { route, bystander, .. } = self;
        let mut trials = Trials {
            route,
            bystander,
            rest,
            process,
            observer,
            at_rest: None,
            cpu_seconds_a_request: None,
        };
        let search = Search {
            rest,
            top_rate: self.top_rate.unwrap_or(default_top_rate(rest)),
            is_gate: self.is_gate,
            max_seconds: self.max_time.as_secs_f64(),
            evidence: Evidence {
                at_rest: trials.watch_at_rest().await?,
                budget: self.bystander_p99.map(|budget| budget.as_secs_f64()),
                steps: Vec::new(),
            },
        };
        Ok(Progress { trials, search, variants: Vec::new(), warnings: BTreeSet::new(), deadline })
    }
}

impl Progress {
    async fn run(&mut self, tell: impl Fn(String)) -> anyhow::Result<(Stop, Option<Pool>)> {
        let stop = loop {
            let plan = match self
                .search
                .next(self.deadline.duration_since(Instant::now()).as_secs_f64())
            {
                Next::Run(plan) => plan,
                Next::Stop(stop) => break stop,
            };
            let Ok(ran) = timeout_at(self.deadline, self.trials.run(plan)).await else {
                break Stop::Time;
            };
            let (mut step, variant) = ran?;
            if let Some(Observer::Probe(probe)) = &self.trials.observer {
                self.warnings.extend(verify_probe(&variant, &self.trials.route.target, probe)?);
            }
            if self.stops_comparing_bodies(&step).await {
                continue;
            }
            tell(sentences::progress::step(&step, &variant, &self.search.evidence));
            if step.harm.is_noticeable(None) {
                step.recovery = self.recovery().await;
            }
            self.search.evidence.steps.push(step);
            self.variants.push(variant);
        };
        let pool = timeout_at(self.deadline, self.measure_pool(stop)).await;
        Ok((stop, pool.ok().flatten()))
    }

    async fn recovery(&mut self) -> Recovery {
        let limit = Instant::now() + RECOVERY_LIMIT;
        let prompt = self.search.rest.bystander_limit();
        let recovery =
            self.trials.bystander.wait_for_recovery(prompt, limit.min(self.deadline)).await;
        // One thread is free again. The others may each have a request left to finish.
        let all_free = Instant::now() + Duration::from_secs_f64(self.search.rest.route);
        sleep_until(all_free.min(self.deadline)).await;
        // Silence that the deadline cut short proves nothing.
        if recovery == Recovery::NoAnswer && self.deadline < limit {
            Recovery::Recovered
        } else {
            recovery
        }
    }

    /// Whether the route's body changed in this step and stays so with no load, as a cached one
    /// does that has expired. An error page would go away. The step must then be done again.
    async fn stops_comparing_bodies(&mut self, step: &Step) -> bool {
        if step.is_control() || !step.route.failures.contains_key(&Failure::OtherBody) {
            return false;
        }
        let limit = self.deadline.min(Instant::now() + RECOVERY_LIMIT);
        let route = &mut self.trials.route;
        let stays = route.wait_for_recovery(f64::MAX, limit).await == Recovery::StillHurt;
        if stays {
            route.usual.ignore_bodies();
            self.warnings.insert(BODY_CHANGED.into());
        }
        stays
    }

    async fn measure_pool(&mut self, stop: Stop) -> Option<Pool> {
        let Self { trials, search, .. } = self;
        let is_isolated = matches!(judge(search, stop, None)?.verdict, Verdict::Isolated { .. });
        if is_isolated || search.evidence.steps.last()?.recovery != Recovery::Recovered {
            return None;
        }
        let top_rate = search.top_rate;
        let pool = pool_size::measure(search.rest.route, async |burst| {
            // The bursts stay within the rate that the user has allowed.
            let next_at = Instant::now() + Duration::from_secs_f64(burst as f64 / top_rate);
            let delay =
                if burst as f64 <= top_rate { trials.delay_after(burst).await } else { None }?;
            sleep_until(next_at).await;
            Some(delay)
        });
        pool.await
    }
}
