//! A scenario file is refused with its line, or else gives loads that the driver can take.

use starvelab::internals::{Config, Scenario};
use starvelab_load::{Driver, Target};

pub fn fuzz(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let scenario = match Scenario::parse("f.toml".as_ref(), &text, &Config::parser()) {
        Ok(scenario) => scenario,
        Err(error) => return assert!(error.to_string().starts_with("f.toml:"), "{error}"),
    };
    for variant in scenario.variants {
        for load in variant.loads.iter().cloned() {
            let first_arrivals: Vec<_> = load.schedule.arrivals().take(50).collect();
            assert!(!first_arrivals.is_empty() && first_arrivals.is_sorted());

            let request = load.request.build(u64::MAX).bytes;
            let mut headers = [httparse::EMPTY_HEADER; 1024];
            let parsed = httparse::Request::new(&mut headers).parse(&request);
            assert!(parsed.is_ok_and(|head| head.is_complete()), "{}", request.escape_ascii());

            // It never runs, so nothing is sent.
            let nowhere = Target::local(([127, 0, 0, 1], 0).into());
            let driver = Driver::new(load, nowhere, &variant.windows, variant.slice());
            assert_eq!(driver.result().stats.scheduled, 0);
        }
    }
}
