//! The method against a simulated server.

mod sentences;
mod simulation;
mod verdicts;
