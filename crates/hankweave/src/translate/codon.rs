//! An attempt, from its start to its agent's last word.

use std::collections::BTreeMap;

use lanework_engine::{
    ActionOutcome, CallEnding, Checkpoint, CheckpointKind, Limits, Moment, Node, Turn,
};
use lanework_runtime::file_name_for;
use lanework_types::{Spend, Usd};
use lanework_workflow::AgentStep;
use serde_json::Value;

use super::{AgentLog, Pass, layout};
use crate::history::{OpenRecord, Status};
use crate::marks::{Mark, type_name};
use crate::shapes::{self, LoopContext, Object, Time, object};

/// The open attempt.
pub(super) struct Codon {
    pub record: OpenRecord,
    /// The runtime id.
    pub id: String,
    pub started: Moment,
    pub rig_ms: u64,
    pub rig_failed: bool,
    pub prompt_metadata: Option<Value>,
    /// Of its latest call.
    pub log: Option<AgentLog>,
    /// Its latest call ran to its own end.
    pub answered: bool,
    /// The watched files that it has shown, and when.
    pub files: BTreeMap<String, Time>,
    pub recent_file: Option<Object>,
    pub sentinel_cost: Usd,
}

impl<'a> Pass<'a> {
    /// `None` outside a session, where no attempt starts.
    pub(super) fn start_codon(&mut self, node: &Node) -> Option<Codon> {
        let limits = self.state.left(node);
        if limits != Limits::default() {
            self.view.limits.entry(node.id).or_insert(limits);
        }
        self.view.sentinels.clear();
        let context = LoopContext::of(self.state, node);
        let runs = &mut self.view.history.runs;
        runs.last_mut()?.codon_status = Some(Status::Preparing);
        let record = OpenRecord {
            node: node.id,
            run: runs.len() - 1,
            status: Status::Preparing,
            spend: Spend::default(),
            messages: 0,
            fields: object! { "codonId": node.label, "startTime": self.now, "loopContext": context },
        };
        let codon = Codon {
            record,
            id: node.label.clone(),
            started: self.state.now(),
            rig_ms: 0,
            rig_failed: false,
            prompt_metadata: None,
            log: None,
            answered: false,
            files: BTreeMap::new(),
            recent_file: None,
            sentinel_cost: Usd::ZERO,
        };
        self.codon_transition(&codon, "CodonStarted", object! { "loopContext": context });
        Some(codon)
    }

    pub(super) fn end_rig(&mut self, codon: &mut Codon, outcome: &ActionOutcome, since: Moment) {
        codon.rig_ms = self.since_ms(since);
        if matches!(outcome, ActionOutcome::Failed(_)) && !codon.rig_failed {
            codon.rig_failed = true;
            let data = object! { "codonId": codon.id, "failureType": "other", "ignored": false };
            self.emit("rig.setup.failed", data);
        }
    }

    pub(super) fn checkpoint(
        &mut self,
        codon: &mut Codon,
        kind: CheckpointKind,
        saved: &Checkpoint,
    ) {
        if kind == CheckpointKind::Start {
            return;
        }
        let (sha, history) = (&saved.commit, &mut self.view.history);
        if kind != CheckpointKind::Exit {
            let step = self.state.step(self.state.node(codon.record.node));
            history.marks.push(Mark {
                node: codon.record.node,
                run: history.runs.len() - 1,
                codon_id: codon.id.clone(),
                codon_name: step.map_or(&codon.id, |step| &step.name).clone(),
                kind,
                checkpoint: saved.clone(),
                status: Status::Running,
                at: self.now,
                stands: true,
            });
        }
        let branch = history.current().map(|run| &run.git_branch);
        let data = object! { "checkpointType": type_name(kind), "sha": sha, "branch": branch };
        self.codon_transition(codon, "CheckpointCreated", data);
        if kind != CheckpointKind::RigSetup {
            return;
        }
        let rig = self.agent(codon).and_then(|agent| agent.rig.as_ref());
        let count = rig.map_or(0, Vec::len);
        let data = object! {
            "codonId": codon.id,
            "rigType": if count == 1 { "command" } else { "commands" },
            "commandCount": count,
            "durationMs": codon.rig_ms,
            "createdCheckpoint": true,
        };
        self.emit("rig.setup.completed", data);
        let gained = object! { "rigSetupCheckpoint": sha };
        self.advance(codon, Status::Starting, gained, object! { "checkpointSha": sha });
    }

    pub(super) fn start_call(&mut self, codon: &mut Codon, turn: &Turn) {
        if codon.record.status == Status::CompletingSentinels {
            self.advance(codon, Status::Running, Object::new(), Object::new());
        }
        let log = self.next_log(codon);
        let path = codon.log.insert(log).path.clone();
        let previous = match turn {
            Turn::Extend(_) => return self.extend(codon),
            Turn::Continue(earlier) => Some(&earlier.id),
            _ => None,
        };
        if codon.record.status == Status::Preparing {
            self.advance(codon, Status::Starting, Object::new(), Object::new());
        }
        let gained =
            object! { "claudeLogPath": path, "previousSessionId": previous, "extensionCount": 0 };
        self.advance(codon, Status::Initializing, gained, Object::new());
    }

    /// A codon's first call in a run has Hankweave's name. Retries and extensions are numbered.
    fn next_log(&mut self, codon: &Codon) -> AgentLog {
        let OpenRecord { node, run, .. } = codon.record;
        let earlier = self.view.calls.filter(|calls| (calls.0, calls.1) == (node, run));
        let number = earlier.map_or(1, |(.., count)| count + 1);
        self.view.calls = Some((node, run, number));
        let folder = &self.view.history.runs[run].run_folder;
        let name = file_name_for(&codon.id.replace('#', "-"));
        let path = match number {
            1 => format!("{folder}/{name}-claude.log"),
            _ => format!("{folder}/{name}-claude.{number}.log"),
        };
        AgentLog { path, transcript: layout().transcript(self.node(codon)) }
    }

