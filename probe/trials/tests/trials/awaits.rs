//! Hangs that block no thread are named at their await, and their look-alikes are left alone.

use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use starvelab_probe::Kind::{RequestsStuck, TasksStuck, WorkerBlocked};
use starvelab_probe::{Tasks, Wait};
use starvelab_probe_trials::Server;

use crate::{assert_no_finding, found_at, location_of, start};

fn tasks(server: &Server) -> Tasks {
    serde_json::from_str(&server.ask_probe("/tasks")).unwrap()
}

#[test]
fn each_hang_is_named_at_its_await_with_what_it_waits_for() {
    let mut server = start(&[]);
    server.get("/stuck-tasks");
    server.load(2, "/dead-pool");
    let requests = [
        ("/futurelock", "futurelock", Wait::Lock),
        ("/lost-reply", "lost-reply", Wait::Channel),
        ("/silent-peer", "silent-peer", Wait::Socket),
        ("/endless-task", "endless-task", Wait::Task),
        ("/endless-set", "endless-set", Wait::Other),
        ("/dead-pool", "dead-pool", Wait::Permit),
    ];
    let _open = requests.map(|(route, ..)| server.send(route));
    for (route, marker, wait) in requests {
        let found = found_at(&server, RequestsStuck, marker);
        assert_eq!((found.route.as_deref(), found.waits_on), (Some(route), Some(wait)));
    }
    for (name, marker, wait) in [
        ("command", "second-permit", Wait::Permit),
        ("retrier", "held-lock", Wait::Lock),
        ("ping", "full-mailbox", Wait::Channel),
        ("pong", "full-mailbox", Wait::Channel),
    ] {
        let found = server.finding(|found| found.route.as_deref() == Some(name));
        let expected = (TasksStuck, Some(location_of(marker)), Some(wait));
        assert_eq!((found.kind, found.location(), found.waits_on), expected);
    }
}

#[test]
fn long_polls_streams_moving_queues_and_idle_tasks_are_no_finding() {
    let mut server = start(&[]);
    server.get("/idle-tasks");
    // Quick answers first, so that the slow ones are far beyond the route's usual time.
    for _ in 0..200 {
        server.get("/busy-pool/0");
    }
    server.get("/next-event/0");
    let _open = ["/next-event/60000", "/events", "/await/3000"].map(|path| server.send(path));
    server.load(20, "/busy-pool/200");
    server.load(2, "/slow-error/500");
    assert_no_finding(&server, 7.0);
}

#[test]
fn tasks_lists_everything_in_flight_by_line() {
    let server = start(&["current-thread"]);
    server.get("/idle-tasks");
    let _open: Vec<_> = (0..300).map(|_| server.send("/next-event/60000")).collect();
    let is_complete =
        |tasks: &Tasks| tasks.groups[0].count == 300 && tasks.groups[0].line.is_some();
    let listed = server.until(|| Some(tasks(&server)).filter(is_complete));
    let summary = "300 requests to /next-event/{ms}: waiting for a notification at";
    assert_eq!(listed.groups[0].summary, format!("{summary} {}", location_of("next-event")));
    let connection = listed.groups.iter().find(|group| group.route == "connection").unwrap();
    assert_eq!((connection.tracked, connection.waits_on), (true, Some(Wait::Socket)));

    // It still answers when the only worker is blocked, and keeps the lines that it has.
    let _hang = server.send("/deadlock");
    server.finding(|found| found.kind == WorkerBlocked);
    let listed = tasks(&server);
    assert!(is_complete(&listed));
    assert!(listed.groups.iter().any(|it| it.summary == "1 request to /deadlock: being polled"));
}

#[test]
fn a_drop_after_the_client_has_left_belongs_to_its_route() {
    let server = start(&[]);
    let client = server.send("/blocking-drop");
    let in_flight = r#"starvelab_http_requests_in_flight{route="/blocking-drop"}"#;
    server.until(|| server.metric(in_flight).filter(|requests| *requests == 1.0));
    drop(client);
    assert_eq!(found_at(&server, WorkerBlocked, "blocking-drop").route.unwrap(), "/blocking-drop");
}

#[test]
fn a_body_belongs_to_its_route() {
    let server = start(&[]);
    let _streaming = server.send("/blocking-body");
    assert_eq!(found_at(&server, WorkerBlocked, "blocking-body").route.unwrap(), "/blocking-body");
}

#[test]
fn an_rpc_and_its_stream_have_the_rpcs_name() {
    for (name, marker) in [("/shop.Orders/Get", "rpc"), ("/shop.Orders/Watch", "blocking-body")] {
        let server = start(&["tonic"]);
        let mut client = TcpStream::connect(server.address).unwrap();
        write!(client, "POST {name} HTTP/1.1\r\ncontent-type: application/grpc\r\n\r\n").unwrap();
        assert_eq!(found_at(&server, WorkerBlocked, marker).route.as_deref(), Some(name));
    }
}

#[test]
fn the_listener_refuses_what_it_should() {
    let server = start(&[]);
    let huge = format!("GET /metrics HTTP/1.1\r\nx: {}\r\n\r\n", "x".repeat(70_000));
    for (request, status) in [
        ("GET /tasks?pretty HTTP/1.0\r\n\r\n", "200"),
        ("GET /tasks HTTP/1.1\r\nHost: site.example\r\n\r\n", "403"),
        ("GET /diagnosis HTTP/1.1\r\nhost: site.example:80\r\n\r\n", "403"),
        ("HEAD /metrics HTTP/1.1\r\nhost: site.example\r\n\r\n", "200"),
        ("POST /tasks HTTP/1.1\r\ncontent-length: 2\r\n\r\n{}", "405"),
        ("GET / HTTP/1.1\r\n\r\n", "404"),
        ("\u{16}\u{3}\u{1}", "400"),
        (&huge, "400"),
    ] {
        let mut client = TcpStream::connect(server.probe).unwrap();
        client.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
        client.write_all(request.as_bytes()).unwrap();
        let response = std::io::read_to_string(client).unwrap();
        assert!(response.starts_with(&format!("HTTP/1.1 {status} ")), "{request:.60}: {response}");
        assert_eq!(response.ends_with("\r\n\r\n"), request.starts_with("HEAD"));
    }
}
