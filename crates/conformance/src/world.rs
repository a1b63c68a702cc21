//! A scratch home and workspace, with nothing of the machine's own environment.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use lanework_agents::{
    Asks, Call, Choice, Continue, Ending, Harness, Host, Need, NotReady, Readiness, Reply, Report,
    TRANSCRIPT_FILE, harness,
};
use lanework_process::Supervisor;
use lanework_types::{Activity, Failure, FailureKind, Spend};
use tempfile::TempDir;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// $1 in, $5 out, $0.10 cache read and $1.25 cache write, per million.
pub const HAIKU: &str = "anthropic/claude-haiku-4-5";
pub const DUMMY_KEY: &str = "dummy-key-0123456789";

type Make = fn(&Choice, Host) -> Result<Arc<dyn Harness>, NotReady>;

pub struct World {
    pub host: Host,
    pub choice: Choice,
    pub model: &'static str,
    /// Makes the harness for `choice`.
    pub make: Make,
    /// How many reports may wait to be heard before the harness is held up.
    pub report_capacity: usize,
    calls: Cell<u32>,
    _root: TempDir,
}

pub struct Played {
    pub reply: Reply,
    pub reports: Vec<Report>,
    pub transcript: String,
    /// What would have been recovered had the runtime died at the very end.
    pub recovered: Option<Spend>,
}

impl World {
    pub(crate) fn new() -> World {
        let root = TempDir::new().unwrap();
        let cwd = root.path().canonicalize().unwrap();
        let mut env = BTreeMap::from([("PATH".into(), OsString::from("/usr/bin:/bin"))]);
        for (name, folder) in [("HOME", "home"), ("TMPDIR", "tmp"), ("PWD", "work")] {
            fs::create_dir(cwd.join(folder)).unwrap();
            env.insert(name.into(), cwd.join(folder).into());
        }
        let supervisor = Supervisor::new(&cwd.to_string_lossy());
        let host = Host { supervisor, catalog: Arc::default(), env, overlay: Vec::new(), cwd };
        World {
            host,
            choice: Choice::Claude,
            model: HAIKU,
            make: harness,
            report_capacity: 4,
            calls: Cell::new(0),
            _root: root,
        }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.host.cwd.join(relative)
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.host.env.insert(name.into(), value.into());
    }

    /// Another process makes the file: one that we had open while another test forked could not be run.
    pub fn script(&self, name: &str, body: &str) {
        self.write("source", format!("#!/bin/sh\n{body}\n"));
        let mut install = Command::new("install");
        assert!(install.args([self.path("source"), self.path(name)]).status().unwrap().success());
    }

