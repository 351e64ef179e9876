//! Puts stuck futures into words: one finding for each thing that they wait for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use starvelab_inspect::steps::{Await, Awaited, Detection};
use starvelab_inspect::wording::time;
use starvelab_inspect::{Frame, Kind};

use crate::awaits::Waiter;

const MAX_OTHER_LINES: usize = 4;

/// What the rule makes of one route or tracked name.
pub(super) struct Judged {
    pub detections: Vec<Detection>,
    /// The futures that it needs a trace of, the most urgent first.
    pub untraced: Vec<Arc<Waiter>>,
}

#[derive(Default)]
pub(super) struct Reports(pub Vec<Report>);

pub(super) struct Report {
    /// The await of the oldest future. Those after it often only wait behind it.
    pub at: Option<Arc<Await>>,
    pub since: Instant,
    pub waiters: usize,
    pub waited: Duration,
    /// The futures do end, each in a timeout.
    pub times_out: bool,
    pub evidence: Vec<String>,
    /// How many wait for the same kind of thing at each other line.
    elsewhere: BTreeMap<String, usize>,
}

impl Reports {
    pub fn for_await(&mut self, at: Option<&Arc<Await>>, since: Instant) -> &mut Report {
        let awaited = |at: Option<&Arc<Await>>| at.map(|at| at.awaited);
        let known = self.0.iter().position(|known| awaited(known.at.as_ref()) == awaited(at));
        let index = known.unwrap_or_else(|| {
            self.0.push(Report {
                at: at.cloned(),
                since,
                waiters: 0,
                waited: Duration::ZERO,
                times_out: false,
                evidence: Vec::new(),
                elsewhere: BTreeMap::new(),
            });
            self.0.len() - 1
        });
        &mut self.0[index]
    }

    /// Add the oldest first.
    pub fn add_waiter(&mut self, at: Option<&Arc<Await>>, since: Instant, now: Instant) {
        let report = self.for_await(at, since);
        report.waiters += 1;
        report.waited += now - since;
        let differs = at.zip(report.at.as_ref()).and_then(|(at, first)| {
            at.own_frames().find(|frame| first.own_frames().all(|of_first| of_first != *frame))
        });
        if let Some(line) = differs.and_then(Frame::location) {
            *report.elsewhere.entry(line).or_default() += 1;
        }
    }

    pub fn detections(self, kind: Kind, name: &str, now: Instant) -> Vec<Detection> {
        self.0.into_iter().map(|report| report.detection(kind, name, now)).collect()
    }
}

impl Report {
    fn detection(mut self, kind: Kind, name: &str, now: Instant) -> Detection {
        let awaited = self.at.as_ref().map(|at| at.awaited);
        let headline = match (awaited.map(waiting_for), kind) {
            (None, _) => format!("requests to {name} do not finish, although no worker is blocked"),
            (Some(what), Kind::TasksStuck) => {
                format!("the task {name} is stuck waiting for {what}")
            }
            (Some(what), _) if self.times_out => {
                format!("requests to {name} time out waiting for {what}")
            }
            (Some(what), _) => format!("requests to {name} are stuck waiting for {what}"),
        };
        for (line, waiters) in self.elsewhere.iter().take(MAX_OTHER_LINES) {
            self.evidence.push(format!("Waiting at {line} instead: {waiters} that began later."));
        }
        self.evidence.push(NO_OTHER_FAULT.into());

        let mut detection = Detection::new(kind, self.since, headline, self.evidence);
        detection.key = format!("{name} {awaited:?}");
        detection.stack = self.at.map(|at| Arc::clone(&at.stack));
        let finding = &mut detection.finding;
        finding.route = Some(name.to_owned());
        finding.waits_on = awaited.map(Awaited::wait);
        finding.time_lost_ms = self.waited.max(now - self.since).as_millis() as u64;
        if let Some(advice) = awaited.and_then(advice) {
            finding.advice = advice.into();
        }
        detection
    }
}

const NO_OTHER_FAULT: &str = "The probe found no blocked or busy worker, and the blocking pool of the runtime that it was started in has room.";

