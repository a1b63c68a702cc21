//! Journal records in, Hankweave's events out. The result depends on the records alone.
//!
//! A hank does one thing at a time, so there is at most one open attempt and one action in flight.

mod activity;
mod codon;
mod ending;
mod loops;
mod rollback;
mod sentinel_states;
mod sentinels;
mod session;

use std::collections::BTreeMap;
use std::path::PathBuf;

use lanework_engine::{
    self as engine, Action, ActionOutcome, Limits, Moment, Node, NodeId, NodeKind, SentinelAction,
    State, Unmoved,
};
use lanework_runtime::{Entry, Record, RunDir};
use serde::Serialize;
use serde_json::json;

use self::codon::Codon;
use self::rollback::Going;
use self::sentinel_states::SentinelState;
pub use self::sentinels::for_sentinels;
use crate::event::{Event, EventId};
use crate::history::{Archived, History};
use crate::idle::Lull;
use crate::shapes::{LoopContext, Object, Time, object, raw};

#[derive(Default)]
pub(crate) struct Translator {
    history: History,
    codon: Option<Codon>,
    action: Option<(Action, Moment)>,
    /// An iteration that has ended, while it is not yet known to be the last or not.
    round: Option<NodeId>,
    /// What each codon could spend as it started, if anything limited it.
    limits: BTreeMap<NodeId, Limits>,
    /// The `source` of the next run, once a codon has completed.
    last_success: Option<Object>,
    /// The codon that last called its agent, the run of that call, and its calls in that run.
    calls: Option<(NodeId, usize, u32)>,
    /// When the last session was last known to be alive.
    last_alive: Moment,
    sentinels: Vec<SentinelState>,
    going: Option<Going>,
    /// A rollback opened the latest run, and no session has worked in it.
    awaits_session: bool,
    lull: Lull,
}

/// What records have come to.
#[derive(Default)]
pub(crate) struct Output {
    pub events: Vec<Event>,
    pub logs: Vec<AgentLog>,
}

/// Where Hankweave would keep the output of a call, and where it is, if the agent left any.
#[derive(Clone)]
pub(crate) struct AgentLog {
    pub path: String,
    pub transcript: PathBuf,
}

impl Translator {
    /// Adds to `output` what `record` comes to. `state` is the state just after it.
    pub fn translate(&mut self, record: &Record, state: &State, output: &mut Output) {
        let next_id = EventId { seq: record.seq, index: 0 };
        let mut pass = Pass { view: self, state, now: Time::of(record.at), next_id, output };
        match &record.entry {
            Entry::Event(event) => pass.fact(event),
            Entry::Activity { node, activity } => pass.activity(state.node(*node), activity),
            _ => {}
        }
        // The next session journals these before it announces itself.
        let is_takeover = matches!(
            record.entry,
            Entry::Launch(_)
                | Entry::Event(
                    engine::Event::WorkflowLoaded(_)
                        | engine::Event::Spent { .. }
                        | engine::Event::Sentinel { fact: engine::SentinelFact::Paid(_), .. }
                        | engine::Event::ActionEnded { outcome: ActionOutcome::Lost, .. }
                )
        );
        if !is_takeover {
            self.last_alive = record.at;
        }
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn lull(&self) -> Lull {
        self.lull
    }

    pub fn state_file(&self) -> impl Serialize {
        self.history.state_file(self.codon.as_ref().map(|codon| &codon.record))
    }
}

/// The run's layout, with paths relative to its folder.
fn layout() -> RunDir {
    RunDir::at(PathBuf::new())
}

/// The translation of one record.
struct Pass<'a> {
    view: &'a mut Translator,
    state: &'a State,
    now: Time,
    next_id: EventId,
    output: &'a mut Output,
}

