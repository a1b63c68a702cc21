//! One connection. Whatever it waits for, only it waits.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::command::{Command, Mode};
use super::upgrade::upgrade;
use super::{Extent, Hub, Reply, Request, WAITING_MESSAGES, Want};
use crate::shapes::{Time, object, raw};

const UPGRADE_PATIENCE: Duration = Duration::from_secs(10);
const CLOSE_PATIENCE: Duration = Duration::from_secs(2);
const HANDSHAKE_HISTORY: usize = 50;

struct Client {
    stream: WebSocketStream<TcpStream>,
    hub: Arc<Hub>,
    id: String,
    /// `None` until its handshake.
    mode: Option<Mode>,
    /// How much of the log it has been sent.
    offset: u64,
    replies: mpsc::Sender<Reply>,
}

pub(super) async fn attend(stream: TcpStream, hub: Arc<Hub>) {
    let upgraded = timeout(UPGRADE_PATIENCE, upgrade(stream, hub.port));
    let Some(Ok(Some(stream))) = hub.closing.run_until_cancelled(upgraded).await else { return };
    let (replies, inbox) = mpsc::channel(WAITING_MESSAGES);
    let id = format!("client-{}", hub.number());
    let mut client = Client { stream, hub, id, mode: None, offset: 0, replies };
    let (code, reason) = match client.converse(inbox).await {
        Ok(reason) => (CloseCode::Normal, reason),
        Err(Error::Capacity(_)) => (CloseCode::Size, "the message is too long"),
        Err(_) => return,
    };
    let farewell = async {
        let _ = client.stream.close(Some(CloseFrame { code, reason: reason.into() })).await;
        while let Some(Ok(_)) = client.stream.next().await {}
    };
    let _ = timeout(CLOSE_PATIENCE, farewell).await;
}

impl Client {
    /// Returns why the connection is to be closed.
    async fn converse(&mut self, mut inbox: mpsc::Receiver<Reply>) -> Result<&'static str, Error> {
        let hub = self.hub.clone();
        let (mut log, mut pongs) = (hub.log.subscribe(), hub.pongs.subscribe());
        let (mut since, mut is_pinged) = (Instant::now(), false);
        loop {
            // A ping at half time lets a client that only listens show that it is there.
            let due = hub.idle_timeout.map(|limit| since + limit / 2);
            tokio::select! {
                biased;
                Some(reply) = inbox.recv() => self.reply(reply).await?,
                () = hub.closing.cancelled() => {
                    self.catch_up().await?;
                    return Ok("the run's process is ending");
                }
                message = self.stream.next() => {
                    self.hear(message.ok_or(Error::ConnectionClosed)??).await?;
                    (since, is_pinged) = (Instant::now(), false);
                }
                () = tokio::time::sleep_until(due.unwrap_or(since)), if due.is_some() => {
                    if is_pinged {
                        return Ok("nothing was heard within the idle timeout");
                    }
                    self.send(Message::Ping(Default::default())).await?;
                    (since, is_pinged) = (Instant::now(), true);
                }
                Ok(pong) = pongs.recv() => if self.mode.is_some() {
                    self.send(pong).await?
                },
                Ok(()) = log.changed() => self.catch_up().await?,
            }
        }
    }

    async fn hear(&mut self, message: Message) -> Result<(), Error> {
        let parsed = match message {
            Message::Text(text) => Command::parse(&text).map_err(|error| error.to_string()),
            Message::Binary(_) => Err("it is binary, and commands are JSON text".into()),
            _ => return Ok(()),
        };
        let refusal = match (parsed, self.mode) {
            (Err(why), _) => Reply::error(&format!("the command is not understood: {why}"), None),
            (Ok(Command::Handshake { mode, send_previous_events }), _) => {
                return self.shake_hands(mode, send_previous_events).await;
            }
            (Ok(_), None) => Reply::error("send a handshake first", Some("HANDSHAKE_REQUIRED")),
            (Ok(command), Some(Mode::ReadOnly)) if command.needs_write_access() => Reply::error(
                "this client is read-only; shake hands with the mode readandwrite",
                Some("INSUFFICIENT_PERMISSIONS"),
            ),
            (Ok(command), Some(_)) => return self.carry_out(command).await,
        };
        self.reply(refusal).await
    }

    async fn carry_out(&mut self, command: Command) -> Result<(), Error> {
        let pong = || object! { "message": "pong", "timestamp": Time::now(), "clientId": self.id };
        match command {
            Command::Ping => self.reply(Reply { kind: "pong", data: pong() }).await?,
            // This client is among the receivers.
            Command::PingAll => drop(self.hub.pongs.send(self.hub.envelope("pong", pong()))),
            Command::History => self.send_history().await?,
            command => self.request(Want::Command(command)).await,
        }
        Ok(())
    }

    async fn shake_hands(&mut self, mode: Mode, wants_history: bool) -> Result<(), Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Welcome<'a, H> {
            client_id: &'a str,
            mode: Mode,
            event_history: H,
            total_events: usize,
        }
        self.catch_up().await?;
        let log = self.log();
        let count = if wants_history { HANDSHAKE_HISTORY } else { 0 };
        let (event_history, total_events) = log.latest(count).await?;
        if self.mode.replace(mode).is_none() {
            self.offset = log.length;
        }
        let welcome = raw(&Welcome { client_id: &self.id, mode, event_history, total_events });
        self.send(format!(r#"{{"type":"handshake.response","data":{welcome}}}"#)).await?;
        self.send(self.hub.envelope("server.ready", &self.hub.ready)).await?;
        self.request(Want::Greeting(self.offset)).await;
        Ok(())
    }

    async fn send_history(&mut self) -> Result<(), Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Batch<'a> {
            events: &'a [Box<RawValue>],
            has_more: bool,
        }
        let (log, mut offset) = (self.log(), 0);
        // An event is sent once it is known whether it is the last.
        let mut held = None;
        while offset < log.length {
            for event in log.read(&mut offset).await? {
                if let Some(earlier) = held.replace(event) {
                    let batch = Batch { events: &[earlier], has_more: true };
                    self.send(self.hub.envelope("history.batch", batch)).await?;
                }
            }
        }
        let last = Batch { events: held.as_slice(), has_more: false };
        self.send(self.hub.envelope("history.batch", last)).await
    }

    async fn request(&mut self, want: Want) {
        // Nobody listens once the process is ending.
        let _ = self.hub.requests.send(Request { want, replies: self.replies.clone() }).await;
    }

    /// A reply never overtakes an event that came before it.
    async fn reply(&mut self, reply: Reply) -> Result<(), Error> {
        self.catch_up().await?;
        self.send(self.hub.envelope(reply.kind, reply.data)).await
    }

    async fn catch_up(&mut self) -> Result<(), Error> {
        let log = self.log();
        while self.mode.is_some() && self.offset < log.length {
            for event in log.read(&mut self.offset).await? {
                self.send(event.get()).await?;
            }
        }
        Ok(())
    }

    fn log(&self) -> Extent {
        self.hub.log.borrow().clone()
    }

    async fn send(&mut self, message: impl Into<Message>) -> Result<(), Error> {
        let sent = self.stream.send(message.into());
        match self.hub.idle_timeout {
            Some(limit) => timeout(limit, sent).await.map_err(io::Error::from)?,
            None => sent.await,
        }
    }
}
