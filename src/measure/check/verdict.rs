//! What the steps add up to.

use serde::Serialize;

use super::search::{Purpose, Search, Step, round};

/// One full core may be all that a server can use: an event loop, or an interpreter's lock.
const FULL_CORE_PERCENT: f64 = 85.0;

/// Why the load went no higher.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    /// The bystander was hurt twice running, or never recovered.
    Confirmed,
    /// The bystander was hurt at or below the required rate, until the pool had grown.
    PoolGrew,
    TopRate,
    /// More load would only have lengthened the route's own queue.
    Backlog,
    /// The bystander is hurt at this rate even when the load goes to its own URL.
    Server,
    Driver,
    Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// Threads wait while the CPU has room.
    Starvation,
    /// The CPU is busy.
    Overload,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "verdict", rename_all = "kebab-case")]
pub enum Verdict {
    Starves {
        from_rate: f64,
        /// Requests that the server works on at once; unknown if the route never filled the pool.
        pool_size: Option<usize>,
        cause: Cause,
        cpu_percent: Option<f64>,
    },
    /// The route could not keep up, and the bystander did not notice.
    Isolated {
        up_to_rate: f64,
        capacity: Option<f64>,
    },
    Held {
        up_to_rate: f64,
    },
}

impl Search {
    /// `None` if the steps support no verdict, as when harm was seen once and never tested again.
    pub fn verdict(&self, stop: Stop) -> Option<Verdict> {
        let last = self.on_route().next_back()?;
        let confirmed = last.reading.bystander_hurt && last.plan.purpose == Purpose::Confirm;
        if matches!(stop, Stop::Confirmed | Stop::PoolGrew) || (stop == Stop::Time && confirmed) {
            return Some(self.starvation());
        }
        if last.reading.bystander_hurt && stop != Stop::Server {
            return None;
        }
        // Like harm, a slow route counts only when it is seen twice running.
        let slow: Vec<_> = self.slow_of_late().collect();
        if let [highest, _, ..] = slow[..] {
            // Later steps queue behind the first one's leftovers, and so seem to serve less.
            let capacity = slow.iter().filter_map(|step| step.reading.capacity).reduce(f64::max);
            return Some(Verdict::Isolated {
                up_to_rate: highest.plan.rate,
                capacity: capacity.map(round),
            });
        }
        Some(Verdict::Held { up_to_rate: self.calm().nth_back(slow.len())?.plan.rate })
    }

    /// Without a gate, only starvation fails. A gate must have been tried in full to pass.
    pub fn passed(&self, stop: Stop) -> Option<bool> {
        match self.verdict(stop)? {
            Verdict::Starves { .. } => Some(false),
            _ if !self.is_gate => Some(true),
            Verdict::Isolated { .. } if matches!(stop, Stop::TopRate | Stop::Backlog) => {
                Some(false)
            }
            _ => (stop == Stop::TopRate).then_some(true),
        }
    }

    fn starvation(&self) -> Verdict {
        let from_rate = self.starves_from();
        // A server that hung at the first step has shown nothing of its size.
        let is_sized = |served| served > 0.0 || self.calm().next().is_some();
        let filled = self.hurt().filter_map(|step| step.reading.capacity).any(is_sized);
        let threads = (from_rate * self.rest.hold()).round().max(1.0);
        let cpu_percent = self.hurt().filter_map(|step| step.cpu_percent).reduce(f64::max);
        let cause = match cpu_percent {
            Some(cpu) if cpu >= FULL_CORE_PERCENT.min(50.0 * threads) => Cause::Overload,
            Some(_) => Cause::Starvation,
            None => Cause::Unknown,
        };
        let pool_size = filled.then_some(threads as usize);
        Verdict::Starves { from_rate: round(from_rate), pool_size, cause, cpu_percent }
    }

    /// What the route served while it hurt the bystander, kept between the rates on either side:
    /// a pool that grows serves more each time, and one that thrashes serves less than it could.
    pub(super) fn starves_from(&self) -> f64 {
        let full = || self.hurt().filter(|step| step.reading.capacity.is_some());
        let lowest_rate = |steps: &mut dyn Iterator<Item = &Step>| {
            steps.map(|step| step.plan.rate).reduce(f64::min)
        };
        let too_much =
            lowest_rate(&mut full()).or(lowest_rate(&mut self.hurt())).unwrap_or(self.top_rate);
        let served = full().filter_map(|step| step.reading.capacity).reduce(f64::max);
        let kept_up = self
            .calm()
            .filter(|step| step.reading.capacity.is_none() && step.plan.rate < too_much)
            .map(|step| step.plan.rate);
        let from = kept_up.fold(served.unwrap_or(too_much), f64::max);
        if from > 0.0 { from.min(too_much) } else { too_much }
    }

    /// Steps that hurt the bystander once, and not when tried again.
    pub fn unconfirmed(&self) -> impl Iterator<Item = &Step> {
        let next = self.on_route().skip(1);
        self.on_route()
            .zip(next)
            .filter(|(step, next)| step.reading.bystander_hurt && !next.reading.bystander_hurt)
            .map(|(step, _)| step)
    }

    fn on_route(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.iter().filter(|step| step.valid && step.plan.purpose != Purpose::Control)
    }

    fn calm(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.on_route().filter(|step| !step.reading.bystander_hurt)
    }

    /// The last calm steps, for as far back as the route was slow in each.
    pub(super) fn slow_of_late(&self) -> impl Iterator<Item = &Step> {
        self.calm().rev().take_while(|step| step.reading.route_slow)
    }

    /// The harm that counts: that which ended the search, and any before it that was no pause.
    fn hurt(&self) -> impl Iterator<Item = &Step> {
        let is_hurt = |step: &&Step| step.reading.bystander_hurt;
        let at_the_end = self.on_route().rev().take_while(is_hurt);
        at_the_end.chain(self.on_route().rev().skip_while(is_hurt).filter(|step| step.was_outrun()))
    }
}
