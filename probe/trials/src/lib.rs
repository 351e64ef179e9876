//! Runs the example `faulty-server` in a process of its own, and looks at it as an operator would:
//! over HTTP.
#![cfg(unix)]
#![allow(clippy::disallowed_methods, reason = "none of this is asynchronous")]

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use starvelab_probe::{Diagnosis, Finding};

const TIMEOUT: Duration = Duration::from_secs(20);
const NOBODY: u32 = 65534;

pub struct Server {
    pub child: Child,
    pub address: SocketAddr,
    pub probe: SocketAddr,
    clients: Vec<JoinHandle<()>>,
    stop: Arc<AtomicBool>,
    _folder: tempfile::TempDir,
    _one_at_a_time: MutexGuard<'static, ()>,
}

impl Server {
    /// Starts a copy of the server's program, which `prepare` may alter first, and never as root.
    pub fn start(switches: &[&str], prepare: impl FnOnce(&Path)) -> Self {
        static MACHINE: Mutex<()> = Mutex::new(());
        let one_at_a_time = MACHINE.lock().unwrap_or_else(PoisonError::into_inner);
        // macOS allows 256 by default, and some trials hold more sockets.
        rlimit::increase_nofile_limit(u64::MAX).unwrap();
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        let copy = folder.path().join("server");
        fs::copy(program(), &copy).expect("the server; build it with `--examples`");
        prepare(&copy);

        let mut command = Command::new(&copy);
        if fs::metadata(&copy).unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.args(switches).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let (address, probe) = line.trim().split_once(' ').expect("the server's addresses");
        Self {
            address: address.parse().unwrap(),
            probe: probe.parse().unwrap(),
            child,
            clients: Vec::new(),
            stop: Arc::default(),
            _folder: folder,
            _one_at_a_time: one_at_a_time,
        }
    }

    /// Sends one request, which stays open until the result is dropped.
    pub fn send(&self, path: &str) -> TcpStream {
        send(self.address, path, TIMEOUT).unwrap()
    }

    pub fn get(&self, path: &str) -> String {
        body(self.send(path)).unwrap()
    }

    /// Keeps `clients` requests going until the server is dropped.
    pub fn load(&mut self, clients: usize, path: &str) {
        self.load_with_timeout(clients, path, TIMEOUT);
    }

    pub fn load_with_timeout(&mut self, clients: usize, path: &str, timeout: Duration) {
        for _ in 0..clients {
            let (address, path, stop) = (self.address, path.to_owned(), Arc::clone(&self.stop));
            self.clients.push(thread::spawn(move || {
                while !stop.load(Relaxed) {
                    let _ = send(address, &path, timeout).and_then(body);
                }
            }));
        }
    }

    pub fn diagnosis(&self) -> Diagnosis {
        serde_json::from_str(&self.ask_probe("/diagnosis")).unwrap()
    }

    pub fn ask_probe(&self, path: &str) -> String {
        send(self.probe, path, TIMEOUT).and_then(body).unwrap()
    }

    /// The value of a series, written as it is in `/metrics`.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let text = self.ask_probe("/metrics");
        text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    /// The time that the probe counts as blocked during `time`, over what the handlers measure.
    pub fn blocked_time_over_truth(&self, time: Duration) -> f64 {
        let read = || {
            let micros: f64 = self.get("/blocked-micros").parse().unwrap();
            (self.metric("starvelab_workers_blocked_seconds_total").unwrap(), micros / 1e6)
        };
        let before = read();
        thread::sleep(time);
        let after = read();
        (after.0 - before.0) / (after.1 - before.1)
    }

    /// Waits for a finding that is `wanted`.
    #[track_caller]
    pub fn finding(&self, wanted: impl Fn(&Finding) -> bool) -> Finding {
        self.until(|| self.diagnosis().findings.into_iter().find(&wanted))
    }

    #[track_caller]
    pub fn until<T>(&self, mut check: impl FnMut() -> Option<T>) -> T {
        let started = Instant::now();
        while started.elapsed() < TIMEOUT {
            if let Some(result) = check() {
                return result;
            }
            thread::sleep(Duration::from_millis(10));
        }
        let found: Vec<_> = self.all_findings().into_iter().map(|found| found.summary).collect();
        panic!("timed out; the probe found {found:#?} and noted {:#?}", self.diagnosis().notes);
    }

    /// Everything found since the start.
    pub fn all_findings(&self) -> Vec<Finding> {
        let diagnosis = self.diagnosis();
        [diagnosis.findings, diagnosis.history].concat()
    }

    /// Ends the server, and returns its log.
    pub fn log(mut self) -> String {
        self.child.kill().unwrap();
        io::read_to_string(self.child.stderr.take().unwrap()).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        let _ = self.child.kill();
        let _ = self.child.wait();
        self.clients.drain(..).for_each(|client| drop(client.join()));
    }
}

/// The server is an example, since `cargo install --git` allows binaries in one package only.
/// `cargo test` builds it, unless it is told to build one test alone.
pub fn program() -> PathBuf {
    let caller = std::env::current_exe().unwrap();
    caller.ancestors().nth(2).unwrap().join("examples/faulty-server")
}

fn send(address: SocketAddr, path: &str, timeout: Duration) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect_timeout(&address, timeout)?;
    stream.set_read_timeout(Some(timeout))?;
    stream.write_all(
        format!("GET {path} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n").as_bytes(),
    )?;
    Ok(stream)
}

fn body(mut stream: TcpStream) -> io::Result<String> {
    let mut response = String::new();
    stream.read_to_string(&mut response)?;
    Ok(response.split_once("\r\n\r\n").unwrap_or_default().1.to_owned())
}