impl Pass<'_> {
    fn fact(&mut self, event: &engine::Event) {
        use engine::Event as Fact;
        let state = self.state;
        match event {
            Fact::WorkflowLoaded(workflow) => self.view.history.plan.load(workflow),
            Fact::SessionStarted(session) => self.start_run(session),
            Fact::SessionEnded(ending) => self.end_run(ending),
            Fact::Idled => self.emit("server.idle", self.view.lull.announced(state)),
            Fact::RolledBack(rewind) => self.start_rollback(rewind),
            Fact::FilesPutBack { beside, .. } => self.finish_rollback(beside),
            Fact::Forked { from, .. } => self.info(format!("Forked from {from}")),
            Fact::RoundStarted { parent, .. } => self.start_iteration(state.node(*parent)),
            Fact::LoopStopped { node, .. } => self.plan_loop(state.node(*node)),
            Fact::Ended { node, .. } => self.ended(state.node(*node)),
            Fact::AttemptStarted { node, .. } => {
                self.view.codon = self.start_codon(state.node(*node));
            }
            Fact::AttemptEnded { node, retry_in_ms } => {
                self.end_attempt(state.node(*node), *retry_in_ms);
            }
            Fact::ActionStarted { node, action } => {
                self.view.action = Some((action.clone(), state.now()));
                self.with_codon(*node, |pass, codon| match action {
                    Action::Call(turn) => pass.start_call(codon, turn),
                    Action::Sentinels(SentinelAction::Drain) => pass.start_drain(codon),
                    _ => {}
                });
            }
            Fact::ConversationOpened { node, pid, .. } => self.with_codon(*node, |pass, codon| {
                pass.announce(codon, *pid);
                pass.output.logs.extend(codon.log.clone());
            }),
            Fact::Spent { node, .. } => self.with_codon(*node, Pass::spent),
            Fact::Sentinel { node, fact, .. } => self.sentinel_fact(state.node(*node), fact),
            Fact::ActionEnded { node, outcome } => self.end_action(state.node(*node), outcome),
            _ => {}
        }
    }

    fn ended(&mut self, node: &Node) {
        let is_loop = !node.children.is_empty()
            || self.state.step(node).is_some_and(|step| step.agent().is_none());
        match node.kind {
            NodeKind::Step(_) if is_loop => self.end_loop(node),
            NodeKind::Step(_) => self.end_step(node),
            NodeKind::Round(_) => self.end_iteration(node),
            _ => {}
        }
    }

    fn end_action(&mut self, node: &Node, outcome: &ActionOutcome) {
        let Some((action, since)) = self.view.action.take() else { return };
        let label = &node.label;
        match (action, outcome) {
            (Action::Call(_), _) => {
                self.with_codon(node.id, |pass, codon| pass.end_call(codon, outcome));
            }
            (Action::Rig, _) => {
                self.with_codon(node.id, |pass, codon| pass.end_rig(codon, outcome, since));
            }
            (Action::Checkpoint(kind), ActionOutcome::Checkpointed(saved)) => {
                self.set_initial_checkpoint(&saved.commit);
                self.with_codon(node.id, |pass, codon| pass.checkpoint(codon, kind, saved));
            }
            (Action::Sentinels(done), _) => self.report_sentinels(node, done),
            (Action::Restore(to), ActionOutcome::Restored { rescued }) => {
                let kept =
                    rescued.as_ref().map(|at| format!("; the undone edits are kept in {at}"));
                let (sha, kept) = (to.commit, kept.unwrap_or_default());
                self.info(format!("Restored the files of {label} to checkpoint {sha}{kept}"));
            }
            (_, ActionOutcome::Delivered { files }) => {
                self.info(format!("Output files copied for {label}: {files}"));
            }
            (_, ActionOutcome::Archived { moved, unmoved }) => self.archived(node, moved, unmoved),
            _ => {}
        }
    }

    fn archived(&mut self, node: &Node, moved: &[String], unmoved: &[Unmoved]) {
        let folder = layout().archive(self.state, node);
        self.view.history.manifest_edits += 1;
        self.view.history.archived.extend(moved.iter().map(|path| {
            let entry = raw(&object! {
                "sourcePath": path,
                "archivePath": folder.join(path).to_string_lossy(),
                "codonId": node.label,
                "loopContext": LoopContext::of(self.state, node),
                "checkpointSha": self.state.head(),
                "timestamp": self.now,
            });
            Archived { node: node.id, path: path.clone(), entry }
        }));
        let failed = (!unmoved.is_empty()).then_some(unmoved);
        self.emit(
            if failed.is_some() { "archive.partial" } else { "archive.completed" },
            object! { "codonId": node.label, "archivedPaths": moved, "failedPaths": failed },
        );
    }

    /// Lends the open attempt to `work`, if it is the attempt of `node`.
    fn with_codon(&mut self, node: NodeId, work: impl FnOnce(&mut Self, &mut Codon)) {
        if let Some(mut codon) = self.take_codon(node) {
            work(self, &mut codon);
            self.view.codon = Some(codon);
        }
    }

    fn take_codon(&mut self, node: NodeId) -> Option<Codon> {
        self.view.codon.take_if(|codon| codon.record.node == node)
    }

    fn since_ms(&self, earlier: Moment) -> u64 {
        self.state.now().clock_ms.saturating_sub(earlier.clock_ms)
    }

    fn emit(&mut self, kind: &'static str, data: impl Serialize) {
        self.push(kind, raw(&data));
    }

    fn push(&mut self, kind: &'static str, data: Box<serde_json::value::RawValue>) {
        self.output.events.push(Event { id: self.next_id, timestamp: self.now, kind, data });
        self.next_id.index += 1;
    }

    fn info(&mut self, message: impl AsRef<str>) {
        self.emit("info", json!({ "message": message.as_ref() }));
    }

    fn error(&mut self, severity: &str, codon: Option<&str>, message: &str, code: Option<&str>) {
        let data = object! {
            "message": message,
            "fatal": severity == "fatal",
            "codon": codon,
            "severity": severity,
            "code": code,
        };
        self.emit("error", data);
    }

    /// Reports a change that has just been made to the history.
    fn transition(&mut self, kind: &str, data: Object) {
        let history = &self.view.history;
        let event = raw(&object! {
            "transitionType": kind,
            "runId": data.get("runId"),
            "codonId": data.get("codonId"),
            "transition": { "type": kind, "data": data },
            "resultingState": {
                "currentRunId": history.current().map(|run| &run.run_id),
                "runCount": history.runs.len(),
                "totalCost": self.state.root().usd(),
                "currentRunCost": history.current().map(|run| run.cost).unwrap_or_default(),
            },
        });
        self.push("state.transition", event);
    }
}
