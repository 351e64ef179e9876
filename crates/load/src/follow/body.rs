//! Keeping a reply's body, which a server could make endless.

const MAX_REPLY_BYTES: usize = 64 * 1024;

/// Adds to a reply's body, up to a bound.
pub fn keep(body: &mut Vec<u8>, data: &[u8]) {
    body.extend(data.iter().take(MAX_REPLY_BYTES.saturating_sub(body.len())));
}
