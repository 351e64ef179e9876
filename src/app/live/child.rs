//! The process that plays what a page chose. Its request is the first line of its stdin. When that
//! closes it ends, with any lab that it started, so neither outlives the lab that asked.

use std::net::UdpSocket;
use std::time::Duration;

use anyhow::Context;
use starvelab_common::figures::seconds;
use starvelab_load::{Target, TimeSlice};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};

use super::choice::Choice;
use super::protocol::{LoadRequest, Update};
use crate::app::clock::now_s;
use crate::measure::report::{EventResult, VariantResult};
use crate::measure::scenario::{FreshLab, Playback, ProgressDisplay, Variant, measure};
use crate::measure::watch::{Observer, ProbeClient};

pub async fn run(tell: impl Fn(Update)) -> anyhow::Result<()> {
    let mut lines = BufReader::new(stdin()).lines();
    let request = lines.next_line().await?.context("no request on stdin")?;
    let LoadRequest { lab, environment, choice } = serde_json::from_str(&request)?;
    let variant = choice.resolve()?;
    let stop = async { drop(lines.next_line().await) };
    let mut updates = Updates::new(&tell, &variant);

    match choice {
        Choice::Scenario { .. } => {
            let mut fresh = FreshLab::start(&variant, &environment).await?;
            tell(Update::FreshLab(fresh.addresses().clone()));
            fresh.measure(&mut updates, stop).await?;
            fresh.end().await
        }
        Choice::Style { .. } => {
            for address in [lab.server, lab.control] {
                UdpSocket::bind((address.ip(), 0))
                    .with_context(|| format!("{address} is not on this machine"))?;
            }
            // As with a deploy, the new handler does not inherit the backlog of the old.
            let probe = ProbeClient::of_lab(&lab)?;
            probe.post("/reset").await?;
            let (target, observer) = (Target::local(lab.server), Some(Observer::Probe(probe)));
            measure(&variant, &target, observer, None, &mut updates, stop).await.map(drop)
        }
    }
}

/// Turns a variant's progress into updates, each told once.
struct Updates<'a> {
    tell: &'a dyn Fn(Update),
    slice: Duration,
    planned: Duration,
    start_s: f64,
    slices_told: u32,
    events_told: usize,
}

impl<'a> Updates<'a> {
    fn new(tell: &'a dyn Fn(Update), variant: &Variant) -> Self {
        let (slice, planned) = (variant.slice(), variant.duration());
        Self { tell, slice, planned, start_s: now_s(), slices_told: 0, events_told: 0 }
    }

    fn mark(&self, event: EventResult) {
        (self.tell)(Update::Mark(EventResult { at_s: self.start_s + event.at_s, ..event }));
    }

    fn next_slice<'n>(&mut self, loads: impl Iterator<Item = (&'n str, TimeSlice)>) {
        let moment = |(name, slice): (&str, TimeSlice)| {
            (name.to_owned(), TimeSlice { at_s: self.start_s + slice.at_s, ..slice })
        };
        (self.tell)(Update::Moments(loads.map(moment).collect()));
        self.slices_told += 1;
    }

    /// The page has had the timelines already.
    fn figures(&self, mut result: VariantResult) {
        result.timeline.clear();
        (self.tell)(Update::Figures(result.into()));
    }
}

impl ProgressDisplay for Updates<'_> {
    fn started(&mut self, variant: &Variant) {
        self.start_s = now_s();
        self.mark(EventResult { label: variant.name.clone(), ..EventResult::default() });
    }

    fn progressed(&mut self, elapsed: Duration, playback: &Playback) {
        for event in playback.events().split_off(self.events_told) {
            self.mark(event);
            self.events_told += 1;
        }
        let end = self.slice * (self.slices_told + 1);
        if elapsed < end {
            return;
        }
        let drivers = &playback.drivers;
        self.next_slice(drivers.iter().map(|one| (one.name(), one.recorder.slice_before(end))));
        if let Some(why) = drivers.iter().find_map(|one| one.recorder.not_sent_because()) {
            (self.tell)(Update::NotSent(why.into()));
        }
        let mut loads = playback.results_so_far(elapsed);
        loads.iter_mut().for_each(|load| load.timeline.clear());
        self.figures(VariantResult { duration_s: seconds(elapsed), loads, ..Default::default() });
    }

    fn finished(&mut self, result: &VariantResult) {
        // The last requests of a short load may be all that fail. But a slice that Stop has cut
        // short would look like a drop in the rate.
        if result.duration_s >= seconds(self.planned) {
            let last = self.slices_told as usize;
            let loads = result.loads.iter();
            self.next_slice(
                loads.filter_map(|one| Some((&*one.name, one.timeline.get(last)?.clone()))),
            );
        }
        self.figures(result.clone());
    }
}
