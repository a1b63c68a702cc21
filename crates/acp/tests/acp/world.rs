//! A scratch home and workspace, with nothing of the machine's own environment.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use lanework_agents::{Call, Continue, Ending, Harness, Host, Reply, Report, TRANSCRIPT_FILE};
use lanework_models::{Model, Price, Tier};
use lanework_process::Supervisor;
use lanework_types::{Activity, FailureKind, Spend};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::stub;

pub const KEY: &str = "dummy-key-0123456789";

pub struct World {
    pub host: Host,
    pub command: String,
    calls: Cell<u32>,
    _root: TempDir,
}

pub struct Played {
    pub reply: Reply,
    pub reports: Vec<Report>,
    pub transcript: String,
    /// What a crash at the moment of the cancel would have left.
    pub recovered: Option<Spend>,
}

impl World {
    pub fn new() -> World {
        let root = TempDir::new().unwrap();
        let cwd = root.path().canonicalize().unwrap();
        for folder in ["home/.gemini", "work"] {
            fs::create_dir_all(cwd.join(folder)).unwrap();
        }
        let env = [
            ("PATH".into(), "/usr/bin:/bin".into()),
            ("HOME".into(), cwd.join("home").into()),
            ("GEMINI_API_KEY".into(), KEY.into()),
        ];
        let (supervisor, catalog) = (Supervisor::new(&cwd.to_string_lossy()), Arc::default());
        World {
            host: Host { supervisor, catalog, env: env.into(), overlay: Vec::new(), cwd },
            command: format!("'{}' {}", env::current_exe().unwrap().display(), stub::FLAG),
            calls: Cell::new(0),
            _root: root,
        }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.host.cwd.join(relative)
    }

    /// Gives the stub its script, over one that opens a session and says `done`.
    pub fn script(&self, moves: Value) {
        let mut script = json!({
            "initialize": stub::able(json!({})),
            "session/new": [{ "result": { "sessionId": "s1" } }],
            "session/prompt": [stub::say("done"), stub::stop("end_turn")],
            "session/cancel": [stub::stop("cancelled")],
        });
        script.as_object_mut().unwrap().extend(moves.as_object().unwrap().clone());
        fs::write(self.path("script"), script.to_string()).unwrap();
    }

    pub fn on_prompt(&self, moves: Value) {
        self.script(json!({ "session/prompt": moves }));
    }

    pub fn json_lines(&self, file: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.path(file)).unwrap();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The parameters of each `method` that the stub last heard.
    pub fn heard(&self, method: &str) -> Vec<Value> {
        let calls = self.json_lines("heard").into_iter().filter(|m| m["method"] == method);
        calls.map(|mut call| call["params"].take()).collect()
    }

    pub fn heard_prompt(&self) -> String {
        self.heard("session/prompt")[0]["prompt"][0]["text"].as_str().unwrap().into()
    }

    /// Its model costs $1.25 in and $10 out per million tokens, and $2.50 in past 200,000.
    pub fn call(&self, prompt: &str) -> Call {
        let number = self.calls.replace(self.calls.get() + 1);
        let rates = |input| Price { input, output: 10.0, ..Price::default() };
        let tiers = vec![Tier { above: 200_000, price: rates(2.5) }];
        let price = Some(Price { tiers, ..rates(1.25) });
        Call {
            model: Model { price, ..self.host.catalog.resolve("google/gemini-2.5-pro").unwrap() },
            prompt: prompt.into(),
            dir: self.path(&format!("calls/{number}")),
            workspace: self.path("work"),
            idle_timeout: Duration::from_secs(200),
            conversation: Continue::Fresh,
            step: "build".into(),
            role: "builder".into(),
            number: 1,
            env: Default::default(),
            mcp: Default::default(),
            effort: None,
            system_prompt: None,
            result_schema: None,
            sandbox: None,
            usd_left: None,
            inherit_env: false,
            idle_pauses_in_tools: false,
            auto_compact: false,
            read_only: false,
            own_sandbox: false,
            linked_data: None,
        }
    }

    pub fn harness(&self) -> Arc<dyn Harness> {
        lanework_acp::harness(&self.command, self.host.clone()).unwrap()
    }

    pub async fn ask(&self, prompt: &str) -> Played {
        self.run(self.call(prompt)).await
    }

    pub async fn go_on(&self, conversation: Continue, prompt: &str) -> Played {
        self.run(Call { conversation, ..self.call(prompt) }).await
    }

    pub async fn run(&self, call: Call) -> Played {
        self.cancel_at(call, |_| false).await
    }

    pub async fn cancel_at(&self, call: Call, is_cue: impl Fn(&Report) -> bool) -> Played {
        let (harness, cancel) = (self.harness(), CancellationToken::new());
        let (sender, mut receiver) = mpsc::channel(1);
        let (mut reports, mut recovered) = (Vec::new(), None);
        let listener = async {
            while let Some(report) = receiver.recv().await {
                if is_cue(&report) && !cancel.is_cancelled() {
                    recovered = harness.recover_spend(&call.dir, &call.model);
                    cancel.cancel();
                }
                reports.push(report);
            }
        };
        let reply = tokio::join!(harness.run(call.clone(), sender, cancel.clone()), listener).0;
        let transcript = fs::read_to_string(call.dir.join(TRANSCRIPT_FILE)).unwrap_or_default();
        Played { reply, reports, transcript, recovered }
    }
}

impl Played {
    #[track_caller]
    pub fn text(&self) -> &str {
        assert_eq!(self.reply.ending, Ending::Success, "{}", self.transcript);
        &self.reply.text
    }

    #[track_caller]
    pub fn failure(&self) -> (FailureKind, bool) {
        match &self.reply.ending {
            Ending::Failed(failure) => (failure.kind, failure.retriable),
            other => panic!("ended as {other:?}: {}", self.transcript),
        }
    }

    pub fn activities(&self) -> Vec<Value> {
        let activity = |report: &Report| match report {
            Report::Activity(activity) => Some(json!(activity)),
            _ => None,
        };
        self.reports.iter().filter_map(activity).collect()
    }

    pub fn has_notice(&self, part: &str) -> bool {
        self.reports.iter().any(
            |report| matches!(report, Report::Activity(Activity::Notice { text }) if text.contains(part)),
        )
    }

    pub fn fork(&self) -> Continue {
        Continue::Fork(self.reply.conversation.clone().unwrap())
    }

    pub fn resume(&self) -> Continue {
        Continue::Resume(self.reply.conversation.clone().unwrap())
    }
}

pub fn is_tool_use(report: &Report) -> bool {
    matches!(report, Report::Activity(Activity::ToolUse { .. }))
}
