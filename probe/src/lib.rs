//! Finds what starves a Tokio service.
