//! One step: each call's prompt and result, and what it changed.

use lanework_engine::{ActionOutcome, CallEnding, Event, Node};
use lanework_runtime::{Cost, Entry, Error, Patch, Surroundings, changes_by};
use lanework_types::{Activity, SentPrompt, text};
use lanework_workflow::StepKind;
use serde_json::Value;

use super::index::CallNotes;
use super::{RunView, logs};
use crate::{Call, CallKind, Diff, Excerpt, Listing, Markdown, NodeState, StepDetail};

const MAX_CALLS: usize = 10;
const MAX_TEXT_CHARS: usize = 50_000;
const MAX_NOTE_CHARS: usize = 4_000;

impl RunView {
    pub fn step(&self, node: u32) -> Result<Option<StepDetail>, Error> {
        let Some(node) = self.node(node) else { return Ok(None) };
        let (state, all) = (self.state(), &self.index.notes(node.id).calls);
        let (note, model) = self.remarks(node, MAX_NOTE_CHARS);
        let left_out = all.len().saturating_sub(MAX_CALLS);
        let calls = all[left_out..].iter().map(|call| self.call(node, call));
        let answer = node.work.asking.as_ref().and_then(|asking| asking.answer.as_ref());
        Ok(Some(StepDetail {
            cursor: self.cursor(),
            node: node.id.0,
            id: self.runtime_id(node),
            name: self.name(node),
            kind: self.kind(node),
            state: self.standing(node),
            note,
            undone: node.undone,
            parent: node.parent.map(|parent| parent.0),
            task: self.task_id(node),
            model,
            attempts: node.work.attempts,
            cost: Cost(state.spend(node)),
            started_at: node.started.wall_ms,
            elapsed_ms: state.elapsed_ms(node),
            question: self.question(node),
            answer: answer.or(self.answers.get(&node.id)).map(|it| shortened(it)),
            value: node.gave("value").as_ref().map(indented),
            wrote: node.wrote(),
            calls: Listing { items: calls.collect::<Result<_, _>>()?, left_out },
        }))
    }

    /// What a step, a task or with 0 the whole run changed. For a task's builder, that is its own round's edits.
    pub fn diff(&self, around: &Surroundings, node: u32) -> Option<Diff> {
        let (state, node) = (self.state(), self.node(node)?);
        let edits = self.index.rounds.edits.get(&node.id).zip(state.shift(node));
        Some(match (edits, state.crew(node)) {
            _ if node.undone => Diff::noting("a rollback took its changes back"),
            (Some(((from, Some(to)), (_, shift))), _) => {
                Diff::of(Patch::in_repository(around, &shift.terms.repository, from, to))
            }
            (_, Some(role)) if role.builds() => {
                Diff::noting("its edits are still only in its lane")
            }
            (_, Some(_)) => Diff::noting("it only reads"),
            _ if node.work.flight.is_some() && node.step_id().is_some() => {
                Diff::noting("its changes are shown once it has ended")
            }
            _ => Diff::of(changes_by(around, &self.dir, state, node)),
        })
    }

    fn call(&self, node: &Node, notes: &CallNotes) -> Result<Call, Error> {
        let sent = match notes.prompt.map(|seq| self.reader.record(seq)).transpose()?.flatten() {
            Some(record) => match record.entry {
                Entry::Activity { activity: Activity::Prompted { sent, .. }, .. } => sent,
                _ => None,
            },
            None => None,
        };
        let kept = |text: &String| Excerpt::head(text, SentPrompt::MAX_CHARS);
        let goes_on = notes.end.is_none() && self.is_running();
        let ended = notes.end.map_or(self.state().now(), |(_, at)| at);
        let mut call = Call {
            number: notes.number,
            attempt: notes.attempt,
            kind: notes.kind,
            state: if goes_on { NodeState::Running } else { NodeState::Unfinished },
            failure: None,
            model: notes.model.clone(),
            started_at: notes.started.wall_ms,
            elapsed_ms: ended.clock_ms.saturating_sub(notes.started.clock_ms),
            cost: Cost(notes.spend),
            prompt: sent.as_ref().map(|sent| kept(&sent.text)),
            system_prompt: sent.as_ref().and_then(|sent| sent.system.as_ref()).map(kept),
            prompt_note: (sent.is_none() && notes.kind != CallKind::Command).then(|| {
                if goes_on { "its prompt is not known yet" } else { "its prompt was not kept" }
                    .into()
            }),
            text: None,
            result: None,
            command: match self.state().step_as_run(node).map(|step| &step.kind) {
                Some(StepKind::Run(run)) => Some(shortened(&run.command)),
                _ => None,
            },
            exit: None,
            stdout: None,
            stderr: None,
            log: None,
        };
        if let Some((seq, _)) = notes.end
            && let Some(Event::ActionEnded { outcome, .. }) = self.event(seq)?
        {
            call.end(seq, outcome);
            if call.text.is_none() && call.state == NodeState::Done {
                call.text = self.last_message(node, notes.seq, seq)?;
            }
        }
        Ok(call)
    }

    /// A hank's journal has no reply beside the transcript.
    fn last_message(&self, node: &Node, from: u64, to: u64) -> Result<Option<Markdown>, Error> {
        let all = &self.index.notes(node.id).activity;
        let before_end = all[..all.partition_point(|&seq| seq < to)].iter().rev();
        for &seq in before_end.take_while(|&&seq| seq > from).take(20) {
            if let Some(Entry::Activity { activity: Activity::Message { text }, .. }) =
                self.reader.record(seq)?.map(|record| record.entry)
            {
                return Ok(Some(Markdown::parse(&text, MAX_TEXT_CHARS)));
            }
        }
        Ok(None)
    }
}

impl Call {
    fn end(&mut self, seq: u64, outcome: ActionOutcome) {
        let (ending, mut complaint) = (
            match &outcome {
                ActionOutcome::Called(end) => end.ending.clone(),
                ActionOutcome::Ran(end) => end.ending.clone(),
                ActionOutcome::Failed(failure) => CallEnding::Failed(failure.clone()),
                _ => CallEnding::Cancelled,
            },
            None,
        );
        match outcome {
            ActionOutcome::Called(end) => {
                self.cost = Cost(end.spend);
                self.exit = end.exit.map(|exit| exit.to_string());
                let said = Some(&end.text).filter(|text| !text.trim().is_empty());
                self.text = said.map(|text| Markdown::parse(text, MAX_TEXT_CHARS));
                self.result = end.result.iter().flatten().next().map(indented);
                complaint = end.result.and_then(Result::err);
            }
            ActionOutcome::Ran(end) => {
                self.exit = Some(end.exit.to_string());
                self.stdout = Some(Excerpt::head(&end.stdout, MAX_TEXT_CHARS));
                self.stderr = Some(Excerpt::head(&end.stderr, MAX_TEXT_CHARS));
                self.log = Some(logs::handle(seq, 0));
            }
            _ => {}
        }
        (self.state, self.failure) = match (ending, complaint) {
            (CallEnding::Cancelled, _) => (NodeState::Unfinished, None),
            (CallEnding::Failed(failure), _) => {
                (NodeState::Failed, Some(shortened(&failure.message)))
            }
            (CallEnding::Success, Some(why)) => (NodeState::Failed, Some(shortened(&why))),
            (CallEnding::Success, None) => (NodeState::Done, None),
        };
    }
}

fn indented(value: &Value) -> Excerpt {
    Excerpt::head(&format!("{value:#}"), MAX_TEXT_CHARS)
}

fn shortened(words: &str) -> String {
    text::excerpt(words, MAX_NOTE_CHARS).into_owned()
}
