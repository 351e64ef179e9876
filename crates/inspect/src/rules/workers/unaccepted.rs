use std::time::Duration;

/// For how long connections have waited, with no sign that any was accepted.
#[derive(Default)]
pub(super) struct Unaccepted {
    /// `None` until a listener has been seen.
    waiting: Option<u32>,
    /// The first and the last of a series of readings in which the queue never shrank.
    series: Option<(Duration, Duration)>,
}

impl Unaccepted {
    pub fn record(&mut self, waiting: u32, now: Duration) {
        let none_left = Some(waiting) >= self.waiting.replace(waiting);
        let since = self.series.filter(|_| none_left).map_or(now, |(since, _)| since);
        self.series = (waiting > 0).then_some((since, now));
    }

    pub fn listens(&self) -> bool {
        self.waiting.is_some()
    }

    pub fn time(&self) -> Duration {
        self.series.map_or(Duration::ZERO, |(since, last)| last - since)
    }
}