    fn extend(&mut self, codon: &mut Codon) {
        let node = self.node(codon);
        let number = node.work.attempt.as_ref().map(|attempt| attempt.extensions);
        let count = object! { "extensionCount": number };
        codon.record.fields.extend(count.clone());
        self.codon_transition(codon, "ExtensionCountUpdated", count);
        let exhaust = self.agent(codon).and_then(|agent| agent.exhaust.as_ref());
        let data = object! {
            "codonId": codon.id,
            "codonName": self.state.step(node).map(|step| &step.name),
            "extensionNumber": number,
            "exhaustWithPrompt": exhaust.map(|exhaust| &exhaust.prompt),
            "cumulativeTokens": shapes::tokens(codon.record.spend.tokens),
            "cumulativeCost": codon.record.spend.usd,
        };
        self.emit("codon.extended", data);
    }

    /// Says that the agent has started, at the first sign of it. A harness may keep no conversation.
    pub(super) fn announce(&mut self, codon: &mut Codon, pid: Option<u32>) {
        if codon.record.status != Status::Initializing {
            return;
        }
        let (node, step) = (self.node(codon), self.state.step(self.node(codon)));
        let conversation = node.work.attempt.as_ref().and_then(|now| now.conversation.as_ref());
        let session = conversation.map_or_else(
            || format!("{}-{}-{}", self.state.session().id, node.id, node.work.attempts),
            |conversation| conversation.id.clone(),
        );
        let gained = object! { "claudeSessionId": session, "claudePid": pid };
        self.advance(codon, Status::Running, gained, Object::new());
        let data = object! {
            "codonId": codon.id,
            "codonName": step.map(|step| &step.name),
            "codonDescription": step.and_then(|step| step.description.as_ref()),
            "sessionId": session,
            "previousSessionId": codon.record.fields.get("previousSessionId"),
            "startTime": Time::of(codon.started),
            "promptMetadata": codon.prompt_metadata.take(),
        };
        self.emit("codon.started", data);
        if !codon.files.is_empty() {
            self.show_tree(codon);
        }
    }

    pub(super) fn spent(&mut self, codon: &mut Codon) {
        if let Some(data) = self.charge(codon) {
            self.codon_transition(codon, "CostsIncremented", data);
        }
    }

    pub(super) fn end_call(&mut self, codon: &mut Codon, outcome: &ActionOutcome) {
        self.output.logs.extend(codon.log.clone());
        codon.answered = false;
        if let ActionOutcome::Called(call) = outcome {
            codon.answered = call.ending != CallEnding::Cancelled;
            if call.ending == CallEnding::Success || call.conversation.is_some() {
                self.announce(codon, None);
            }
        }
        if self.charge(codon).is_some() {
            let Spend { usd, tokens, .. } = codon.record.spend;
            let data = object! { "cost": usd, "tokens": shapes::tokens(tokens) };
            self.codon_transition(codon, "CostsUpdated", data);
        }
    }

    /// Brings the record's spend up to date, and reports and returns the difference, if any.
    fn charge(&mut self, codon: &mut Codon) -> Option<Object> {
        let work = &self.node(codon).work;
        let in_flight = work.flight.as_ref().map(|flight| flight.spend).unwrap_or_default();
        let after = work.attempt.as_ref()?.spend + in_flight;
        let before = std::mem::replace(&mut codon.record.spend, after);
        if (before.usd, before.tokens) == (after.usd, after.tokens) {
            return None;
        }
        let run = &mut self.view.history.runs[codon.record.run];
        run.cost = run.cost - before.usd + after.usd;
        self.announce(codon, None);
        // A harness's own figure may be below the running one, and the increments must add up.
        let cost = (after.usd - before.usd).dollars() - (before.usd - after.usd).dollars();
        let tokens = shapes::tokens_gained(before.tokens, after.tokens);
        let model = self.agent(codon).map(|agent| &agent.model.id);
        let mut usage = object! { "codonId": codon.id, "totalCost": cost, "modelId": model };
        usage.extend(tokens.clone());
        usage.extend(object! { "costUnknown": after.unknown.then_some(true) });
        self.emit("token.usage", usage);
        Some(object! { "costDelta": cost, "tokensDelta": tokens })
    }

    /// Moves to `to`. The record keeps what it has `gained`; `notes` go in the transition alone.
    pub(super) fn advance(&mut self, codon: &mut Codon, to: Status, gained: Object, notes: Object) {
        let from = std::mem::replace(&mut codon.record.status, to);
        self.view.history.runs[codon.record.run].codon_status = Some(to);
        let metadata: Object = gained.clone().into_iter().chain(notes).collect();
        codon.record.fields.extend(gained);
        let metadata = (!metadata.is_empty()).then_some(metadata);
        let data = object! { "from": from, "to": to, "metadata": metadata };
        self.codon_transition(codon, "CodonTransitioned", data);
    }

    pub(super) fn codon_transition(&mut self, codon: &Codon, kind: &str, more: Object) {
        let run = &self.view.history.runs[codon.record.run];
        let mut data = object! { "runId": run.run_id, "codonId": codon.id };
        data.extend(more);
        self.transition(kind, data);
    }

    fn node(&self, codon: &Codon) -> &'a Node {
        self.state.node(codon.record.node)
    }

    fn agent(&self, codon: &Codon) -> Option<&'a AgentStep> {
        self.state.step(self.node(codon))?.agent()
    }
}
