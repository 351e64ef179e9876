//! The probe's own HTTP server. It has only a few pages to serve, and a service that has no HTTP
//! library should not get one for them.

mod host;
mod pages;
mod server;

pub use host::HostHeader;
pub(crate) use server::serve;
