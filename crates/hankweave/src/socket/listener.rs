//! The port, on both of the addresses that `localhost` can mean.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use lanework_runtime::Error;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::{Hub, client};

/// For each address. Connections must not use up the files that the run can open.
const MAX_CLIENTS: usize = 64;
const RETRY_AFTER: Duration = Duration::from_millis(100);
/// How often a free port is sought whose IPv6 twin is free too.
const TRIES: usize = 8;

pub struct Listener {
    port: u16,
    doors: Vec<TcpListener>,
}

impl Listener {
    /// Port 0 is any free one.
    pub async fn bind(port: u16) -> Result<Listener, Error> {
        let mut bound = Listener::bind_both(port).await;
        for _ in 1..TRIES {
            if port == 0 && bound.is_err() {
                bound = Listener::bind_both(port).await;
            }
        }
        bound.map_err(|cause| {
            let problem = format!("cannot listen on port {port}: {cause}");
            Error::refused(problem, "choose another with --port, or any free one with --port 0")
        })
    }

    async fn bind_both(port: u16) -> std::io::Result<Listener> {
        let first = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let port = first.local_addr()?.port();
        match TcpListener::bind((Ipv6Addr::LOCALHOST, port)).await {
            Ok(second) => Ok(Listener { port, doors: vec![first, second] }),
            // A client of `localhost` would reach the other program.
            Err(error) if error.kind() == ErrorKind::AddrInUse => Err(error),
            Err(_) => Ok(Listener { port, doors: vec![first] }),
        }
    }

    pub(super) fn port(&self) -> u16 {
        self.port
    }

    pub(super) fn admit(self, hub: &Arc<Hub>) -> JoinSet<()> {
        self.doors.into_iter().map(|door| admit(door, hub.clone())).collect()
    }
}

async fn admit(door: TcpListener, hub: Arc<Hub>) {
    let mut clients = JoinSet::new();
    while let Some(accepted) = hub.closing.run_until_cancelled(door.accept()).await {
        while clients.try_join_next().is_some() {}
        match accepted {
            Ok((stream, _)) if clients.len() < MAX_CLIENTS => {
                clients.spawn(client::attend(stream, hub.clone()));
            }
            Ok(_) => {}
            Err(_) => tokio::time::sleep(RETRY_AFTER).await,
        }
    }
    while clients.join_next().await.is_some() {}
}
