//! The probe in a running service, measured from outside.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use starvelab_probe_trials::Server;

use crate::percentile;

const WATCH: Duration = Duration::from_secs(4);

pub fn measure() {
    cpu();
    blocked_time();
    memory();
    time_to_finding();
    scrape();
}

fn start(switches: &[&str]) -> Server {
    Server::start(switches, |_| {})
}

/// The percentage of a core that the threads whose names start with `prefix` use.
fn cpu_percent(server: &Server, prefix: &str) -> f64 {
    let nanos = || -> f64 {
        let threads = fs::read_dir(format!("/proc/{}/task", server.child.id())).unwrap();
        let of_thread = |thread: fs::DirEntry| {
            let read = |name| fs::read_to_string(thread.path().join(name)).ok();
            read("comm").filter(|name| name.starts_with(prefix))?;
            read("schedstat")?.split(' ').next()?.parse::<f64>().ok()
        };
        threads.flatten().filter_map(of_thread).sum()
    };
    sleep(Duration::from_secs(1));
    let before = nanos();
    sleep(WATCH);
    100.0 * (nanos() - before) / WATCH.as_nanos() as f64
}

fn cpu() {
    println!("CPU, in percent of one core");
    println!("  idle, the whole process   {:7.2}", cpu_percent(&start(&[]), ""));
    for (label, clients, path) in
        [("under full load", 8, "/healthz"), ("while starved", 16, "/sleep/200")]
    {
        let mut server = start(&[]);
        server.load(clients, path);
        println!("  {label:25} {:7.2}  (the probe's threads)", cpu_percent(&server, "probe-"));
    }
}

fn blocked_time() {
    println!("Blocked time, in percent of what the handlers themselves measure");
    for (label, clients, path) in [
        ("sleeps of 1 ms", 4, "/short-sleep/1000"),
        ("sleeps of 10 ms", 2, "/short-sleep/10000"),
        ("sleeps of 200 ms", 1, "/short-sleep/200000"),
        ("writes with fsync", 3, "/fsync"),
    ] {
        let mut server = start(&[]);
        server.load(clients, path);
        println!("  {label:25} {:7.0}", 100.0 * server.blocked_time_over_truth(WATCH * 2));
    }
}

/// The heap, and mapped files.
fn resident_megabytes(process: u32) -> [f64; 2] {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    ["RssAnon:", "RssFile:"].map(|field| {
        let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
    })
}

fn memory() {
    let megabytes = |server: &Server| resident_megabytes(server.child.id());
    let measure = |switch| {
        let mut server = start(&[switch]);
        sleep(Duration::from_secs(1));
        let at_start = megabytes(&server);
        for path in [
            "/sleep/120",
            "/socket/120",
            "/condvar/120",
            "/convoy/120",
            "/compute/120",
            "/offload/120",
        ] {
            server.load(2, path);
        }
        sleep(WATCH);
        [at_start, megabytes(&server)]
    };
    let (with, without) = (measure("signals"), measure("no-probe"));
    println!("Memory added, in MB: heap, and mapped files that the kernel may drop");
    for (label, (with, without)) in
        ["at the start", "with five faults at once"].iter().zip(with.iter().zip(without))
    {
        println!("  {label:25} {:7.1} {:7.1}", with[0] - without[0], with[1] - without[1]);
    }
}

fn time_to_finding() {
    println!("From the first request to the finding, in ms: median and worst of 5 fresh starts");
    for (label, clients, path) in [
        ("one blocked worker", 1, "/sleep/60000"),
        ("15 ms blocks", 8, "/sleep/15"),
        ("a busy route", 1, "/compute/60000"),
        ("a busy background task", 1, "/background-compute/60000"),
        ("a full blocking pool", 8, "/offload/60000"),
        ("a futurelock", 1, "/futurelock"),
    ] {
        let once = |_| {
            let mut server = start(&["small-pool"]);
            let started = Instant::now();
            let _only = (clients == 1).then(|| server.send(path));
            server.load(if clients == 1 { 0 } else { clients }, path);
            server.finding(|_| true);
            started.elapsed().as_secs_f64() * 1000.0
        };
        let times: Vec<_> = (0..5).map(once).collect();
        println!(
            "  {label:25} {:7.0} {:7.0}",
            percentile(times.clone(), 50),
            percentile(times, 100)
        );
    }
}

fn scrape() {
    let server = start(&[]);
    let mut open: Vec<_> = (0..500).map(|_| server.send("/offload/60000")).collect();
    for batch in 1..=8 {
        open.extend((0..500).map(|_| server.send("/long-poll")));
        let arrived = |count: &f64| *count >= f64::from(500 * batch);
        server.until(|| {
            server
                .metric(r#"starvelab_http_requests_in_flight{route="/long-poll"}"#)
                .filter(arrived)
        });
    }
    open.extend((0..8).map(|_| server.send("/deadlock")));
    server.finding(|found| found.kind.is_starvation());
    let once = |_| {
        let started = Instant::now();
        server.ask_probe("/metrics");
        started.elapsed().as_secs_f64() * 1000.0
    };
    let times: Vec<_> = (0..2000).map(once).collect();
    let figure = |name| server.metric(name).unwrap();
    println!(
        "A scrape with {} threads, {} descriptors and a hung runtime, in ms",
        figure("process_threads"),
        figure("process_open_fds"),
    );
    println!(
        "  median and p99            {:7.2} {:7.2}",
        percentile(times.clone(), 50),
        percentile(times, 99)
    );
}
