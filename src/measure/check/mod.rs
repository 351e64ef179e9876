//! `starvelab check`: does load on one route hurt another, the bystander?
//!
//! `run` is the loop. In each turn `search` chooses a load, and `trial` sends it and returns a
//! `step`. At the end `verdict` and `cause` judge the steps, and `sentences` puts that in words.
//! Only `run`, `trial`, `endpoint` and `server_process` touch the system; the rest is pure.

mod activity;
mod advice;
mod cause;
mod conclusion;
mod curl;
mod driver_lag;
mod endpoint;
mod evidence;
mod fields;
mod harm;
mod held_with_no_load;
mod pool_size;
mod reply;
mod rest;
mod route_reading;
mod run;
mod search;
mod sentences;
mod server_process;
mod step;
#[cfg(test)]
mod tests;
mod trial;
mod trust;
mod verdict;

pub use self::curl::CurlFlags;
pub use self::endpoint::Endpoint;
pub use self::run::{Check, bounds};
