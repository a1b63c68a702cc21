//! What actions do: the programs' replies, spend and edits, and the disk's faults.

use lanework_engine::*;
use lanework_types::{Conversation, Exit, Failure, FailureKind, Spend, Usd};
use lanework_workflow::{Access, Brief, OnFailure, StepKind};

use super::{World, hash};
use crate::native::disk::{Edit, place};

pub struct Cue<'a> {
    pub label: &'a str,
    /// How many of this step's attempts have failed.
    pub failures: usize,
    pub repairs: u32,
    /// Whether it, or a step around it, ignores failures.
    pub is_optional: bool,
}

#[derive(Clone)]
pub struct Play {
    /// The dollars of each usage report. A command takes as long, and spends nothing.
    pub reports: Vec<f64>,
    pub pace_ms: u64,
    pub fails: bool,
    pub misanswers: bool,
}

pub(super) struct Running {
    action: Action,
    play: Play,
    edit: Edit,
    pub(super) spent: Spend,
    pub(super) cancelled: bool,
    pub(super) due_ms: u64,
}

impl World {
    pub(super) fn start(&mut self, id: NodeId, action: Action) {
        let (state, node) = (&self.state, self.state.node(id));
        let ignores =
            |outer| state.step(outer).is_some_and(|step| step.on_failure == OnFailure::Ignore);
        let mut play = (self.script)(&Cue {
            label: &node.label,
            failures: self.books.failures(id),
            repairs: node.work.attempt.as_ref().map_or(0, |attempt| attempt.repairs),
            is_optional: state.lineage(node).any(ignores),
        });
        let edit = (id, self.started.len());
        if matches!(action, Action::Call(_) | Action::Command | Action::Write) {
            self.books.work_starts(self, node);
            let step = state.step(node).unwrap();
            let template = match &step.kind {
                StepKind::Agent(agent) if let Brief::Template(prompt) = &agent.prompt => {
                    Some(prompt)
                }
                StepKind::Run(run) => run.stdin.as_ref(),
                StepKind::Write(write) => Some(&write.text),
                _ => None,
            };
            let mut text =
                template.map(|text| state.render(node, text).unwrap()).unwrap_or_default();
            if let Action::Call(Turn::Continue(earlier)) = &action {
                text += &format!(" after {}", earlier.id);
            }
            if !matches!(action, Action::Call(Turn::Repair { .. })) {
                self.seen.insert(node.label.clone(), text);
            }
            self.started.push(node.label.clone());
            self.disk.at(place(state, node)).insert(edit, 1);
            self.disk.unsaved.extend((step.access() == Some(Access::Write)).then_some(edit));
        }
        if !action.runs_programs() {
            (play.reports, play.pace_ms) = (Vec::new(), self.dice.u64(0..3) * play.pace_ms / 100);
        }
        let due_ms = self.clock_ms + play.pace_ms;
        let running =
            Running { action, play, edit, spent: Spend::default(), cancelled: false, due_ms };
        assert!(self.running.insert(id, running).is_none(), "two actions of one step at once");
    }

    pub(super) fn progress(&mut self, id: NodeId) -> Event {
        let (node, running) = (self.state.node(id), self.running.get_mut(&id).unwrap());
        if !running.play.reports.is_empty() && !running.cancelled {
            let usd = Usd::new(running.play.reports.remove(0));
            running.due_ms +=
                if running.play.reports.is_empty() { 0 } else { running.play.pace_ms };
            if running.action == Action::Command {
                return Event::Tick;
            }
            running.spent += Spend::reported(usd);
            *self.billed.entry(id).or_default() += usd;
            return Event::Spent { node: id, total: running.spent };
        }
        let ending = match running.play.fails {
            // A program may reach its own end before the cancellation reaches it.
            _ if running.cancelled && (!running.play.reports.is_empty() || self.dice.bool()) => {
                CallEnding::Cancelled
            }
            true => CallEnding::Failed(Failure::retriable(FailureKind::Agent, "scripted")),
            false => CallEnding::Success,
        };
        let (edit, succeeds) = (running.edit, ending == CallEnding::Success);
        // A reply stands for all that its step was told, so that a wrong value anywhere carries on.
        let told = self.seen.get(&node.label).filter(|told| !told.is_empty());
        let text = match told {
            Some(told) if told.len() < 40 => told.clone(),
            _ => format!("{:x}", hash((&node.label, told))),
        };
        let outcome = match &running.action {
            Action::Call(_) => {
                let is_typed =
                    self.state.step(node).unwrap().agent().unwrap().extras.result.is_some();
                let result = if running.play.misanswers {
                    Err("no result".into())
                } else {
                    Ok(serde_json::json!({ "text": text }))
                };
                ActionOutcome::Called(Box::new(CallEnd {
                    ending,
                    spend: running.spent,
                    conversation: Some(Conversation {
                        harness: "sim".into(),
                        id: node.label.clone(),
                        memo: Default::default(),
                    }),
                    context_exceeded: false,
                    exit: None,
                    text,
                    result: (is_typed && succeeds).then_some(result),
                }))
            }
            Action::Command => ActionOutcome::Ran(CommandEnd {
                ending,
                exit: Exit::Code(i32::from(!succeeds)),
                stdout: text,
                stderr: String::new(),
                log: "log".into(),
            }),
            Action::Write => ActionOutcome::Wrote { path: node.label.clone() },
            action
                if self.dice.f64() < self.faults.broken_disk
                    || self.break_next.take_if(|picks| picks(action)).is_some() =>
            {
                ActionOutcome::Failed(Failure::fatal(FailureKind::Runtime, "disk"))
            }
            action => {
                self.disk.perform(&self.state, node, action, self.dice.f64() < self.faults.conflict)
            }
        };
        if running.action == Action::Write || (running.action.runs_programs() && succeeds) {
            self.good_edits.insert(id, edit);
        }
        Event::ActionEnded { node: id, outcome }
    }
}
