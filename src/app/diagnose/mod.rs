//! What `starvelab diagnose` has beyond the small program: a report on disk, and a server.
//! `assets/diagnose/` draws the page of both.

mod server;
mod view;

pub use self::server::serve;
pub use self::view::write_report;
