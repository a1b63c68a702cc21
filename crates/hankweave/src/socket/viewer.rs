//! A read-only client.

use std::net::Ipv4Addr;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use lanework_runtime::Error;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::{self, Message};

const PATIENCE: Duration = Duration::from_secs(10);

/// Shows the latest events of the hank at `port` and then each new one, until its process ends or
/// `show` returns false.
pub async fn watch_events(port: u16, mut show: impl FnMut(&Value) -> bool) -> Result<(), Error> {
    let connect = async {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        let address = format!("ws://localhost:{port}");
        let (mut socket, _) = tokio_tungstenite::client_async(address, stream).await?;
        let data = json!({ "mode": "readonly", "sendPreviousEvents": true });
        socket.send(json!({ "type": "handshake", "data": data }).to_string().into()).await?;
        Ok::<_, tungstenite::Error>(socket)
    };
    let connected = tokio::time::timeout(PATIENCE, connect).await;
    let mut socket = connected
        .unwrap_or_else(|late| Err(std::io::Error::from(late).into()))
        .map_err(|cause| {
            let problem = format!("no hank answers on port {port}: {cause}");
            Error::refused(problem, "check the port in the execution's .hankweave/runtime.lock")
        })?;
    while let Some(Ok(message)) = socket.next().await {
        let message: Value = match message {
            Message::Text(text) => serde_json::from_str(&text).unwrap_or_default(),
            Message::Close(_) => {
                // This sends the answer that the server waits for.
                let _ = socket.flush().await;
                return Ok(());
            }
            _ => continue,
        };
        let history = message["data"]["eventHistory"].as_array();
        if !history.map_or(std::slice::from_ref(&message), Vec::as_slice).iter().all(&mut show) {
            return Ok(());
        }
    }
    Err(Error::refused(format!("the connection to port {port} was lost"), "see `lanework status`"))
}
