#![doc = include_str!("../README.md")]
#![allow(clippy::disallowed_methods, reason = "none of this is asynchronous")]
#![cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    allow(dead_code, unused_imports)
)]

mod classify;
mod coverage;
mod diagnosis;
mod inspector;
mod options;
mod overview;
mod process;
mod rate_limit;
mod rules;
mod sample;
mod sampler;
mod stack;
mod stacks;
mod sys;
#[cfg(test)]
mod testing;
mod text;
mod thresholds;
pub mod wording;

pub use coverage::{Coverage, Detail, MissingRight, Runtime};
pub use diagnosis::{Diagnosis, Finding, Frame, Kind, Note, Wait, WorkerSample, WorkerState};
pub use inspector::{Counters, Exited, Inspector};
pub use options::{AttachError, Options};
pub use overview::{Overview, PoolLine, ThreadGroup, workers_by_pool};
pub use sample::ThreadState;
#[cfg(all(fuzzing, target_os = "linux"))]
pub use stacks::native::{dwarf::fuzz::fuzz_debug_data, fuzz::fuzz_parsers};

/// The steps one by one, for `starvelab-probe`, which adds inputs of its own between them.
#[doc(hidden)]
pub mod steps {
    pub use crate::classify::{Await, Awaited};
    #[cfg(unix)]
    pub use crate::process::SourceFile;
    pub use crate::process::{Process, QuotaReader, Stat};
    pub use crate::rate_limit::{RateLimit, jittered_gap};
    pub use crate::rules::{
        ClassifiedSample, Detection, Findings, Stall, Stalls, Throttled, Workers, long_computation,
    };
    pub use crate::sample::{Poll, Sample, TOKIO, ThreadId, ThreadSample, ThreadTimes, Work};
    pub use crate::sampler::Threads;
    pub use crate::stack::{Role, SleepDetail, Stack};
    pub use crate::stacks::{Landmarks, StackReader};
    pub use crate::sys::wake_on_time;
    pub use crate::thresholds::LONG_STALL;
}
