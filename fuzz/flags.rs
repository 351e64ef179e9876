//! Addresses and curl's flags, one on each line. No refusal may repeat a secret.

use clap::{Args, Command, FromArgMatches};
use starvelab::internals::CurlFlags;
use starvelab_jobs::{Broker, parse_http_url, parse_origin, parse_temporal_url};
use url::Url;

pub fn fuzz(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (address, flags) = text.split_once('\n').unwrap_or((&text, ""));

    if let Ok(origin) = parse_origin(address) {
        assert_eq!(parse_origin(&origin.ascii_serialization()), Ok(origin));
    }
    if let Ok(url) = parse_temporal_url(address) {
        assert!(url.username().is_empty() && url.password().is_none());
    }
    match (Broker { nats: Some(address.into()), ..Default::default() }).servers() {
        Ok((servers, _)) => assert!(servers.iter().all(|server| !server.has_user_pass())),
        Err(error) => assert!(!format!("{error:#}").contains("s3cret")),
    }
    #[cfg(feature = "postgres")]
    database(address);
    // `@` would read a file.
    if let Some(url) = parse_http_url(address).filter(|_| !flags.contains('@')) {
        curl(&url, flags);
    }
}

/// What the drivers are told must lead to no other host than the one that was checked.
#[cfg(feature = "postgres")]
fn database(url: &str) {
    match starvelab::internals::DatabaseAddress::new(url, false, std::time::Duration::ZERO) {
        Ok(address) => {
            let (told, given) =
                (address.for_tokio_postgres(), url.parse::<tokio_postgres::Config>());
            let names = |config: &tokio_postgres::Config| format!("{:?}", config.get_hosts());
            assert_eq!(names(&told), names(&given.unwrap()));
            assert!(told.get_hostaddrs().iter().all(|ip| ip.to_canonical().is_loopback()));
        }
        Err(error) => assert!(!format!("{error:#}").contains("s3cret")),
    }
}

fn curl(url: &Url, flags: &str) {
    let parser = CurlFlags::augment_args(Command::new("check")).no_binary_name(true);
    let Ok(given) = parser.try_get_matches_from(flags.split('\n')) else { return };
    let requests = CurlFlags::from_arg_matches(&given).unwrap().requests(url, url);
    for template in requests.into_iter().flatten() {
        // No value can add a header or a request of its own.
        let request = template.build(1).bytes;
        let mut headers = [httparse::EMPTY_HEADER; 1024];
        let mut parsed = httparse::Request::new(&mut headers);
        let head = parsed.parse(&request).unwrap().unwrap();
        let length = parsed.headers.iter().find(|header| header.name == "content-length");
        let stated = length.map_or(&b"0"[..], |header| header.value);
        assert_eq!(stated, (request.len() - head).to_string().as_bytes());
        assert!(parsed.headers.len() <= template.headers.len() + 1);
    }
}
