//! What a page learns when it connects: this lab, and what can be played on it.

use serde::Serialize;

use super::Flags;
use super::choice::{Choice, MAX_LATENCY_MS, MAX_RATE};
use crate::app::Config;
use crate::app::lesson_source;
use crate::lessons::orders::STYLES;
use crate::measure::LabAddresses;
use crate::measure::page::{LabRequest, Source};
use crate::measure::scenario::{Scenario, Variant, bundled};

#[derive(Serialize)]
pub struct Catalogue {
    #[serde(rename = "subject_port")]
    server_port: u16,
    needs_token: bool,
    executor: String,
    styles: Vec<VariantOffer>,
    max_rate: u32,
    max_latency_ms: u32,
    scenarios: Vec<Offer>,
}

#[derive(Serialize)]
struct Offer {
    name: String,
    title: String,
    lesson: String,
    variants: Vec<VariantOffer>,
}

#[derive(Serialize)]
struct VariantOffer {
    name: String,
    /// Why this lab cannot play it, and what to run instead.
    obstacle: Option<String>,
    /// The variant to switch to from this one.
    fix: Option<String>,
    /// The handler that its first load calls.
    source: Option<Source>,
}

impl Catalogue {
    pub fn new(addresses: &LabAddresses, flags: &Flags) -> Self {
        let offer = |scenario: Scenario| {
            let variants = scenario.variants.iter().map(|variant| VariantOffer {
                name: variant.name.clone(),
                obstacle: obstacle(&scenario, variant, flags),
                fix: scenario.fix_for(&variant.name).map(|fix| fix.name.clone()),
                source: lesson_source::of_handler(first_request(variant)),
            });
            Offer {
                variants: variants.collect(),
                name: scenario.name,
                title: scenario.title,
                lesson: scenario.lesson,
            }
        };
        let own_flags = [format!("--executor={}", flags.get("--executor").concat())];
        let style = |style: &str| VariantOffer {
            name: style.into(),
            obstacle: None,
            fix: (style != "async").then(|| "async".into()),
            source: lesson_source::of_handler(LabRequest {
                path: &format!("/orders/{style}/42"),
                server_flags: &own_flags,
            }),
        };
        let scenarios = bundled::all(&Config::parser()).expect("the bundled scenarios are valid");
        Self {
            server_port: addresses.server.port(),
            needs_token: addresses.token.is_some(),
            executor: flags.get("--executor").concat(),
            styles: STYLES.map(style).into(),
            max_rate: MAX_RATE,
            max_latency_ms: MAX_LATENCY_MS,
            scenarios: scenarios.into_iter().map(offer).collect(),
        }
    }

    pub fn obstacle_to(&self, choice: &Choice) -> Option<&str> {
        let Choice::Scenario { scenario, variant } = choice else {
            return None;
        };
        let offer = self.scenarios.iter().find(|o| o.name == *scenario)?;
        let offer = offer.variants.iter().find(|o| o.name == *variant)?;
        offer.obstacle.as_deref()
    }
}

fn first_request(variant: &Variant) -> LabRequest<'_> {
    LabRequest { path: variant.loads[0].request.uri.path(), server_flags: &variant.server_flags }
}

/// A variant played on the wrong server would show figures that belie its name.
fn obstacle(scenario: &Scenario, variant: &Variant, running: &Flags) -> Option<String> {
    let why = if let Some(why) = variant.needs_own_lab() {
        why.into()
    } else if !has_its_flags(scenario, variant, running) {
        let serve = ["starvelab serve".into()].into_iter();
        let serve: Vec<_> = serve.chain(variant.server_flags.clone()).collect();
        format!("needs a lab started as `{}`", serve.join(" "))
    } else {
        return None;
    };
    Some(format!(
        "This variant {why}, so it cannot play here. `starvelab run {}` gives it a lab of its own.",
        scenario.name
    ))
}

/// The flags that matter are the executor, and those that any of the variants sets.
fn has_its_flags(scenario: &Scenario, variant: &Variant, running: &Flags) -> bool {
    let set = scenario.variants.iter().flat_map(|any| &any.server_flags);
    let names = set.filter_map(|flag| flag.split('=').next());
    Flags::of(&variant.server_flags).is_ok_and(|wanted| {
        let mut names = names.chain(["--executor"]);
        names.all(|name| wanted.get(name) == running.get(name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn playable(scenario: &str, serve: &[&str]) -> Vec<String> {
        let scenario = format!(
            "[[load]]\nname = 'a'\nurl = '/healthz'\nrate = 1\nduration = '1s'\n{scenario}"
        );
        let scenario = Scenario::parse("test.toml".as_ref(), &scenario, &Config::parser()).unwrap();
        let serve: Vec<_> = serve.iter().map(ToString::to_string).collect();
        let running = Flags::of(&serve).unwrap();
        let variants = scenario.variants.iter();
        let playable = variants.filter(|variant| obstacle(&scenario, variant, &running).is_none());
        playable.map(|variant| variant.name.clone()).collect()
    }

    #[test]
    fn a_variant_plays_only_on_a_lab_that_has_its_flags() {
        let scenario = "[[variant]]\nname = 'usual'\n\
                        [[variant]]\nname = 'four'\nserver.workers = 4\n\
                        [[variant]]\nname = 'many'\nserver.workers = 32";
        assert_eq!(playable(scenario, &["--max-hold=5s"]), ["usual", "four"]);
        assert_eq!(playable(scenario, &["--workers", "32"]), ["many"]);
        assert!(playable(scenario, &["--executor=dotnet"]).is_empty());
    }

    #[test]
    fn a_variant_that_kills_its_server_never_plays() {
        let event = |action| format!("[[event]]\nat = '1s'\naction = '{action}'");
        assert_eq!(playable(&event("reset"), &[]), ["default"]);
        assert!(playable(&event("restart"), &[]).is_empty());
    }
}
