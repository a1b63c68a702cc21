//! From a TCP connection to a WebSocket, for programs and pages of this machine alone.

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::machine::TryParse;
use tokio_tungstenite::tungstenite::handshake::server::{Request, create_response, write_response};
use tokio_tungstenite::tungstenite::http::header::{HOST, ORIGIN};
use tokio_tungstenite::tungstenite::http::{HeaderValue, StatusCode, Uri};
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

const MAX_HEAD_BYTES: usize = 32 * 1024;
const MAX_COMMAND_BYTES: usize = 64 * 1024;
const READ_BUFFER_BYTES: usize = 4 * 1024;

pub(super) async fn upgrade(
    mut stream: TcpStream,
    port: u16,
) -> Option<WebSocketStream<TcpStream>> {
    let mut received = Vec::new();
    let parsed = loop {
        if stream.read_buf(&mut received).await.ok()? == 0 {
            return None;
        }
        match Request::try_parse(&received) {
            Ok(None) if received.len() < MAX_HEAD_BYTES => {}
            parsed => break parsed.ok().flatten(),
        }
    };
    if parsed.as_ref().is_some_and(|(_, request)| is_foreign(request)) {
        let why = "this socket is only for programs and pages on this machine";
        return turn_away(stream, StatusCode::FORBIDDEN, why, port).await;
    }
    let accepted = parsed.and_then(|(end, request)| Some((end, create_response(&request).ok()?)));
    let Some((end, response)) = accepted else {
        let why = "this is a WebSocket, and does not answer plain HTTP";
        return turn_away(stream, StatusCode::BAD_REQUEST, why, port).await;
    };
    let mut head = Vec::new();
    write_response(&mut head, &response).ok()?;
    stream.write_all(&head).await.ok()?;
    stream.set_nodelay(true).ok()?;
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_frame_size(Some(MAX_COMMAND_BYTES))
        .max_message_size(Some(MAX_COMMAND_BYTES));
    let early = received.split_off(end);
    Some(WebSocketStream::from_partially_read(stream, early, Role::Server, Some(config)).await)
}

/// A browser names the page's site in `Origin`, and a site that resolves to loopback in `Host`.
fn is_foreign(request: &Request) -> bool {
    let is_local = |value: &HeaderValue| {
        let uri = Uri::try_from(value.as_bytes()).ok();
        uri.as_ref().and_then(Uri::host).is_some_and(|host| {
            ["localhost", "127.0.0.1", "[::1]"].iter().any(|own| host.eq_ignore_ascii_case(own))
        })
    };
    let headers = request.headers();
    !headers.contains_key(HOST)
        || !headers.get_all(HOST).iter().chain(headers.get_all(ORIGIN)).all(is_local)
}

async fn turn_away<T>(
    mut stream: TcpStream,
    status: StatusCode,
    why: &str,
    port: u16,
) -> Option<T> {
    let body = json!({ "error": why, "hint": format!("connect to ws://localhost:{port}") });
    let body = format!("{body}\n");
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(response.as_bytes()).await.ok()?;
    stream.shutdown().await.ok()?;
    // Closing with some of the request unread would reset the connection, and lose the answer.
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.ok()?;
    None
}
