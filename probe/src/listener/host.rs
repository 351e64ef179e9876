//! What a request's `Host` header names. The owner of a website can point its name at 127.0.0.1
//! (DNS rebinding), so a server on loopback must check this as well as the client's address.

use std::net::IpAddr;

/// Shared with the lab's control port. It is not part of the probe's API.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostHeader {
    /// `localhost` or a loopback address, which can only mean this machine.
    Loopback,
    /// Any other IP address.
    OtherAddress,
    /// Any other name, or a malformed value.
    OtherName,
    /// A browser always sends the header.
    Missing,
}

impl HostHeader {
    pub fn of(value: Option<&[u8]>) -> Self {
        let Some(value) = value else {
            return Self::Missing;
        };
        let value = String::from_utf8_lossy(value);
        let host = match value.rsplit_once(':') {
            Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
            _ => &value,
        };
        match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if address.to_canonical().is_loopback() => Self::Loopback,
            Ok(_) => Self::OtherAddress,
            Err(_) if host.eq_ignore_ascii_case("localhost") => Self::Loopback,
            Err(_) => Self::OtherName,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_only_starts_like_loopback_is_another_name() {
        let of = |host: &str| HostHeader::of(Some(host.as_bytes()));
        for host in ["127.0.0.1:9464", "LOCALHOST", "[::1]:9464", "[::ffff:127.0.0.1]"] {
            assert_eq!(of(host), HostHeader::Loopback, "{host}");
        }
        for host in
            ["localhost.site.example", "127.0.0.1.site.example:9464", "a b", "", "localhost:x"]
        {
            assert_eq!(of(host), HostHeader::OtherName, "{host}");
        }
        assert_eq!(of("0.0.0.0:9464"), HostHeader::OtherAddress);
        assert_eq!(HostHeader::of(None), HostHeader::Missing);
    }
}
