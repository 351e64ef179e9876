//! Measuring a server from outside: scenarios, `check`, and their reports.
//!
//! Nothing here knows a lesson. A lab is only a program to start, with two addresses.

pub mod check;
mod input;
mod lab_process;
pub mod page;
pub mod process;
pub mod report;
pub mod scenario;
pub mod watch;

pub use self::lab_process::{LabAddresses, LabEnvironment, LabProcess};
