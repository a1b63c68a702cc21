//! A scratch workspace and a scripted model, with nothing of the machine's own environment.

use std::cell::Cell;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use lanework_agents::{Call, Continue, Ending, Host, Reply, Report};
use lanework_models::{Model, Price};
use lanework_process::{Supervisor, find_program};
use lanework_types::{Activity, Failure};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub const KEY: &str = "dummy-key-0123456789";

/// A wire format, by the scripted model's name for it, and a model that is reached through it.
#[derive(Clone, Copy)]
pub struct Wire {
    pub name: &'static str,
    pub model: &'static str,
}

pub const ANTHROPIC: Wire = Wire { name: "anthropic", model: "anthropic/claude-haiku-4-5" };
pub const RESPONSES: Wire = Wire { name: "responses", model: "openai/gpt-5.5" };
pub const GEMINI: Wire = Wire { name: "gemini", model: "google/gemini-2.5-pro" };
pub const CHAT: Wire = Wire { name: "chat", model: "pi/my-box/qwen-max" };
pub const ALL: [Wire; 4] = [ANTHROPIC, RESPONSES, GEMINI, CHAT];

pub struct World {
    pub host: Host,
    pub wire: Wire,
    server: Option<Child>,
    calls: Cell<u32>,
    _root: TempDir,
}

pub struct Played {
    pub reply: Reply,
    pub reports: Vec<Report>,
}

pub fn python() -> Option<PathBuf> {
    find_program("python3".as_ref(), None)
}

impl World {
    pub fn new(wire: Wire) -> World {
        let root = TempDir::new().unwrap();
        let cwd = root.path().canonicalize().unwrap();
        fs::create_dir(cwd.join("work")).unwrap();
        let supervisor = Supervisor::new(&cwd.to_string_lossy());
        let env = [("PATH".into(), "/usr/bin:/bin".into())].into();
        let host = Host { supervisor, catalog: Arc::default(), env, overlay: Vec::new(), cwd };
        World { host, wire, server: None, calls: Cell::new(0), _root: root }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.host.cwd.join(relative)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.host.env.insert(name.into(), value.into());
    }

    /// Answers every prompt with `turns`.
    pub fn script(&mut self, turns: Value) {
        self.serve(json!([{ "turns": turns }]));
    }

    pub fn serve(&mut self, rules: Value) {
        fs::write(self.path("script.json"), json!({ "rules": rules }).to_string()).unwrap();
        let mut command = Command::new(python().unwrap());
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/scripted-model"));
        command.args(["script.json", "--log", "log", "--dump", "bodies"]).env_clear();
        let started = command.current_dir(&self.host.cwd).stdout(Stdio::piped()).spawn();
        let stdout = self.server.insert(started.unwrap()).stdout.take().unwrap();
        let port = BufReader::new(stdout).lines().next().unwrap().unwrap();
        for (prefix, path) in
            [("ANTHROPIC", ""), ("OPENAI", "/v1"), ("GOOGLE_GEMINI", ""), ("MY_BOX", "/v1")]
        {
            self.set(&format!("{prefix}_BASE_URL"), &format!("http://127.0.0.1:{port}{path}"));
        }
        for prefix in ["ANTHROPIC", "OPENAI", "GEMINI"] {
            self.set(&format!("{prefix}_API_KEY"), KEY);
        }
    }

    /// The scripted model's log.
    pub fn requests(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.path("log")).unwrap_or_default();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn last_body(&self) -> Value {
        let files = fs::read_dir(self.path("bodies")).unwrap().map(|file| file.unwrap().path());
        serde_json::from_slice(&fs::read(files.max().unwrap()).unwrap()).unwrap()
    }

    /// $1 in, $10 out, $0.10 cache read and $2 cache write, per million.
    pub fn model(&self, wire: Wire) -> Model {
        let price = Price {
            input: 1.0,
            output: 10.0,
            cache_read: 0.1,
            cache_write: 2.0,
            tiers: Vec::new(),
        };
        Model { price: Some(price), ..self.host.catalog.resolve(wire.model).unwrap() }
    }

    pub fn call(&self, prompt: &str) -> Call {
        self.calls.set(self.calls.get() + 1);
        Call {
            step: "build".into(),
            role: "worker".into(),
            number: 1,
            model: self.model(self.wire),
            effort: None,
            prompt: prompt.into(),
            system_prompt: None,
            conversation: Continue::Fresh,
            workspace: self.path("work"),
            dir: self.path(&format!("calls/{}", self.calls.get())),
            env: Default::default(),
            inherit_env: true,
            idle_timeout: Duration::from_secs(100),
            idle_pauses_in_tools: true,
            auto_compact: false,
            read_only: false,
            result_schema: None,
            mcp: Default::default(),
            sandbox: None,
            own_sandbox: false,
            linked_data: None,
            usd_left: None,
        }
    }

    pub async fn run(&self, call: Call) -> Played {
        self.run_until(call, |_| false).await
    }

    /// Runs `call`, and cancels it at the first report that `is_enough`.
    pub async fn run_until(&self, call: Call, is_enough: impl Fn(&Report) -> bool) -> Played {
        let harness = lanework_api::harness(self.host.clone());
        let (dir, model) = (call.dir.clone(), call.model.clone());
        let (sender, mut receiver) = mpsc::channel(4);
        let cancel = CancellationToken::new();
        let mut reports = Vec::new();
        let listen = async {
            while let Some(report) = receiver.recv().await {
                if is_enough(&report) {
                    cancel.cancel();
                }
                reports.push(report);
            }
        };
        let (reply, ()) = tokio::join!(harness.run(call, sender, cancel.clone()), listen);
        assert_eq!(harness.recover_spend(&dir, &model).unwrap_or_default(), reply.spend);
        Played { reply, reports }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if let Some(server) = &mut self.server {
            let _ = server.kill();
            let _ = server.wait();
        }
    }
}

impl Played {
    #[track_caller]
    pub fn text(&self) -> &str {
        assert_eq!(self.reply.ending, Ending::Success);
        &self.reply.text
    }

    #[track_caller]
    pub fn failure(&self) -> &Failure {
        match &self.reply.ending {
            Ending::Failed(failure) => failure,
            other => panic!("ended as {other:?}"),
        }
    }

    /// Each tool's name, its output, and whether it failed.
    pub fn tool_results(&self) -> Vec<(&str, &str, bool)> {
        let results = self.reports.iter().filter_map(|report| match report {
            Report::Activity(Activity::ToolResult { name, output, is_error, .. }) => {
                Some((name.as_str(), output.as_str(), *is_error))
            }
            _ => None,
        });
        results.collect()
    }
}
