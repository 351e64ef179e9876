//! Samples one at a time, for a page that draws them as they come.

use std::collections::BTreeMap;

use super::summary::{Reading, summarize};
use super::{Scrape, Selector, selectors};
use crate::measure::report::Sample;

#[derive(Default)]
pub struct Sampler {
    previous: Option<Reading>,
}

impl Sampler {
    /// The first scrape gives no sample, since a rate takes two.
    pub fn next(
        &mut self,
        at_s: f64,
        scrape: &Scrape,
        own_metrics: &BTreeMap<String, Selector>,
    ) -> Option<Sample> {
        let reading = Reading::new(at_s, scrape, &selectors(own_metrics));
        let previous = self.previous.replace(reading.clone())?;
        summarize(&BTreeMap::new(), &[previous, reading]).timeline.pop()
    }
}
