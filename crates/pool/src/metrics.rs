//! The pool's figures for Prometheus, read at the moment of the scrape.

use std::sync::Arc;

use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{IntCounter, IntCounterVec, Opts, PullingGauge, Registry};

use super::policy::Reason;
use super::scheduler::{Scheduler, State};

pub fn register(scheduler: &Arc<Scheduler>, registry: &Registry) -> prometheus::Result<()> {
    let gauge = |name: &str, help: &str, read: fn(&State) -> usize| {
        let scheduler = scheduler.clone();
        let read = Box::new(move || read(&scheduler.state.lock()) as f64);
        registry.register(Box::new(PullingGauge::new(name, help, read)?))
    };
    gauge("starvelab_pool_threads", "Threads of the .NET-style pool, idle or not.", |state| {
        state.policy.counts().threads
    })?;
    gauge("starvelab_pool_threads_active", "Pool threads that have work.", |state| {
        state.policy.counts().active
    })?;
    gauge("starvelab_pool_threads_blocked", "Pool threads that wait on a future.", |state| {
        state.policy.counts().blocked
    })?;
    gauge(
        "starvelab_pool_thread_goal",
        "The most pool threads that may run at once; the pool moves this goal itself.",
        |state| state.policy.counts().goal,
    )?;
    gauge("starvelab_pool_queue_length", "Work items that wait for a pool thread.", |state| {
        state.queues.len()
    })?;

    let injections = Opts::new(
        "starvelab_pool_injections_total",
        "How much the pool has raised its thread goal, by the rule that raised it.",
    );
    registry.register(Box::new(Totals {
        scheduler: scheduler.clone(),
        injections: IntCounterVec::new(injections, &["reason"])?,
        completed: IntCounter::new(
            "starvelab_pool_completed_items_total",
            "Work items that the pool has run.",
        )?,
    }))
}

struct Totals {
    scheduler: Arc<Scheduler>,
    injections: IntCounterVec,
    completed: IntCounter,
}

impl Collector for Totals {
    fn desc(&self) -> Vec<&Desc> {
        [self.injections.desc(), self.completed.desc()].concat()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let state = self.scheduler.state.lock();
        let catch_up = |counter: &IntCounter, total: u64| counter.inc_by(total - counter.get());
        for reason in Reason::INJECTING {
            let total = state.policy.journal().injections.get(&reason).copied().unwrap_or(0);
            catch_up(&self.injections.with_label_values(&[<&str>::from(reason)]), total);
        }
        catch_up(&self.completed, state.completed);
        drop(state);
        [self.injections.collect(), self.completed.collect()].concat()
    }
}
