//! Hankweave's WebSocket, on loopback.
//!
//! No event is queued for anyone: each client reads the event log from its own offset. So it gets
//! every event, in order and only once that is in the journal, and a slow one costs the run nothing.

mod client;
mod command;
mod intent;
mod listener;
mod log;
mod upgrade;
mod viewer;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use lanework_runtime::{Launch, RunDir};
use serde::Serialize;
use tokio::sync::{broadcast, mpsc, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::command::Command;
pub(crate) use self::intent::interpret;
pub use self::intent::{Intent, Job};
pub use self::listener::Listener;
pub(crate) use self::log::Extent;
pub use self::viewer::watch_events;
use crate::shapes::{Object, Time, object};

/// Beyond this many commands that wait their turn, no more are read.
const WAITING_REQUESTS: usize = 32;
/// Of the messages for one client that are not events. A client that does not read loses the rest.
const WAITING_MESSAGES: usize = 64;
/// How long clients get to read the last events as the process ends.
const FAREWELL: Duration = Duration::from_secs(2);

/// A socket that is being served.
pub struct Socket {
    hub: Arc<Hub>,
    requests: mpsc::Receiver<Request>,
    doors: JoinSet<()>,
}

/// What the clients share.
struct Hub {
    port: u16,
    /// The data of `server.ready`.
    ready: Object,
    idle_timeout: Option<Duration>,
    log: watch::Sender<Extent>,
    pongs: broadcast::Sender<String>,
    requests: mpsc::Sender<Request>,
    closing: CancellationToken,
    numbers: AtomicU64,
}

/// What a client wants of the run's owner.
pub struct Request {
    want: Want,
    replies: mpsc::Sender<Reply>,
}

enum Want {
    /// To be told how things stand. It has been sent the events after this offset in the log.
    Greeting(u64),
    Command(Command),
}

/// A message for one client, which is not journaled.
struct Reply {
    kind: &'static str,
    data: Object,
}

impl Socket {
    /// Its events come from the [`Mirror`](crate::Mirror) that is opened for it.
    pub fn serve(
        listener: Listener,
        dir: &RunDir,
        launch: &Launch,
        output_dir: Option<&std::path::Path>,
        idle_timeout: Option<Duration>,
    ) -> Socket {
        let (sender, requests) = mpsc::channel(WAITING_REQUESTS);
        let ready = object! {
            "serverVersion": crate::files::HANKWEAVE_VERSION,
            "executionPath": dir.root().to_string_lossy(),
            "agentRootPath": dir.workspace().to_string_lossy(),
            "dataPath": launch.data.to_string_lossy(),
            "port": listener.port(),
            "outputDirectory": output_dir.map(|folder| folder.to_string_lossy()),
        };
        let hub = Arc::new(Hub {
            port: listener.port(),
            ready,
            idle_timeout,
            log: watch::Sender::default(),
            pongs: broadcast::Sender::new(WAITING_MESSAGES),
            requests: sender,
            closing: CancellationToken::new(),
            numbers: AtomicU64::new(1),
        });
        Socket { doors: listener.admit(&hub), hub, requests }
    }

    pub fn port(&self) -> u16 {
        self.hub.port
    }

    pub async fn request(&mut self) -> Option<Request> {
        self.requests.recv().await
    }

    /// A request that has come already.
    pub fn waiting_request(&mut self) -> Option<Request> {
        self.requests.try_recv().ok()
    }

    pub async fn close(mut self) {
        self.requests.close();
        self.hub.closing.cancel();
        let _ = tokio::time::timeout(FAREWELL, self.doors.join_all()).await;
    }

    pub(crate) fn feed(&self) -> watch::Sender<Extent> {
        self.hub.log.clone()
    }
}

impl Hub {
    fn number(&self) -> u64 {
        self.numbers.fetch_add(1, Ordering::Relaxed)
    }

    fn envelope(&self, kind: &str, data: impl Serialize) -> String {
        #[derive(Serialize)]
        struct Envelope<'a, D> {
            id: String,
            timestamp: Time,
            #[serde(rename = "type")]
            kind: &'a str,
            data: D,
        }
        let id = format!("msg-{}", self.number());
        crate::shapes::raw(&Envelope { id, timestamp: Time::now(), kind, data }).to_string()
    }
}

impl Request {
    /// Tells the client that its command was not carried out.
    pub fn refuse(&self, message: &str) {
        self.reply(Reply::error(message, None));
    }

    /// Refuses it if it may not be given during a rollback, and says whether it did.
    pub fn is_refused_during_rollback(&self) -> bool {
        let changes = matches!(&self.want, Want::Command(command) if command.needs_write_access());
        if changes {
            let message = "a rollback is in progress; wait for rollback.completed";
            self.reply(Reply::error(message, Some("ROLLBACK_IN_PROGRESS")));
        }
        changes
    }

    pub fn is_greeting(&self) -> bool {
        matches!(self.want, Want::Greeting(_))
    }

    fn reply(&self, reply: Reply) {
        // The client has gone, or has stopped reading.
        let _ = self.replies.try_send(reply);
    }
}

impl Reply {
    fn error(message: &str, code: Option<&str>) -> Reply {
        let data =
            object! { "message": message, "fatal": false, "severity": "operation", "code": code };
        Reply { kind: "error", data }
    }
}
