//! What a page learns when it connects: this lab, and what can be played on it.

use serde::Serialize;

use super::choice::{MAX_LATENCY_MS, MAX_RATE};
use crate::app::Config;
use crate::app::lesson_source;
use crate::lessons::orders::STYLES;
use crate::measure::LabAddresses;
use crate::measure::page::{Diff, LabRequest, Source};
use crate::measure::scenario::{Scenario, Variant, bundled};

#[derive(Serialize)]
pub struct Catalogue {
    #[serde(rename = "subject_port")]
    server_port: u16,
    needs_token: bool,
    executor: &'static str,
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
    /// The flags of its fresh lab.
    flags: Vec<String>,
    /// The variant to switch to from this one.
    fix: Option<String>,
    /// The handler that its first load calls.
    source: Option<Source>,
    /// What its fix changes in that handler.
    diff: Option<Diff>,
}

impl Catalogue {
    pub fn new(addresses: &LabAddresses, executor: &'static str) -> Self {
        let offer = |scenario: Scenario| {
            let variants = scenario.variants.iter().map(|variant| {
                let (request, fix) = (first_request(variant), scenario.fix_for(&variant.name));
                VariantOffer {
                    name: variant.name.clone(),
                    flags: variant.shown_server_flags.clone(),
                    fix: fix.map(|fix| fix.name.clone()),
                    source: lesson_source::of_handler(request),
                    diff: fix.and_then(|fix| lesson_source::diff(request, first_request(fix))),
                }
            });
            Offer {
                variants: variants.collect(),
                name: scenario.name,
                title: scenario.title,
                lesson: scenario.lesson,
            }
        };
        let own_flags = [format!("--executor={executor}")];
        let style = |style: &str| {
            let request =
                LabRequest { path: &format!("/orders/{style}/42"), server_flags: &own_flags };
            VariantOffer {
                name: style.into(),
                flags: Vec::new(),
                fix: (style != "async").then(|| "async".into()),
                source: lesson_source::of_handler(request),
                diff: lesson_source::diff(
                    request,
                    LabRequest { path: "/orders/async/42", ..request },
                ),
            }
        };
        let scenarios = bundled::all(&Config::parser()).expect("the bundled scenarios are valid");
        Self {
            server_port: addresses.server.port(),
            needs_token: addresses.token.is_some(),
            executor,
            styles: STYLES.map(style).into(),
            max_rate: MAX_RATE,
            max_latency_ms: MAX_LATENCY_MS,
            scenarios: scenarios.into_iter().map(offer).collect(),
        }
    }
}

fn first_request(variant: &Variant) -> LabRequest<'_> {
    LabRequest { path: variant.loads[0].request.uri.path(), server_flags: &variant.server_flags }
}
