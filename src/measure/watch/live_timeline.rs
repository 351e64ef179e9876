//! A timeline made one sample at a time, for a page that draws them as they come.

use std::collections::BTreeMap;

use super::exposition::{Scrape, Selector};
use super::metrics::{MetricValues, with_standard};
use super::summary::sample;
use crate::measure::report::Sample;

#[derive(Default)]
pub struct LiveTimeline {
    previous: Option<MetricValues>,
}

impl LiveTimeline {
    /// The first scrape gives no sample, since a rate takes two.
    pub fn next(
        &mut self,
        at_s: f64,
        scrape: &Scrape,
        own_metrics: &BTreeMap<String, Selector>,
    ) -> Option<Sample> {
        let values = MetricValues::new(at_s, scrape, &with_standard(own_metrics));
        let previous = self.previous.replace(values.clone())?;
        sample(&[previous, values])
    }
}
