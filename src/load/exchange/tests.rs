use proptest::prelude::*;
use tokio::io::{duplex, join};

use super::*;

type Heard = Result<(u16, String, bool), Broken>;

/// What was sent, and what the client made of `reply`, which comes `piece` bytes at a time.
fn converse(method: &str, body: &'static str, reply: &str, piece: usize) -> (String, Heard) {
    let request = Request::builder().method(method).uri("/a?b").header("host", "h");
    let request = request.body(Bytes::from(body)).unwrap();
    let (mut server, incoming) = duplex(piece);
    let (mut sent, mut data) = (Vec::new(), Vec::new());
    let answering = async move { drop(server.write_all(reply.as_bytes()).await) };
    let asking = async {
        let mut keep = |piece: &[u8]| {
            data.extend_from_slice(piece);
            ControlFlow::Continue(())
        };
        let mut stream = join(incoming, &mut sent);
        exchange(&mut stream, request, &mut keep).await
    };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let (heard, ()) = runtime.block_on(async { tokio::join!(asking, answering) });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (text(sent), heard.map(|reply| (reply.head.status.as_u16(), text(data), reply.keeps_alive)))
}

#[test]
fn a_request_states_the_length_of_its_body() {
    let sent = |method, body| converse(method, body, "", 1).0;
    assert_eq!(sent("GET", ""), "GET /a?b HTTP/1.1\r\nhost: h\r\n\r\n");
    assert_eq!(sent("POST", ""), "POST /a?b HTTP/1.1\r\nhost: h\r\ncontent-length: 0\r\n\r\n");
    for method in ["PUT", "GET", "DELETE", "PURGE"] {
        assert_eq!(
            sent(method, "hi"),
            format!("{method} /a?b HTTP/1.1\r\nhost: h\r\ncontent-length: 2\r\n\r\nhi")
        );
    }
}

#[test]
fn a_reply_that_is_cut_short_or_is_not_http_is_no_success() {
    let heard = |reply: &str| converse("GET", "", reply, 4096).1;
    assert_eq!(heard(""), Err(Broken::BeforeReply));
    for reply in [
        "HTTP/1.1 200 OK\r\n",
        "HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhi",
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nhi\r\n",
        "SSH-2.0-server\r\n",
        &format!("HTTP/1.1 200 OK\r\nbig: {}\r\n\r\n", "x".repeat(2 * MAX_PENDING_BYTES)),
    ] {
        assert_eq!(heard(reply), Err(Broken::InReply), "{reply:.80}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_reply_reads_the_same_however_it_is_split(piece in 1..90usize) {
        for (method, reply, status, body, keeps_alive) in [
            ("GET", "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nhi", 200, "hi", true),
            ("GET", "HTTP/1.1 503 No\r\ncontent-length: 0\r\nconnection: close\r\n\r\n", 503, "", false),
            ("GET", "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\nh\r\n1\r\ni\r\n0\r\n\r\n", 200, "hi", true),
            ("GET", "HTTP/1.0 200 OK\r\n\r\nhi", 200, "hi", false),
            ("GET", "HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 204 None\r\n\r\n", 204, "", true),
            ("GET", "HTTP/1.1 302 Found\r\nlocation: /\r\ncontent-length: 2\r\n\r\nhi", 302, "hi", true),
            ("HEAD", "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n", 200, "", true),
        ] {
            prop_assert_eq!(converse(method, "", reply, piece).1, Ok((status, body.into(), keeps_alive)), "{}", reply);
        }
    }
}
