//! The process that makes a page's load. Its request is the first line of its stdin, and it ends
//! when that closes, so it never outlives the lab. What it measures goes to stdout, line by line.

use std::net::UdpSocket;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};
use tokio::time::{Instant, sleep, sleep_until};

use super::choice::Choice;
use crate::app::clock::now_s;
use crate::measure::LabAddresses;
use crate::measure::report::EventResult;
use crate::measure::scenario::{Playback, Variant};
use crate::measure::watch::ProbeClient;
use starvelab_load::{Driver, Target, TimeSlice};

#[derive(Serialize, Deserialize)]
pub(super) struct LoadRequest {
    pub lab: LabAddresses,
    pub choice: Choice,
}

/// Times are seconds since the Unix epoch.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Update {
    /// The requests of each load that ended in the slice just past.
    Moments(Vec<(String, TimeSlice)>),
    Mark(EventResult),
    /// The driver could not keep up, and why.
    NotSent(String),
}

pub async fn run(tell: impl Fn(Update)) -> anyhow::Result<()> {
    let mut lines = BufReader::new(stdin()).lines();
    let request = lines.next_line().await?.context("no request on stdin")?;
    let LoadRequest { lab, choice } = serde_json::from_str(&request)?;
    for address in [lab.server, lab.control] {
        UdpSocket::bind((address.ip(), 0))
            .with_context(|| format!("{address} is not on this machine"))?;
    }
    let variant = choice.resolve()?;
    tokio::select! {
        outcome = play(&variant, &lab, tell) => outcome,
        _ = lines.next_line() => Ok(()),
    }
}

async fn play(variant: &Variant, lab: &LabAddresses, tell: impl Fn(Update)) -> anyhow::Result<()> {
    // As with a deploy, the new handler does not inherit the backlog of the old.
    let probe = ProbeClient::of_lab(lab)?;
    probe.post("/reset").await?;

    let playback = Playback::new(variant, &Target::local(lab.server));
    let (slice, start, start_s) = (variant.slice(), Instant::now(), now_s());
    let mark = |event: EventResult| {
        tell(Update::Mark(EventResult { at_s: start_s + event.at_s, ..event }));
    };
    mark(EventResult { label: variant.name.clone(), ..EventResult::default() });

    let playing = async {
        playback.play(start, Some(&probe), None, mark).await?;
        // Long enough for the last slice to be reported.
        sleep(slice).await;
        Ok(())
    };
    let reporting = async {
        for number in 1.. {
            sleep_until(start + slice * number).await;
            tell_slice(&playback.drivers, slice * number, start_s, &tell);
        }
    };
    tokio::select! {
        played = playing => played,
        () = reporting => Ok(()),
    }
}

fn tell_slice(drivers: &[Arc<Driver>], end: Duration, start_s: f64, tell: impl Fn(Update)) {
    let figures = |driver: &Arc<Driver>| {
        let slice =
            TimeSlice { at_s: start_s + end.as_secs_f64(), ..driver.recorder.slice_before(end) };
        (driver.name().to_owned(), slice)
    };
    tell(Update::Moments(drivers.iter().map(figures).collect()));
    if let Some(why) = drivers.iter().find_map(|d| d.recorder.not_sent_because()) {
        tell(Update::NotSent(why.into()));
    }
}
