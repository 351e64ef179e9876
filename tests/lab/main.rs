//! The product as its users meet it: the real binary, over its command line and its ports.

#![allow(clippy::disallowed_methods, reason = "a test has nothing else to do while it waits")]

mod browser;
mod burst;
mod check;
mod diagnose;
mod docs;
mod dotnet;
mod fanout;
mod imports;
mod jobs;
mod k6;
mod live;
mod long_requests_view;
#[cfg(feature = "postgres")]
mod postgres;
mod robustness;
mod run;
mod serve;
mod stack;
mod support;
