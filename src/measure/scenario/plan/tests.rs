use proptest::prelude::*;

use super::*;
use crate::app::Config;
use crate::measure::scenario::bundled;

const VALID: &str = r#"title = "t"
server.workers = 4

[[load]]
name = "orders"
url = "/orders/{style}/42"
rate = 100
duration = "8s"

[[variant]]
name = "blocking"
vars.style = "blocking"
expect.orders.failed_percent = "> 80"

[[variant]]
name = "bigger"
vars.style = "sync"
server.workers = 8
load.orders.rate = 200
"#;

fn parse(text: &str) -> anyhow::Result<Scenario> {
    Scenario::parse(Path::new("mine.toml"), text, &Config::parser())
}

#[test]
fn every_bundled_scenario_is_valid_and_expects_something_of_each_variant() {
    for scenario in bundled::all(&Config::parser()).unwrap() {
        assert!(!scenario.lesson.is_empty(), "{}", scenario.name);
        assert!(
            scenario.variants.iter().all(|variant| !variant.expectations.is_empty()),
            "{}",
            scenario.name
        );
    }
}

#[test]
fn the_fix_for_a_variant_is_one_that_the_scenario_names() {
    let fix_for = |scenario, variant| {
        let scenario = bundled::by_name(scenario, &Config::parser()).unwrap();
        scenario.fix_for(variant).map(|fix| fix.name.clone())
    };
    for (scenario, variant, fix) in [
        ("incident", "blocking", Some("async")),
        ("incident", "spawn-blocking", None),
        ("timeouts", "stop-waiting", Some("cancel")),
        ("timeouts", "blocking-loop", Some("checked-loop")),
        ("fanout", "limited", Some("all-settled")),
        ("false-alarm", "spawn-blocking", None),
    ] {
        assert_eq!(fix_for(scenario, variant).as_deref(), fix, "{scenario}: {variant}");
    }
}

