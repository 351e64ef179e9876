//! `diagnose`, against processes that the tests start.

#![cfg(target_os = "linux")]

mod lessons;
mod other_commands;
mod other_programs;
mod pages;
mod support;
mod timed_reads;