pub(super) fn lost_wake_up(route: &str, seen: Instant, unpolled: Duration) -> Detection {
    let headline = format!("a request to {route} finished only when the probe woke it");
    let evidence = vec![
        format!(
            "It had not been polled for {}. The probe woke it to see where it waited, and it finished in that poll, so it has no line.",
            time(unpolled)
        ),
        NO_OTHER_FAULT.into(),
    ];
    let mut detection = Detection::new(Kind::RequestsStuck, seen - unpolled, headline, evidence);
    detection.key = format!("{route} lost wake-up");
    detection.finding.route = Some(route.to_owned());
    detection.finding.time_lost_ms = unpolled.as_millis() as u64;
    detection.finding.advice = "Unless its real wake-up came at that very moment, one was lost, and without the probe the request would have hung. Look for a hand-written Future or Stream that returns Pending without storing the waker, or for code that makes it ready without calling wake.".into();
    detection
}

/// Goes after "waiting for".
pub(crate) fn waiting_for(awaited: Awaited) -> &'static str {
    match awaited {
        Awaited::Lock => "a lock",
        Awaited::Permit => "a permit or a pooled connection",
        Awaited::Room => "room in a channel",
        Awaited::Reply => "a reply on a channel",
        Awaited::Socket => "a socket",
        Awaited::Dns => "a DNS lookup",
        Awaited::File => "a file",
        Awaited::Process => "a child process",
        Awaited::Task => "another task",
        Awaited::FutureSet => "other futures",
        Awaited::Message => "a message on a channel",
        Awaited::Notification => "a notification",
        Awaited::Other => "a future",
        Awaited::Timer => "a timer",
        Awaited::Shutdown => "a signal or a cancellation",
        Awaited::Nothing => "a future that asked for no wake-up",
    }
}

fn advice(awaited: Awaited) -> Option<&'static str> {
    Some(match awaited {
        Awaited::Lock => {
            "Find what holds the lock; /tasks shows where the others wait. Do not take it twice, or hold it across an await that may not end. If nothing holds it, a future that is queued for it is no longer polled, as after select! on a borrowed future or in a buffered stream: drop that future, or spawn it."
        }
        Awaited::Permit => {
            "Find what holds the permits or connections; /tasks shows where the others wait. Do not take a second while holding one, give each back on every path, and put a timeout on the work that is done while holding it. A timeout on this await only turns the hang into errors."
        }
        Awaited::Room => {
            "The channel is full, and its receiver is not reading. Track the receiving task to see where it waits. If two tasks send to each other, one must use try_send, or keep receiving while it sends."
        }
        Awaited::Reply => {
            "The sender still exists, but has not replied. Track the task that should reply to see where it waits, check that every path sends the reply or drops the sender, and give this await a timeout."
        }
        Awaited::Socket | Awaited::Dns => {
            "The other side is slow or does not answer, so check it and the network. Give the call a timeout, and limit how many run at once."
        }
        Awaited::File => {
            "The blocking pool has the call, so check the disk or the mount, and whether the file is a pipe."
        }
        Awaited::Process => {
            "The child has not ended or written. Read its output while it runs, since a full pipe stops it, close its input, and give it a timeout with kill_on_drop."
        }
        Awaited::Task => {
            "The cause is in that task. Spawn it with the probe's track, and /tasks shows where it waits. If it is a spawn_blocking call, give the work inside a timeout."
        }
        Awaited::FutureSet => {
            "The cause is in one of the futures in the set, which the probe cannot see into. Wrap each with the probe's track, and /tasks shows where they wait."
        }
        Awaited::Message | Awaited::Notification => {
            "Nothing has been sent since the wait began. Check that the sender runs, that no leftover sender keeps the channel open, and that the event cannot come before the wait. If this is a long poll, give it a timeout, or pass its route to long_lived_route."
        }
        Awaited::Timer => {
            "Only a timer was seen to be awaited here. Check the length of the sleep, and whether a loop retries without a limit."
        }
        Awaited::Nothing => {
            "The future returned Pending without taking the waker. Unless it kept one from an earlier poll, nothing will wake it: look for pending(), or a hand-written Future that does not store the waker at each poll."
        }
        Awaited::Other | Awaited::Shutdown => return None,
    })
}
