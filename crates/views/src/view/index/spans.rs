//! What ran when, and in which lane.

use std::collections::{BTreeMap, HashMap};

use lanework_engine::tasks::{Job, JobEnd, Phase, Piece, TaskMove};
use lanework_engine::{Action, ActionOutcome, CallEnding, Event, Moment, Node, NodeId, State};
use lanework_runtime::{Entry, Record};
use lanework_types::text;
use lanework_workflow::Crew;

use crate::{Mark, MarkKind, RowKind, SessionSpan, SpanKind, SpanOutcome, narration};

/// A kind of row, and which of that kind, from 0.
pub(in crate::view) type Row = (RowKind, usize);

#[derive(Default)]
pub(in crate::view) struct Spans {
    /// Only the last can be `live`, which here means that no end of it has been seen.
    pub(in crate::view) sessions: Vec<SessionSpan>,
    pub(in crate::view) rows: BTreeMap<Row, Vec<Stretch>>,
    pub(in crate::view) marks: Vec<Mark>,
    /// The row whose last stretch each node is in the middle of.
    open: HashMap<NodeId, Row>,
    /// The task in each lane. The engine only counts lanes, so they are numbered here.
    lanes: Vec<Option<NodeId>>,
}

pub(in crate::view) struct Stretch {
    pub(in crate::view) kind: SpanKind,
    pub(in crate::view) node: NodeId,
    pub(in crate::view) label: String,
    pub(in crate::view) session: usize,
    pub(in crate::view) start: i64,
    pub(in crate::view) end: Option<(i64, SpanOutcome)>,
}

impl Spans {
    pub(in crate::view) fn lane_of(&self, task: NodeId) -> Option<usize> {
        self.lanes.iter().position(|holder| *holder == Some(task))
    }

    /// A crashed session lasted until its own last record, not until the next runtime closed its books.
    pub(super) fn note_time(&mut self, record: &Record) {
        let now = record.at.wall_ms;
        if let Some(session) = self.sessions.last_mut().filter(|session| session.live) {
            match &record.entry {
                // These also open the closing of the books.
                Entry::Event(Event::Spent { .. } | Event::Sentinel { .. }) => {}
                Entry::Launch(_)
                | Entry::Event(
                    Event::ActionEnded { outcome: ActionOutcome::Lost, .. }
                    | Event::SessionStarted(_)
                    | Event::WorkflowLoaded(_)
                    | Event::RolledBack(_)
                    | Event::Kept(_),
                ) => session.live = false,
                entry => {
                    session.end = session.end.max(now);
                    session.live = !matches!(entry, Entry::Event(Event::SessionEnded(_)));
                }
            }
        }
        if let Entry::Event(Event::SessionStarted(_)) = record.entry {
            self.sessions.push(SessionSpan { start: now, end: now, live: true });
        }
    }

    pub(super) fn note(&mut self, at: Moment, event: &Event, state: &State) {
        match event {
            Event::ActionStarted { node, action } => {
                self.begin(at, state, state.node(*node), action);
            }
            Event::ActionEnded { node, outcome } => {
                self.end(state, state.node(*node), outcome);
            }
            Event::TaskMoved { node, .. } => self.seat(state, *node),
            _ => {}
        }
        if let Some((kind, node, label)) = mark(event, state) {
            let task = state.task(state.node(node)).map(|(_, task)| task.id.clone());
            let label = text::one_line(&label, 120);
            self.marks.push(Mark { kind, time: at.wall_ms, label, task, node: node.0 });
        }
    }

    fn seat(&mut self, state: &State, moved: NodeId) {
        let holds_one = |id: &NodeId| {
            let task = state.task(state.node(*id));
            task.is_some_and(|(node, task)| node.outcome.is_none() && task.phase.takes_a_lane())
        };
        self.lanes.iter_mut().for_each(|holder| *holder = holder.filter(holds_one));
        if holds_one(&moved) && self.lane_of(moved).is_none() {
            match self.lanes.iter_mut().find(|holder| holder.is_none()) {
                Some(free) => *free = Some(moved),
                None => self.lanes.push(Some(moved)),
            }
        }
    }

    fn begin(&mut self, at: Moment, state: &State, node: &Node, action: &Action) -> Option<()> {
        let (kind, task) = (span_kind(action, state.crew(node))?, state.task(node));
        let session = self.sessions.len().checked_sub(1)?;
        let lane = task.and_then(|(owner, _)| self.lane_of(owner.id));
        let row = match (lane, kind) {
            (Some(lane), _) => (RowKind::Lane, lane),
            _ if task.is_some() => self.free_row(RowKind::Review),
            (_, SpanKind::Gate) => self.free_row(RowKind::Gate),
            (_, SpanKind::Compose | SpanKind::Land) => self.free_row(RowKind::Queue),
            _ => self.free_row(RowKind::Steps),
        };
        let label = label(state, node, action);
        let stretch = Stretch { kind, node: node.id, label, session, start: at.wall_ms, end: None };
        self.rows.entry(row).or_default().push(stretch);
        self.open.insert(node.id, row);
        Some(())
    }

    fn free_row(&self, kind: RowKind) -> Row {
        let rows = self.rows.range((kind, 0)..=(kind, usize::MAX));
        let is_busy = |spans: &[Stretch]| spans.last().is_some_and(|last| last.end.is_none());
        (kind, rows.take_while(|(_, spans)| is_busy(spans)).count())
    }

