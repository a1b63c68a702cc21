//! The names and attributes of spans, in OpenTelemetry's GenAI conventions where those have any.

use lanework_engine::tasks::{Evidence, Job, JobEnd};
use lanework_engine::{Action, ActionOutcome, CallEnding, Ending, Node, NodeKind, Outcome, State};
use lanework_models::Catalog;
use lanework_runtime::RunState;
use lanework_types::{Exit, Failure, Spend, text};
use serde::Serialize;
use serde_json::{Value, json};

use super::trace::Span;

/// Keeps a batch within what collectors take.
const CONTENT_CHARS: usize = 4_000;

/// Whether what agents and commands wrote may be sent.
#[derive(Clone, Copy)]
pub(super) struct Content(pub(super) bool);

impl Content {
    pub(super) fn set(self, span: &mut Span, key: &'static str, text: &str) {
        if self.0 {
            span.text(key, &text::excerpt(text, CONTENT_CHARS));
        }
    }

    pub(super) fn reply(self, span: &mut Span, reply: &str) {
        if self.0 {
            let parts = json!([{"type": "text", "content": text::excerpt(reply, CONTENT_CHARS)}]);
            let message = json!({"role": "assistant", "parts": parts, "finish_reason": "stop"});
            span.set("gen_ai.output.messages", json!([message]).to_string());
        }
    }

    /// A failure's message often quotes a reply or a command's output.
    fn fail(self, span: &mut Span, failure: &Failure) {
        let description = text::one_line(if self.0 { &failure.message } else { "" }, 500);
        span.fail(&word(failure.kind), description);
    }
}

/// `None` for a node that only holds actions, which then belong to its parent.
pub(super) fn node_name(state: &State, node: &Node) -> Option<String> {
    Some(match &node.kind {
        NodeKind::Run => format!("invoke_workflow {}", state.workflow().name),
        NodeKind::Step(id) => format!("step {id}"),
        NodeKind::Round(_) => format!("round {}", state.parent(node)?.step_id()?),
        NodeKind::Task => format!("task {}", node.label),
        NodeKind::Duty(_) => return None,
    })
}

pub(super) fn node_begun(span: &mut Span, state: &State, node: &Node) {
    match node.kind {
        NodeKind::Run => {
            span.set("gen_ai.operation.name", "invoke_workflow");
            span.text("gen_ai.workflow.name", &state.workflow().name);
            state.forked_from().inspect(|run| span.text("lanework.forked_from", run));
        }
        NodeKind::Round(index) => span.count("lanework.round", index as u64),
        _ => place(span, state, node),
    }
    state.step(node).inspect(|step| span.set("lanework.step.kind", step.kind.name()));
}

pub(super) fn node_ended(span: &mut Span, state: &State, node: &Node, content: Content) {
    span.set("lanework.total_cost_usd", state.spend(node).usd.dollars());
    match &node.outcome {
        Some(Outcome::Done) => span.outcome("done"),
        Some(Outcome::Skipped { .. }) => span.outcome("skipped"),
        Some(Outcome::Failed { failure, .. }) => content.fail(span, failure),
        None if node.open_question().is_some() => span.outcome("waiting"),
        None => span.outcome("unfinished"),
    }
    if let Some((_, task)) = state.task(node).filter(|_| node.kind == NodeKind::Task) {
        span.count("lanework.task.failed_rounds", task.setbacks.len() as u64);
        task.commit.as_ref().inspect(|commit| span.text("lanework.task.commit", commit));
    }
}

pub(super) fn session_ended(span: &mut Span, run: RunState, ending: &Ending, content: Content) {
    match ending {
        Ending::Failed { failure, .. } => content.fail(span, failure),
        _ => span.outcome(&word(run)),
    }
}

/// `None` for bookkeeping, and for polls that would drown the rest.
pub(super) fn action_name(state: &State, node: &Node, action: &Action) -> Option<String> {
    Some(match action {
        Action::Call(_) => format!("invoke_agent {}", role(state, node)),
        Action::Command => "command".into(),
        Action::Rig => "rig".into(),
        Action::Job(Job::Prepare { .. }) => "prepare lane".into(),
        Action::Job(Job::Prove) => "proof".into(),
        Action::Job(Job::Consult { .. }) => "review command".into(),
        Action::Job(Job::Gate { stage, .. }) => format!("gate {}", stage.name()),
        Action::Job(Job::Compose { .. }) => "compose".into(),
        Action::Job(Job::Land { .. }) => "land".into(),
        Action::Job(Job::Propose) => "pull request".into(),
        _ => return None,
    })
}