    pub fn call(&self, prompt: &str) -> Call {
        self.calls.set(self.calls.get() + 1);
        Call {
            step: "review#2".into(),
            role: "reviewer".into(),
            number: 1,
            model: self.host.catalog.resolve(self.model).unwrap(),
            effort: None,
            prompt: prompt.into(),
            system_prompt: None,
            conversation: Continue::Fresh,
            workspace: self.path("work"),
            dir: self.path(&format!("calls/{}", self.calls.get())),
            env: BTreeMap::new(),
            inherit_env: false,
            idle_timeout: Duration::from_secs(120),
            idle_pauses_in_tools: false,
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

    pub fn harness(&self) -> Result<Arc<dyn Harness>, NotReady> {
        (self.make)(&self.choice, self.host.clone())
    }

    pub async fn preflight(&self, call: &Call) -> Result<Readiness, NotReady> {
        self.preflight_asking(call, Asks::default()).await
    }

    pub async fn preflight_asking(&self, call: &Call, asks: Asks) -> Result<Readiness, NotReady> {
        let need =
            Need { step: &call.step, role: &call.role, model: &call.model, env: &call.env, asks };
        self.harness()?.preflight(&[need]).await
    }

    pub async fn ask(&self, prompt: &str) -> Played {
        self.run(self.call(prompt)).await
    }

    pub async fn run(&self, call: Call) -> Played {
        self.run_until(call, |_| false).await
    }

    /// Runs `call`, and cancels it at the first report that `is_enough`.
    pub async fn run_until(&self, call: Call, is_enough: impl FnMut(&Report) -> bool) -> Played {
        self.play(call, is_enough, &CancellationToken::new()).await
    }

    /// Runs `call`, and cancels it once the agent has made `file`.
    pub async fn run_until_exists(&self, call: Call, file: &str) -> Played {
        let cancel = CancellationToken::new();
        let watch = async {
            self.appears(file).await;
            cancel.cancel();
            std::future::pending().await
        };
        tokio::select! {
            played = self.play(call, |_| false, &cancel) => played,
            never = watch => never,
        }
    }

    pub async fn appears(&self, file: &str) {
        while !self.path(file).exists() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    async fn play(
        &self,
        call: Call,
        mut is_enough: impl FnMut(&Report) -> bool,
        cancel: &CancellationToken,
    ) -> Played {
        let (harness, dir, model) = (self.harness().unwrap(), call.dir.clone(), call.model.clone());
        let (sender, mut receiver) = mpsc::channel(self.report_capacity);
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
        let transcript = fs::read_to_string(dir.join(TRANSCRIPT_FILE)).unwrap_or_default();
        Played { reply, reports, transcript, recovered: harness.recover_spend(&dir, &model) }
    }

    /// Asserts that the process whose id is in this workspace file has ended.
    pub fn assert_gone(&self, pid_file: &str) {
        let pid = self.read(&format!("work/{pid_file}")).trim().parse().unwrap();
        let pid = rustix::process::Pid::from_raw(pid).unwrap();
        assert!(rustix::process::test_kill_process(pid).is_err(), "{pid:?} is still running");
    }
}

impl Played {
    #[track_caller]
    pub fn text(&self) -> &str {
        assert_eq!(self.reply.ending, Ending::Success, "{}", self.transcript);
        &self.reply.text
    }

    #[track_caller]
    pub fn failed(&self) -> &Failure {
        match &self.reply.ending {
            Ending::Failed(failure) => failure,
            other => panic!("ended as {other:?}: {}", self.transcript),
        }
    }

    /// Asserts the kind of failure, and returns its message.
    #[track_caller]
    pub fn failure(&self, kind: FailureKind, retriable: bool) -> &str {
        let failure = self.failed();
        assert_eq!((failure.kind, failure.retriable), (kind, retriable), "{failure}");
        &failure.message
    }

    pub fn dollars(&self) -> f64 {
        self.reply.spend.usd.dollars()
    }

    pub fn activities(&self) -> impl Iterator<Item = &Activity> {
        self.reports.iter().filter_map(|report| match report {
            Report::Activity(activity) => Some(activity),
            _ => None,
        })
    }

    pub fn notices(&self) -> usize {
        self.activities().filter(|activity| matches!(activity, Activity::Notice { .. })).count()
    }

    pub fn has_notice(&self, part: &str) -> bool {
        self.activities().any(|it| matches!(it, Activity::Notice { text } if text.contains(part)))
    }

    /// Each tool's name, its output, and whether it failed.
    pub fn tool_results(&self) -> Vec<(&str, &str, bool)> {
        let results = self.activities().filter_map(|activity| match activity {
            Activity::ToolResult { name, output, is_error, .. } => {
                Some((name.as_str(), output.as_str(), *is_error))
            }
            _ => None,
        });
        results.collect()
    }

    pub fn fork(&self) -> Continue {
        Continue::Fork(self.reply.conversation.clone().unwrap())
    }

    pub fn resume(&self) -> Continue {
        Continue::Resume(self.reply.conversation.clone().unwrap())
    }

    #[track_caller]
    pub fn assert_key_was_redacted(&self) {
        let all = format!("{:?} {:?} {}", self.reply, self.reports, self.transcript);
        assert!(all.contains("[redacted]") && !all.contains(&DUMMY_KEY[..12]), "{all}");
    }
}

pub fn is_spend(report: &Report) -> bool {
    matches!(report, Report::Spent(_))
}

/// Starts a process that ignores SIGTERM, leaves its group where the system can, and writes `stray`.
pub const STRAY: &str = r#"$(command -v setsid) sh -c 'trap "" TERM; echo $$ > stray; exec sleep 300' &
until [ -s stray ]; do sleep 0.01; done"#;
