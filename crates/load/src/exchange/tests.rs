use proptest::prelude::*;
use tokio::io::{duplex, join, sink};

use super::input::MAX_PENDING_BYTES;
use super::*;
use crate::RequestTemplate;

/// What the client makes of `reply`, which comes `piece` bytes at a time: its status, its body and
/// whether the connection is kept.
fn hear(method: &str, reply: &str, piece: usize) -> Result<(u16, String, bool), Broken> {
    let request = RequestTemplate::new(method, "/", [], "".into()).unwrap().build(0);
    let (mut server, incoming) = duplex(piece);
    let mut body = Vec::new();
    let answering = async move { drop(server.write_all(reply.as_bytes()).await) };
    let asking = async {
        let mut keep = |piece: &[u8]| body.extend_from_slice(piece);
        exchange(&mut join(incoming, sink()), &request, &mut keep).await
    };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let (heard, ()) = runtime.block_on(async { tokio::join!(asking, answering) });
    heard.map(|head| (head.status.as_u16(), String::from_utf8(body).unwrap(), head.keeps_alive))
}

#[test]
fn a_reply_that_is_cut_short_or_is_not_http_is_no_success() {
    let heard = |reply: &str| hear("GET", reply, 4096);
    assert_eq!(heard(""), Err(Broken::BeforeReply));
    for (reply, broken) in [
        ("HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhi", Broken::InBody),
        ("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nhi\r\n", Broken::InBody),
        (
            "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\nhi\r\n0\r\n\r\n",
            Broken::InBody,
        ),
        ("\0\0\x06\x04\0\0\0\0\0\0\x03\0\0\0d", Broken::SpeaksHttp2),
        ("\x15\x03\x03\0\x02\x02\x32", Broken::SpeaksTls),
        ("HTTP/1.1 200 OK\r\n", Broken::NotHttp),
        ("HTTP/1.1 200 OK\r\ncontent-length: 1\r\ncontent-length: 2\r\n\r\nhi", Broken::NotHttp),
        ("HTTP/1.1 200 OK\r\ncontent-length: -2\r\n\r\nhi", Broken::NotHttp),
        ("SSH-2.0-server\r\n", Broken::NotHttp),
        (
            &format!("HTTP/1.1 200 OK\r\nbig: {}\r\n\r\n", "x".repeat(2 * MAX_PENDING_BYTES)),
            Broken::NotHttp,
        ),
    ] {
        assert_eq!(heard(reply), Err(broken), "{reply:.80}");
    }
}

#[test]
fn many_headers_and_folded_ones_are_read() {
    for headers in ["Set-Cookie: a=b\r\n".repeat(2000), "Note: a\r\n b\r\n".into()] {
        let reply = format!("HTTP/1.1 200 OK\r\n{headers}content-length: 2\r\n\r\nhi");
        assert_eq!(hear("GET", &reply, 4096), Ok((200, "hi".into(), true)));
    }
}

#[test]
fn a_connection_with_bytes_left_over_is_not_kept() {
    let heard = hear("GET", "HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\nhi", 4096);
    assert_eq!(heard, Ok((200, "h".into(), false)));
}

proptest! {
    #![proptest_config(starvelab_common::seeded())]

    #[test]
    fn a_reply_reads_the_same_however_it_is_split(piece in 1..90usize) {
        for (method, reply, status, body, keeps_alive) in [
            ("GET", "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nhi", 200, "hi", true),
            ("GET", "HTTP/1.1 503 No\r\ncontent-length: 0\r\nconnection: close\r\n\r\n", 503, "", false),
            ("GET", "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\nh\r\n1\r\ni\r\n0\r\n\r\n", 200, "hi", true),
            ("GET", "HTTP/1.0 200 OK\r\n\r\nhi", 200, "hi", false),
            ("GET", "HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 204 None\r\n\r\n", 204, "", true),
            ("GET", "HTTP/1.1 302 Found\r\nlocation: /\r\ncontent-length: 2\r\n\r\nhi", 302, "hi", true),
            ("GET", "HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\nContent-Length: 2\r\n\r\nhi", 200, "hi", true),
            ("GET", "HTTP/1.1 200 OK\r\ntransfer-encoding: gzip, chunked\r\n\r\n2;a=b\r\nhi\r\n0\r\nsum: 1\r\n\r\n", 200, "hi", true),
            ("GET", "HTTP/1.1 101 Switching\r\n\r\n", 101, "", false),
            ("HEAD", "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n", 200, "", true),
        ] {
            prop_assert_eq!(hear(method, reply, piece), Ok((status, body.into(), keeps_alive)), "{}", reply);
        }
    }
}