pub(super) fn action_begun(span: &mut Span, state: &State, node: &Node, action: &Action) {
    place(span, state, node);
    match action {
        Action::Call(_) => {
            span.set("gen_ai.operation.name", "invoke_agent");
            span.text("gen_ai.agent.name", role(state, node));
            span.count("lanework.attempt", node.work.attempts.into());
            if let Some(casting) = state.casting(node) {
                span.text("gen_ai.provider.name", provider(&casting.model.provider));
                span.text("gen_ai.request.model", &casting.model.id);
            }
        }
        Action::Job(Job::Gate { stage, .. }) => span.set("lanework.gate.stage", stage.name()),
        Action::Job(Job::Land { count }) => {
            let batch = state.shift(node).and_then(|(_, shift)| shift.batch.as_ref());
            let pieces = batch.iter().flat_map(|batch| batch.pieces.iter().take(*count));
            let ids = pieces.map(|piece| state.node(piece.task).label.clone().into());
            let ids = opentelemetry::Array::String(ids.collect());
            span.set("lanework.task.ids", opentelemetry::Value::Array(ids));
        }
        _ => {}
    }
}

pub(super) fn action_ended(span: &mut Span, outcome: &ActionOutcome, content: Content) {
    let ended = |span: &mut Span, ending: &CallEnding| match ending {
        CallEnding::Success => {}
        CallEnding::Failed(failure) => content.fail(span, failure),
        CallEnding::Cancelled => span.outcome("cancelled"),
    };
    span.outcome("done");
    match outcome {
        ActionOutcome::Called(call) => {
            call.conversation.as_ref().inspect(|it| span.text("gen_ai.conversation.id", &it.id));
            usage(span, &call.spend);
            ended(span, &call.ending);
        }
        ActionOutcome::Ran(command) => {
            if let Exit::Code(code) = command.exit {
                span.set("process.exit.code", i64::from(code));
            }
            ended(span, &command.ending);
        }
        ActionOutcome::Job(end) => job_ended(span, end),
        ActionOutcome::Failed(failure) => content.fail(span, failure),
        ActionOutcome::Cancelled => span.outcome("cancelled"),
        ActionOutcome::Lost => span.outcome("lost"),
        _ => {}
    }
}

fn job_ended(span: &mut Span, end: &JobEnd) {
    match end {
        JobEnd::Gated { run, .. } | JobEnd::Consulted(run) => {
            run.exit.inspect(|&code| span.set("process.exit.code", i64::from(code)));
            if !run.passed() {
                span.fail(if run.exit.is_some() { "red" } else { "timeout" }, String::new());
            }
        }
        JobEnd::Proved(proof) if !proof.green.as_ref().is_some_and(Evidence::passed) => {
            span.fail("unproven", String::new())
        }
        JobEnd::Moved => span.outcome("moved"),
        JobEnd::Blocked { .. } => span.outcome("blocked"),
        _ => {}
    }
}

/// Only the span of a call has these, so that they add up to the run's.
pub(super) fn usage(span: &mut Span, spend: &Spend) {
    let tokens = spend.tokens;
    if !tokens.is_zero() {
        // The conventions count cached tokens as input too.
        let cached = tokens.cache_read.saturating_add(tokens.cache_write);
        span.count("gen_ai.usage.input_tokens", tokens.input.saturating_add(cached));
        span.count("gen_ai.usage.output_tokens", tokens.output);
        span.count("gen_ai.usage.cache_read.input_tokens", tokens.cache_read);
        span.count("gen_ai.usage.cache_creation.input_tokens", tokens.cache_write);
    }
    span.set("lanework.cost_usd", spend.usd.dollars());
    span.set("lanework.cost_estimated_usd", spend.estimated.dollars());
    span.set("lanework.cost_unknown", spend.unknown);
}

fn place(span: &mut Span, state: &State, node: &Node) {
    node.step_id().inspect(|_| span.text("lanework.step.id", &node.label));
    state.task(node).inspect(|(_, task)| span.text("lanework.task.id", &task.id));
}

fn role<'a>(state: &'a State, node: &'a Node) -> &'a str {
    state.step(node).map_or(&node.label, |step| state.workflow().role(step))
}

/// Its provider and id. Of one that the user declared, the journal has only the name.
pub(super) fn model_named(written: &str) -> (Option<String>, String) {
    match Catalog::default().resolve(written) {
        Ok(model) => (Some(provider(&model.provider).into()), model.id),
        Err(_) => (None, written.into()),
    }
}

/// Under its well-known name, where that is not ours.
fn provider(ours: &str) -> &str {
    match ours {
        "google" => "gcp.gemini",
        "amazon-bedrock" => "aws.bedrock",
        _ => ours,
    }
}

/// A variant as `--json` spells it.
fn word(variant: impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(Value::String(word)) => word,
        _ => String::new(),
    }
}