#[test]
fn a_variant_is_laid_over_the_scenario() {
    let summary = |variant: &Variant| {
        let load = &variant.loads[0];
        format!("{:?} {} {}", variant.server_flags, load.request.uri, load.schedule.total())
    };
    let variants: Vec<_> = parse(VALID).unwrap().variants.iter().map(summary).collect();
    assert_eq!(
        variants,
        [r#"["--workers=4"] /orders/blocking/42 800"#, r#"["--workers=8"] /orders/sync/42 1600"#]
    );
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let saved = format!("\u{feff}{}", VALID.replace('\n', "\r\n\r\n"));
    assert_eq!(format!("{:?}", parse(&saved).unwrap()), format!("{:?}", parse(VALID).unwrap()));
}

#[test]
fn a_mistake_is_named_with_its_line_and_a_suggestion() {
    for (right, wrong, line, hint) in [
        ("rate = 100", "Rate = 100", 7, "did you mean `rate`?"),
        ("\"bigger\"", "\"\\u001b[2J\"", 16, "a control character"),
        ("rate = 100", "rate = -1", 7, "from 0 to"),
        ("rate = 100", "rate = nan", 7, "from 0 to"),
        ("rate = 100", "rate = 0", 7, "would send nothing"),
        ("\"8s\"", "8", 8, "such as \"8s\""),
        ("\"8s\"", "\"8M\"", 8, "up to 24h"),
        (
            "vars.style = \"sync\"",
            "vars.stile = \"sync\"",
            6,
            "`bigger`, the variable `style` is not set",
        ),
        ("\"/orders", "\"http://localhost/orders", 6, "--target"),
        ("expect.orders", "expect.order", 13, "did you mean `orders`?"),
        ("failed_percent", "failed_pct", 13, "did you mean `failed_percent`?"),
        ("failed_percent", "failures.timeouts", 13, "did you mean `timeout`?"),
        ("orders.failed_percent", "orders", 13, "not a number"),
        ("orders.failed_percent", "diagnosis", 13, "worker-blocked"),
        ("\"> 80\"", "\"most\"", 13, "such as"),
        ("server.workers = 8", "server.wrokers = 8", 18, "did you mean `workers`?"),
        ("server.workers = 8", "server.workers = 0", 18, "256"),
        ("server.workers = 8", "server.data_dir = \".\"", 18, "chooses `data_dir` itself"),
        ("load.orders.rate", "load.order.rate", 19, "did you mean `orders`?"),
        ("load.orders.rate", "load.orders.rat", 19, "did you mean `rate`?"),
        ("\"bigger\"", "\"blocking\"", 16, "already named"),
        ("title = \"t\"", "title = mine", 1, "quoted"),
        ("title = \"t\"", "title = “t”", 1, "smart quotes"),
        ("[[load]]", "[load]", 4, "`[[load]]`, with double brackets"),
        ("[[variant]]", "[variant]", 15, "`[[variant]]`, with double brackets"),
        ("rate = 100", "rate = 1\nretry = { attempts = 2, backoff = '1m' }", 8, "up to 15s"),
        ("rate = 100", "rate = 1\nmethod = 'G T'", 8, "not an HTTP method"),
        ("rate = 100", "rate = 1\nheaders.a = '1'\nheaders.b = \"\\n\"", 9, "the header `b`"),
        ("rate = 100", "rate = 1\nheaders.a = '${STARVELAB_UNSET}'", 8, "`STARVELAB_UNSET`"),
    ] {
        let message = parse(&VALID.replace(right, wrong)).unwrap_err().to_string();
        assert!(message.starts_with(&format!("mine.toml:{line}: ")), "{wrong}: {message}");
        assert!(message.contains(hint), "{wrong}: {message}");
    }
}

#[test]
fn no_error_quotes_the_value_of_a_header() {
    for wrong in [
        "headers = { Authorization = 'Bearer 31337', b = 1 }",
        "headers = { Authorization = 'Bearer 31337' b = '1' }",
        "heders = { Authorization = 'Bearer 31337' }",
        "headers = 'Authorization: Bearer 31337'",
        "headers = ['Authorization: Bearer 31337']",
        "headers = { 'Authorization: Bearer 31337' = '' }",
        "headers.Key = 31337",
        "headers.Key = \"31337\\n\"",
        "headers.Key = “31337”",
        "Authorization: Bearer 31337",
    ] {
        let text = VALID.replace("rate = 100", &format!("rate = 100\n{wrong}"));
        let message = format!("{:#}", parse(&text).unwrap_err());
        assert!(message.starts_with("mine.toml:8: ") && !message.contains("31337"), "{message}");
    }
}

proptest! {
    #![proptest_config(starvelab_common::seeded())]

    #[test]
    fn a_damaged_file_parses_or_is_refused_with_a_line(
        at in 0..VALID.len(),
        cut in 0..6usize,
        insert in "[\\[\\]{}=.\"'#\n a-z0-9é-]{0,6}",
    ) {
        let damaged = [&VALID[..at], &insert, &VALID[(at + cut).min(VALID.len())..]].concat();
        if let Err(error) = parse(&damaged) {
            prop_assert!(error.to_string().starts_with("mine.toml:"), "{}", error);
        }
    }
}

#[test]
fn the_longest_load_sets_the_slice_of_every_timeline() {
    let short = "[[load]]\nname = 'short'\nurl = '/'\nrate = 1\nduration = '1s'\n\n[[load]]";
    let text = VALID.replace(r#""8s""#, r#""240s""#).replace("[[load]]", short);
    assert_eq!(parse(&text).unwrap().variants[0].slice(), Duration::from_secs(1));

    let patient = VALID.replace("rate = 100", "rate = 100\ntimeout = '10m'");
    assert_eq!(parse(&patient).unwrap().variants[0].slice(), Duration::from_millis(500));
}
