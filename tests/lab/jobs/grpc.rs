use std::process::{Command, Stdio};

use serde_json::{Deserializer, Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{expect, post};
use crate::support::{K6, Lab, finish, machine};

const STREAM: &str = "starvelab.v1.Reports/Stream";

fn grpcurl(lab: &Lab, request: &Value) -> Command {
    let mut command = Command::new("grpcurl");
    command.args([
        "-plaintext",
        "-d",
        &request.to_string(),
        &lab.addresses.server.to_string(),
        STREAM,
    ]);
    command
}

#[tokio::test]
async fn the_server_speaks_http2_to_a_client_that_begins_with_it() {
    const SETTINGS: u8 = 4;
    let lab = Lab::start(&[]);
    let mut client = TcpStream::connect(lab.addresses.server).await.unwrap();
    client.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").await.unwrap();
    let mut frame_header = [0; 9];
    client.read_exact(&mut frame_header).await.unwrap();
    assert_eq!(frame_header[3], SETTINGS);
}

#[tokio::test]
#[ignore = "needs grpcurl"]
async fn grpcurl_streams_the_same_report_by_reflection() {
    for executor in ["tokio", "dotnet"] {
        let lab = Lab::start(&["--executor", executor]);
        let report = json!({"steps": 2, "step": "1ms"});
        let csv = expect(200, post(&lab, "inline", &report)).await.text().await.unwrap();
        let stdout = finish(&mut grpcurl(&lab, &report)).exited_with(0).stdout;
        let messages: Vec<Value> =
            Deserializer::from_str(&stdout).into_iter().map(Result::unwrap).collect();
        let progress = |step| json!({"progress": {"step": step, "steps": 2}});
        assert_eq!(messages, [progress(1), progress(2), json!({"completed": {"csv": csv}})]);
    }
}

#[tokio::test]
#[ignore = "needs grpcurl"]
async fn a_failure_and_a_bad_field_each_have_their_status() {
    let lab = Lab::start(&[]);
    for (request, status, cause) in [
        (json!({"step": "0", "fail_at": 2}), "Aborted", "step 2 failed"),
        (json!({"steps": 0}), "InvalidArgument", "steps is `0`"),
        (json!({"step": "soon"}), "InvalidArgument", "step is `soon`"),
    ] {
        let stderr = finish(&mut grpcurl(&lab, &request)).stderr;
        assert!(stderr.contains(status) && stderr.contains(cause), "{stderr}");
    }
}

#[tokio::test]
#[ignore = "needs grpcurl"]
async fn the_work_stops_when_the_client_leaves() {
    let lab = Lab::start(&[]);
    let mut client = grpcurl(&lab, &json!({"step": "10m"})).stderr(Stdio::null()).spawn().unwrap();
    lab.wait_for_metric("starvelab_jobs_running{pattern=\"grpc\"} 1").await;
    client.kill().unwrap();
    client.wait().unwrap();
    lab.wait_for_metric("starvelab_jobs_running{pattern=\"grpc\"} 0").await;
    lab.wait_for_metric("starvelab_streams_open 0").await;
}

#[tokio::test]
#[ignore = "needs k6"]
async fn the_k6_script_follows_each_stream_to_its_end() {
    let _machine = machine().await;
    let lab = Lab::start(&[]);
    let run = async |more: (&str, &str)| {
        let settings = [("RATE", "5"), ("DURATION", "2s"), ("STEP", "10ms"), more];
        K6::new("grpc.js", &lab, &settings).run().await
    };
    let healthy = run(("STEPS", "3")).await.exited_with(0);
    let streams = healthy.figure("iterations", "count");
    assert!(streams > 0.0);
    assert_eq!(healthy.figure("grpc_streams_msgs_received", "count"), streams * 4.0);
    run(("FAIL_AT", "2")).await.exited_with(K6::THRESHOLDS_CROSSED);
}
