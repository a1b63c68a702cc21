//! The journal as spans.
//!
//! A span can be sent only once, when it ends, and a run may never be resumed. So every span ends
//! with its session, and a node that goes on in the next has another there. Later sessions are under
//! the first, which gives the trace one root.

use std::collections::BTreeMap;

use lanework_engine::{Action, ActionOutcome, Event, Moment, NodeId, SentinelFact, State};
use lanework_runtime::{Entry, Launch, Record, RunDir, Status};
use lanework_types::Activity;
use opentelemetry::trace::{SpanId, SpanKind};
use opentelemetry_sdk::trace::SpanData;

use super::describe::{self, Content};
use super::trace::{Span, Trace};

pub(super) struct Spans {
    /// Those that have ended, for the caller to take.
    pub(super) ended: Vec<SpanData>,
    dir: RunDir,
    caller: String,
    content: Content,
    launch: Launch,
    /// `None` if the run is not sampled.
    trace: Option<Trace>,
    first_session: Option<SpanId>,
    nodes: BTreeMap<NodeId, Span>,
    actions: BTreeMap<NodeId, Span>,
    tools: BTreeMap<(NodeId, String), Span>,
    sentinels: BTreeMap<(NodeId, String), (Span, Moment)>,
    /// The last time that a session is known to have been live, which is when one that crashed ends.
    alive_ms: i64,
}

impl Spans {
    pub(super) fn new(dir: RunDir, caller: String, content: Content) -> Spans {
        Spans {
            ended: Vec::new(),
            dir,
            caller,
            content,
            launch: Launch::default(),
            trace: None,
            first_session: None,
            nodes: BTreeMap::new(),
            actions: BTreeMap::new(),
            tools: BTreeMap::new(),
            sentinels: BTreeMap::new(),
            alive_ms: 0,
        }
    }

    pub(super) fn note(&mut self, record: &Record, state: &State) {
        // A fork's journal begins with its parent's, whose spans and tokens are not its own.
        let is_inherited = self.launch.origin.as_ref().map(|it| &*it.run) != state.forked_from();
        match &record.entry {
            Entry::Launch(launch) => self.launch = Launch::clone(launch),
            _ if is_inherited => {}
            Entry::Event(event) => {
                if shows_life(event) {
                    self.alive_ms = record.at.wall_ms;
                }
                self.note_event(event, record, state);
            }
            Entry::Activity { node, activity } => {
                self.alive_ms = record.at.wall_ms;
                self.note_activity(*node, activity, record);
            }
        }
    }

    fn note_event(&mut self, event: &Event, record: &Record, state: &State) {
        match event {
            Event::SessionStarted(_) => self.begin_session(record, state),
            Event::SessionEnded(ending) => {
                let root = self.nodes.remove(&NodeId::RUN);
                self.end_all(state);
                if let Some(mut span) = root {
                    let run = Status::of(&self.dir, &self.launch, state, false).state;
                    describe::node_ended(&mut span, state, state.root(), self.content);
                    describe::session_ended(&mut span, run, ending, self.content);
                    self.end(span);
                }
            }
            Event::RolledBack(_) => self.end_all(state),
            Event::StepStarted { node, .. }
            | Event::RoundStarted { node, .. }
            | Event::TaskStarted { node, .. }
            | Event::Reopened { node } => self.begin_node(*node, record, state),
            Event::Ended { node, .. } => self.end_node(*node, state),
            Event::ActionStarted { node, action } => {
                self.begin_action(*node, action, record, state)
            }
            Event::ConversationOpened { node, conversation, .. } => {
                if let Some(span) = self.actions.get_mut(node) {
                    span.text("gen_ai.conversation.id", &conversation.id);
                }
            }
            Event::Spent { node, total } => {
                self.actions.get_mut(node).into_iter().for_each(|it| describe::usage(it, total))
            }
            Event::ActionEnded { node, outcome } => self.end_action(*node, outcome),
            Event::Sentinel { node, id, fact } => {
                self.note_sentinel(*node, id, fact, record, state)
            }
            _ => {}
        }
    }

    fn begin_session(&mut self, record: &Record, state: &State) {
        self.end_all(state);
        self.alive_ms = record.at.wall_ms;
        // A copy of a run becomes one of its own.
        if self.trace.as_ref().is_none_or(|trace| trace.run != self.launch.run) {
            let trace = Trace::new(&self.launch.run, self.launch.is_rehearsal(), &self.caller);
            (self.trace, self.first_session) = (Some(trace).filter(Trace::is_sampled), None);
        }
        state.open_nodes().for_each(|node| self.begin_node(node.id, record, state));
        self.first_session = self.first_session.or(self.nodes.get(&NodeId::RUN).map(|it| it.id));
    }

    fn begin_node(&mut self, id: NodeId, record: &Record, state: &State) {
        let node = state.node(id);
        let parent = node.parent.map_or(self.first_session, |it| self.holder(it, state));
        let name = describe::node_name(state, node);
        let Some(mut span) = name.and_then(|it| self.begin(id, parent, it, record)) else { return };
        describe::node_begun(&mut span, state, node);
        self.nodes.insert(id, span);
    }