    fn end(&mut self, state: &State, node: &Node, outcome: &ActionOutcome) -> Option<()> {
        let row = self.rows.get_mut(&self.open.remove(&node.id)?)?;
        let stretch = row.iter_mut().rfind(|it| it.node == node.id)?;
        let review = state.task(node).and_then(|(_, task)| task.review.as_ref());
        let is_reviewer = stretch.kind == SpanKind::Review && state.crew(node).is_some();
        let objects = is_reviewer && review.is_some_and(|review| !review.passes());
        let outcome = if objects { SpanOutcome::Failed } else { span_outcome(outcome) };
        stretch.end = Some((self.sessions[stretch.session].end.max(stretch.start), outcome));
        Some(())
    }
}

fn span_kind(action: &Action, role: Option<Crew>) -> Option<SpanKind> {
    Some(match (action, role) {
        (Action::Call(_), Some(Crew::Reviewer | Crew::Security)) => SpanKind::Review,
        (Action::Call(_), Some(role)) if role.builds() => SpanKind::Build,
        (Action::Call(_), _) => SpanKind::Agent,
        (Action::Command | Action::Rig, _) => SpanKind::Command,
        (Action::Job(Job::Prepare { .. }), _) => SpanKind::Prepare,
        (Action::Job(Job::Prove), _) => SpanKind::Proof,
        (Action::Job(Job::Consult { .. }), _) => SpanKind::Review,
        (Action::Job(Job::Gate { .. }), _) => SpanKind::Gate,
        (Action::Job(Job::Compose { .. }), _) => SpanKind::Compose,
        (Action::Job(Job::Land { .. }), _) => SpanKind::Land,
        _ => return None,
    })
}

fn label(state: &State, node: &Node, action: &Action) -> String {
    let name = narration::name(state, node);
    let batch = state.shift(node).and_then(|(_, shift)| shift.batch.as_ref());
    let pieces: &[Piece] = batch.map_or(&[], |batch| &batch.pieces);
    let ids = |count: usize| {
        let tasks =
            pieces.iter().take(count).filter_map(|it| state.nodes().get(it.task.0 as usize));
        text::one_line(&Vec::from_iter(tasks.map(|task| &*task.label)).join(", "), 100)
    };
    match action {
        Action::Rig => format!("{name} rig"),
        Action::Job(job) if state.task(node).is_some() => {
            format!("{name}: {}", narration::doing(job))
        }
        Action::Job(Job::Land { count }) => format!("landing {}", ids(*count)),
        Action::Job(job @ Job::Gate { at: Some(at), .. }) => {
            let last = pieces.iter().position(|piece| piece.tip == *at);
            last.map_or_else(
                || narration::doing(job).into(),
                |last| format!("gating {}", ids(last + 1)),
            )
        }
        Action::Job(job) => narration::doing(job).into(),
        _ => name,
    }
}

fn span_outcome(outcome: &ActionOutcome) -> SpanOutcome {
    let judged = |passed| if passed { SpanOutcome::Passed } else { SpanOutcome::Failed };
    let ended = |ending: &CallEnding| match ending {
        CallEnding::Cancelled => SpanOutcome::Interrupted,
        ending => judged(*ending == CallEnding::Success),
    };
    match outcome {
        ActionOutcome::Called(call) => ended(&call.ending),
        ActionOutcome::Ran(ran) => ended(&ran.ending),
        ActionOutcome::Failed(_) => SpanOutcome::Failed,
        ActionOutcome::Cancelled | ActionOutcome::Lost => SpanOutcome::Interrupted,
        ActionOutcome::Job(end) => match &**end {
            JobEnd::Proved(proof) => judged(proof.holds()),
            JobEnd::Gated { run, .. } | JobEnd::Consulted(run) => judged(run.passed()),
            JobEnd::Moved | JobEnd::Blocked { .. } => SpanOutcome::Interrupted,
            _ => SpanOutcome::Passed,
        },
        _ => SpanOutcome::Passed,
    }
}

fn mark(event: &Event, state: &State) -> Option<(MarkKind, NodeId, String)> {
    let about = |kind, node: &NodeId, words: &str| {
        Some((kind, *node, format!("{} {words}", narration::name(state, state.node(*node)))))
    };
    match event {
        Event::Ended { node, .. } => {
            let (_, task) = state.task(state.node(*node)).filter(|(own, _)| own.id == *node)?;
            let commit = text::head(task.commit.as_ref()?, 10);
            about(MarkKind::Landed, node, &format!("landed as {commit}"))
        }
        Event::TaskMoved { node, moved: TaskMove::Entered(Phase::Parked) } => {
            about(MarkKind::Parked, node, "was parked")
        }
        Event::Asked { node, question } => {
            let name = narration::name(state, state.node(*node));
            let asked = text::head(&question.text, 200);
            // A task's question begins with its id and its title.
            let is_named = asked.starts_with(&format!("{name} ("));
            let label = if is_named { asked.to_owned() } else { format!("{name} asks: {asked}") };
            Some((MarkKind::Asked, *node, label))
        }
        Event::Answered { node, answer, .. } => {
            about(MarkKind::Answered, node, &format!("was answered: {}", text::head(answer, 200)))
        }
        Event::RolledBack(rewind) => {
            Some((MarkKind::RolledBack, NodeId::RUN, format!("went back to {}", rewind.point())))
        }
        Event::Forked { from } => {
            Some((MarkKind::Forked, NodeId::RUN, format!("forked from {from}")))
        }
        _ => None,
    }
}
