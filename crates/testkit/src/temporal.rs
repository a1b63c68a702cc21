//! A real Temporal server on loopback, and workers that use it.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;

use crate::{Invocation, Running, World, find_program, in_repository, wait_for};

/// Killed when dropped.
pub struct Temporal {
    pub address: String,
    server: Option<Running>,
}

impl Temporal {
    pub fn program() -> Option<PathBuf> {
        let fetched = Some(in_repository("target/temporal/bin/temporal")).filter(|it| it.exists());
        std::env::var_os("TEMPORAL")
            .map(PathBuf::from)
            .or(fetched)
            .or_else(|| find_program("temporal"))
    }

    /// Also makes the bare repository `exchange.git` in the world's root.
    pub fn start(w: &World) -> Temporal {
        w.program("git").words("init -q --bare ../exchange.git").exits(0);
        // Another test may take the port before the server does.
        for _ in 0..5 {
            let address =
                TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
            let mut temporal = Temporal { address, server: None };
            if temporal.restart(w) {
                return temporal;
            }
        }
        panic!("Temporal does not start");
    }

    pub fn kill(&mut self) {
        self.server = None;
    }

    /// Starts it on the same port and database. Gives whether it came up.
    pub fn restart(&mut self, w: &World) -> bool {
        self.kill();
        let port = self.address.rsplit(':').next().unwrap();
        let flags = format!(
            "--headless --ip 127.0.0.1 --port {port} --db-filename ../temporal.db --log-level error"
        );
        let mut server = Temporal::command(w, "server start-dev").words(&flags).spawn();
        let is_up = || {
            TcpStream::connect(&self.address).is_ok()
                && self.ask(w, "operator namespace describe -n default").output().code == 0
        };
        wait_for("Temporal", || server.has_ended() || is_up());
        self.server = (!server.has_ended()).then_some(server);
        self.server.is_some()
    }

    /// Temporal's own command line, pointed at this server.
    pub fn ask(&self, w: &World, arguments: &str) -> Invocation {
        Temporal::command(w, arguments).arg("--address").arg(&self.address)
    }

    /// The flags that send a run's lanes here.
    pub fn flags(&self) -> String {
        format!("--temporal {} --exchange ../exchange.git", self.address)
    }

    /// A worker with a state folder and a directory of its own, whose programs have `$WORKER`.
    pub fn worker(&self, w: &World, name: &str, lanes: u32) -> Invocation {
        let folder = w.root.sub(name);
        std::fs::create_dir_all(&folder.0).unwrap();
        let worker = w
            .lanework(&format!("worker --temporal {} --name {name} --lanes {lanes}", self.address));
        worker.cwd(&folder.0).env("WORKER", name).env("LANEWORK_HOME", folder.path("state"))
    }

    fn command(w: &World, arguments: &str) -> Invocation {
        w.program(Temporal::program().expect("temporal is not installed")).words(arguments)
    }
}