    fn end_node(&mut self, id: NodeId, state: &State) {
        let Some(mut span) = self.nodes.remove(&id) else { return };
        describe::node_ended(&mut span, state, state.node(id), self.content);
        self.end(span);
    }

    fn begin_action(&mut self, id: NodeId, action: &Action, record: &Record, state: &State) {
        let (node, parent) = (state.node(id), self.holder(id, state));
        let name = describe::action_name(state, node, action);
        let Some(mut span) = name.and_then(|it| self.begin(id, parent, it, record)) else { return };
        describe::action_begun(&mut span, state, node, action);
        self.actions.insert(id, span);
    }

    fn end_action(&mut self, id: NodeId, outcome: &ActionOutcome) {
        let unanswered = Vec::from_iter(self.tools.extract_if(.., |(node, _), _| *node == id));
        for (_, mut span) in unanswered {
            span.outcome("unfinished");
            self.end(span);
        }
        let Some(mut span) = self.actions.remove(&id) else { return };
        describe::action_ended(&mut span, outcome, self.content);
        self.end(span);
    }

    fn note_activity(&mut self, node: NodeId, activity: &Activity, record: &Record) {
        let Some(call) = self.actions.get_mut(&node) else { return };
        match activity {
            Activity::Message { text } => self.content.reply(call, text),
            Activity::ToolUse { id, name, input } => {
                let (parent, title) = (Some(call.id), format!("execute_tool {name}"));
                let Some(mut span) = self.begin(node, parent, title, record) else { return };
                span.set("gen_ai.operation.name", "execute_tool");
                span.text("gen_ai.tool.name", name);
                span.text("gen_ai.tool.call.id", id);
                self.content.set(&mut span, "gen_ai.tool.call.arguments", &input.to_string());
                // An agent may use an id again.
                let earlier = self.tools.insert((node, id.clone()), span);
                earlier.into_iter().for_each(|span| self.end(span));
            }
            Activity::ToolResult { id, output, is_error, .. } => {
                let Some(mut span) = self.tools.remove(&(node, id.clone())) else { return };
                self.content.set(&mut span, "gen_ai.tool.call.result", output);
                match is_error {
                    true => span.fail("tool_error", String::new()),
                    false => span.outcome("done"),
                }
                self.end(span);
            }
            _ => {}
        }
    }

    fn note_sentinel(
        &mut self,
        node: NodeId,
        id: &str,
        fact: &SentinelFact,
        record: &Record,
        state: &State,
    ) {
        match fact {
            SentinelFact::Calling { model, .. } => {
                let (provider, model) = describe::model_named(model);
                let (parent, name) = (self.holder(node, state), format!("chat {model}"));
                let Some(mut span) = self.begin(node, parent, name, record) else { return };
                span.kind = SpanKind::Client;
                span.set("gen_ai.operation.name", "chat");
                provider.inspect(|it| span.text("gen_ai.provider.name", it));
                span.text("gen_ai.request.model", &model);
                span.text("lanework.sentinel.id", id);
                self.sentinels.insert((node, id.into()), (span, record.at));
            }
            SentinelFact::Paid(spend) => {
                let Some((mut span, since)) = self.sentinels.remove(&(node, id.into())) else {
                    return;
                };
                describe::usage(&mut span, spend);
                // By the run's clock, since after a crash it is the next session that pays.
                let took_ms = record.at.clock_ms.saturating_sub(since.clock_ms);
                let end_ms = since.wall_ms.saturating_add_unsigned(took_ms);
                self.ended.extend(self.trace.as_ref().map(|trace| trace.end(span, end_ms)));
            }
            _ => {}
        }
    }

    /// Ends what a session has left open, from the inside out.
    fn end_all(&mut self, state: &State) {
        while let Some(&id) = self.actions.keys().next() {
            self.end_action(id, &ActionOutcome::Lost);
        }
        while let Some(&id) = self.nodes.keys().next_back() {
            self.end_node(id, state);
        }
    }

    /// The span of `id`, or of the nearest node around it that has one.
    fn holder(&self, id: NodeId, state: &State) -> Option<SpanId> {
        state.lineage(state.node(id)).find_map(|node| Some(self.nodes.get(&node.id)?.id))
    }

    fn begin(
        &self,
        node: NodeId,
        parent: Option<SpanId>,
        name: String,
        at: &Record,
    ) -> Option<Span> {
        Some(self.trace.as_ref()?.begin((at.seq, node.0), parent, name, at.at.wall_ms))
    }

    fn end(&mut self, span: Span) {
        self.ended.extend(self.trace.as_ref().map(|trace| trace.end(span, self.alive_ms)));
    }
}

/// The others can be written about a session that died, by whatever comes after it.
fn shows_life(event: &Event) -> bool {
    !matches!(
        event,
        Event::ActionEnded { outcome: ActionOutcome::Lost, .. }
            | Event::Spent { .. }
            | Event::Sentinel { fact: SentinelFact::Paid(_), .. }
            | Event::WorkflowLoaded(_)
            | Event::Kept(_)
            | Event::RolledBack(_)
            | Event::SessionStarted(_)
    )
}
