//! Whether a scenario's run counts, and whether it passed.

use super::conclusions;
use super::result::{ScenarioResult, VariantResult};

/// Fills in the verdict and the conclusions from the variants.
pub fn conclude(result: &mut ScenarioResult) {
    result.errors.extend(result.variants.iter().flat_map(errors));
    result.valid = result.errors.is_empty();
    result.passed = result.valid
        && result.expectations().all(|(_, expectation)| expectation.held == Some(true));
    result.conclusions = conclusions::draw(&result.variants);
    result.what_to_do = conclusions::what_to_do(result);
}

fn errors(variant: &VariantResult) -> impl Iterator<Item = String> {
    let name = &variant.name;
    let not_sent = variant.loads.iter().filter_map(move |load| {
        Some(format!(
            "variant `{name}`: starvelab itself, not the server, was the bottleneck. It could not send {} of the {} requests of `{}`: {}. Fix that, or lower the rate.",
            load.stats.not_sent, load.stats.scheduled, load.name, load.not_sent_because.as_ref()?
        ))
    });
    let unmeasured = variant.expectations.iter().filter(|expectation| expectation.held.is_none());
    not_sent.chain(unmeasured.map(move |expectation| {
        let figure = &expectation.figure;
        let is_of_a_load = variant.load(figure.split('.').next().unwrap_or_default()).is_some();
        let advice = match variant.metrics.is_empty() && !is_of_a_load {
            true => "The server's own figures need its --pid or its --probe.",
            false => "Change the scenario so that it can be, or remove the expectation.",
        };
        format!("variant `{name}`: `{figure}` is expected, but could not be measured. {advice}")
    }))
}
