//! A sink for load: it gives every request the same reply, and parses none. A driver's top rate
//! against it is the driver's own, where against axum it is the server's.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

const REPLY: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: 37\r\n\
    date: Thu, 01 Jan 1970 00:00:00 GMT\r\n\r\n{\"id\":42,\"item\":\"pager\",\"quantity\":1}";

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(4096)?;
    println!("{}", listener.local_addr()?);
    loop {
        tokio::spawn(answer(listener.accept().await?.0));
    }
}

/// Over loopback, a small request comes in one read.
async fn answer(mut stream: TcpStream) -> std::io::Result<()> {
    let mut request = [0; 512];
    while stream.read(&mut request).await? > 0 {
        stream.write_all(REPLY).await?;
    }
    Ok(())
}
