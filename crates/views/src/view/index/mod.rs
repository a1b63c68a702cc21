//! What the engine's state forgets, mostly as places in the journal.

pub(super) mod rounds;
pub(super) mod spans;

use std::collections::HashMap;

use lanework_engine::{Action, Event, Moment, NodeId, State, Turn};
use lanework_runtime::{Entry, Record};
use lanework_types::{Activity, text};
use lanework_workflow::StepKind;
use serde_json::Value;

use self::rounds::Rounds;
use self::spans::Spans;
use crate::CallKind;
use crate::narration::{self, Line, Weight};

pub(super) const MAX_LINE_CHARS: usize = 4_000;

#[derive(Default)]
pub(super) struct Index {
    pub(super) lines: Vec<Told>,
    pub(super) rounds: Rounds,
    pub(super) spans: Spans,
    nodes: HashMap<NodeId, Notes>,
    /// What each node has in flight. The state has dropped that by the time that its outcome is seen.
    flights: HashMap<NodeId, Action>,
}

/// A record that has words.
pub(super) struct Told {
    pub(super) seq: u64,
    pub(super) node: NodeId,
    pub(super) weight: Weight,
    /// A fact's words depend on the state at the time. Those of activity are made again when asked for.
    pub(super) line: Option<Box<Line>>,
}

#[derive(Default)]
pub(super) struct Notes {
    /// The records of its transcript.
    pub(super) activity: Vec<u64>,
    pub(super) calls: Vec<CallNotes>,
    /// The most rounds of a loop, or the items of a `forEach`.
    pub(super) planned: Option<usize>,
    pub(super) items: Vec<String>,
}

pub(super) struct CallNotes {
    pub(super) seq: u64,
    pub(super) number: u32,
    pub(super) attempt: u32,
    pub(super) kind: CallKind,
    pub(super) model: Option<String>,
    pub(super) started: Moment,
    pub(super) spend: lanework_types::Spend,
    pub(super) prompt: Option<u64>,
    pub(super) end: Option<(u64, Moment)>,
}

impl Index {
    pub(super) fn notes(&self, node: NodeId) -> &Notes {
        static NONE: Notes =
            Notes { activity: Vec::new(), calls: Vec::new(), planned: None, items: Vec::new() };
        self.nodes.get(&node).unwrap_or(&NONE)
    }

    pub(super) fn note(&mut self, record: &Record, state: &State) {
        if let Some(line) = narration::narrate(record, state) {
            let (seq, node, weight) = (record.seq, line.node, line.weight);
            let line = matches!(record.entry, Entry::Event(_)).then(|| {
                Box::new(Line { text: text::excerpt(&line.text, MAX_LINE_CHARS).into(), ..line })
            });
            self.lines.push(Told { seq, node, weight, line });
        }
        self.spans.note_time(record);
        match &record.entry {
            Entry::Launch(_) => {}
            Entry::Activity { node, activity: Activity::Prompted { .. } } => {
                self.open_call(*node).into_iter().for_each(|call| call.prompt = Some(record.seq));
            }
            Entry::Activity { node, activity } if super::transcript::shows(activity) => {
                self.nodes.entry(*node).or_default().activity.push(record.seq);
            }
            Entry::Activity { .. } => {}
            Entry::Event(event) => {
                let ended = self.note_event(record, event, state);
                self.rounds.note(record, event, ended.as_ref(), state);
                self.spans.note(record.at, event, state);
            }
        }
    }

    /// Gives the action that `event` ends, if it ends one.
    fn note_event(&mut self, record: &Record, event: &Event, state: &State) -> Option<Action> {
        match event {
            Event::ActionStarted { node, action } => {
                self.flights.insert(*node, action.clone());
                let (kind, work) = (call_kind(action)?, &state.node(*node).work);
                self.nodes.entry(*node).or_default().calls.push(CallNotes {
                    seq: record.seq,
                    number: work.calls_started,
                    attempt: work.attempts,
                    kind,
                    model: work.model.clone(),
                    started: record.at,
                    spend: Default::default(),
                    prompt: None,
                    end: None,
                });
            }
            Event::Spent { node, total } => self.open_call(*node)?.spend = *total,
            Event::ActionEnded { node, .. } => {
                if let Some(call) = self.open_call(*node) {
                    call.end = Some((record.seq, record.at));
                }
                return self.flights.remove(node);
            }
            Event::Bound { node, value } => {
                let kind = &state.step(state.node(*node))?.kind;
                let notes = self.nodes.entry(*node).or_default();
                if let (StepKind::ForEach(_), Some(items)) = (kind, value.as_array()) {
                    notes.items = items.iter().map(item_name).collect();
                    notes.planned = Some(items.len());
                } else if let StepKind::Loop(_) = kind {
                    notes.planned = value.as_u64().map(|limit| limit as usize);
                }
            }
            _ => {}
        }
        None
    }

    fn open_call(&mut self, node: NodeId) -> Option<&mut CallNotes> {
        self.nodes.get_mut(&node)?.calls.last_mut().filter(|call| call.end.is_none())
    }
}

fn call_kind(action: &Action) -> Option<CallKind> {
    Some(match action {
        Action::Call(Turn::Fresh | Turn::Continue(_)) => CallKind::Prompt,
        Action::Call(Turn::Repair { .. }) => CallKind::Repair,
        Action::Call(_) => CallKind::Continuation,
        Action::Command => CallKind::Command,
        _ => return None,
    })
}

fn item_name(item: &Value) -> String {
    let named = || ["title", "name", "id"].iter().find_map(|key| item.get(key)?.as_str());
    text::one_line(
        &item.as_str().or_else(named).map_or_else(|| item.to_string(), str::to_owned),
        80,
    )
}
