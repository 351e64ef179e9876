//! A fuzz target for each of our parsers. A target panics if its parser does, or breaks a promise.
//!
//! `fuzz/run` drives them with libFuzzer. `cargo test` plays each its seeds, and
//! `cargo run --example fuzz TARGET FILE` replays one input.

#![allow(clippy::disallowed_methods, reason = "it serves nobody")]
#![cfg_attr(fuzzing, no_main)]

mod baseline;
mod diagnosis;
mod flags;
mod metrics;
mod reply;
mod request;
mod scenario;

type Target = fn(&[u8]);

const TARGETS: &[(&str, Target)] = &[
    ("baseline", baseline::fuzz),
    ("diagnosis", diagnosis::fuzz),
    #[cfg(all(fuzzing, target_os = "linux"))]
    ("dwarf", starvelab_inspect::fuzz_debug_data),
    ("flags", flags::fuzz),
    ("metrics", metrics::fuzz),
    #[cfg(all(fuzzing, target_os = "linux"))]
    ("inspect", starvelab_inspect::fuzz_parsers),
    ("reply", reply::fuzz),
    ("request", request::fuzz),
    ("scenario", scenario::fuzz),
];

fn target(name: &str) -> Target {
    TARGETS.iter().find(|(known, _)| *known == name).expect("a folder's name in fuzz/seeds").1
}

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    static CHOSEN: std::sync::OnceLock<Target> = std::sync::OnceLock::new();
    CHOSEN.get_or_init(|| target(&std::env::var("FUZZ_TARGET").unwrap_or_default()))(input);
});

#[cfg(not(fuzzing))]
fn main() -> std::io::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let target = target(&arguments.next().unwrap_or_default());
    arguments.try_for_each(|file| std::fs::read(file).map(|input| target(&input)))
}

#[test]
fn every_target_takes_its_seeds() {
    for (name, target) in TARGETS {
        let seeds: Vec<_> = std::fs::read_dir(format!("fuzz/seeds/{name}")).unwrap().collect();
        assert!(!seeds.is_empty(), "{name}");
        for seed in seeds {
            target(&std::fs::read(seed.unwrap().path()).unwrap());
        }
    }
}
