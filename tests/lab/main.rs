//! The product as its users meet it: the real binary, over its command line and its ports.

mod burst;
mod dotnet;
mod serve;
mod support;
