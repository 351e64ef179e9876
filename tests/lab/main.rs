//! The product as its users meet it: the real binary, over its command line and its ports.

mod burst;
mod dotnet;
mod jobs;
mod run;
mod serve;
mod support;
