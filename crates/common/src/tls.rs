//! One cryptography provider for every TLS client in the process.

/// Call before making a client. Later calls do nothing.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds")]
pub fn install_provider() {
    rustls::crypto::ring::default_provider().install_default().ok();
}
