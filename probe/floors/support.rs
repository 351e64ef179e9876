//! What both programs ask of the probe.

use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use starvelab_probe::{Kind, Probe};

/// Waits for a finding at the line of `source` whose comment is `marker`, or ends the process.
pub fn expect(probe: &Probe, kind: Kind, route: &str, source: &str, marker: &str) {
    let index = source.lines().position(|line| line.ends_with(&format!("// {marker}")));
    let wanted = (kind, Some(route), index.map(|index| index as u32 + 1));
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(60) {
        let findings = probe.monitor().diagnosis().findings;
        if let Some(it) = findings.iter().find(|it| (it.kind, it.route.as_deref(), it.line) == wanted) {
            return println!("{}", it.summary);
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    eprintln!("wanted {wanted:?} in {:#?}", probe.monitor().diagnosis());
    std::process::exit(1);
}

pub fn get(address: SocketAddr, path: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n").unwrap();
    std::io::read_to_string(stream).unwrap()
}
