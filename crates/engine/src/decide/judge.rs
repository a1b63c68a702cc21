//! What an attempt in progress does next, or what it has come to.

use lanework_types::{Failure, FailureKind};
use lanework_workflow::template::TemplateError;
use lanework_workflow::{AgentStep, Expectation, Step, StepKind, Until};

use super::broken;
use super::fan::keeps_history;
use super::flow::loop_rule;
use crate::node::{Latest, Rig};
use crate::{
    Action, Attempt, Cancel, CheckpointKind, Exceeded, Node, NodeId, Outcome, State, Turn, Verdict,
};

/// How often a bad result goes back to its agent.
const MAX_REPAIRS: u32 = 2;

pub(super) enum Next {
    Action(Action),
    Verdict(Verdict),
}

const COMPLETED: Next = Next::Verdict(Verdict::Completed { exceeded: None });
const INTERRUPTED: Next = Next::Verdict(Verdict::Interrupted);

pub(super) fn next(state: &State, node: &Node, step: &Step, attempt: &Attempt) -> Next {
    let exceeded = match &attempt.latest {
        Some(Latest::CallCutOff(Some(Cancel::Budget(exceeded)))) => Some(*exceeded),
        _ => state.exceeded(node),
    };
    let unlimited = match (&attempt.latest, step.agent()) {
        (None, _) => opening(state, node, step),
        (Some(Latest::RigFailed(failure)), _) => return failed(failure.clone()),
        (Some(Latest::RigCutOff | Latest::CallCutOff(_)), _) => INTERRUPTED,
        (Some(latest), Some(agent)) => after_a_call(state, node, agent, attempt, latest),
        (Some(Latest::CallFailed(failure)), None) => failed(failure.clone()),
        (Some(_), None) => COMPLETED,
    };
    let Some(exceeded) = exceeded else { return unlimited };
    let is_over =
        matches!(unlimited, Next::Verdict(Verdict::Completed { .. } | Verdict::Failed { .. }));
    let has_worked = !matches!(attempt.latest, None | Some(Latest::RigCutOff));
    // Only an agent can be called complete for having spent its budget, and not if it owes a result.
    let may_complete = |agent: &AgentStep| {
        agent.extras.result.is_none()
            || matches!(unlimited, Next::Verdict(Verdict::Completed { .. }))
    };
    let completes = state.completes(node, &exceeded);
    match step.agent().filter(|_| has_worked) {
        Some(agent) if completes && may_complete(agent) => {
            Next::Verdict(Verdict::Completed { exceeded: Some(exceeded) })
        }
        // Only in a hank does a budget fail an agent that has answered.
        Some(_) if !completes && state.workflow.native.is_none() => over_the_limit(state, exceeded),
        _ if is_over || matches!(unlimited, Next::Action(Action::Checkpoint(_))) => unlimited,
        _ if exceeded.is_timeout() || (has_worked && exceeded.scope != NodeId::RUN) => {
            over_the_limit(state, exceeded)
        }
        _ => INTERRUPTED,
    }
}

fn over_the_limit(state: &State, exceeded: Exceeded) -> Next {
    let failure = match exceeded.is_timeout() {
        true => Failure::retriable(FailureKind::Timeout, state.describe(&exceeded)),
        false => Failure::fatal(FailureKind::Budget, state.describe(&exceeded)),
    };
    Next::Verdict(Verdict::Failed { failure, exceeded: Some(exceeded) })
}

fn failed(failure: Failure) -> Next {
    Next::Verdict(Verdict::Failed { failure, exceeded: None })
}

fn opening(state: &State, node: &Node, step: &Step) -> Next {
    let agent = match &step.kind {
        StepKind::Agent(agent) => agent,
        StepKind::Run(_) => return Next::Action(Action::Command),
        _ => return Next::Action(Action::Write),
    };
    match (opening_turn(state, node, agent), node.work.rig) {
        (Err(failure), _) => failed(failure),
        (_, Rig::Done { checkpointed: false, .. }) if keeps_history(state, node) => {
            Next::Action(Action::Checkpoint(CheckpointKind::RigSetup))
        }
        (_, Rig::Broken) => INTERRUPTED,
        (_, Rig::Pending) if agent.rig.is_some() && !state.omits_rig(node) => {
            Next::Action(Action::Rig)
        }
        (Ok(turn), _) => Next::Action(Action::Call(turn)),
    }
}

fn after_a_call(
    state: &State,
    node: &Node,
    agent: &AgentStep,
    attempt: &Attempt,
    latest: &Latest,
) -> Next {
    let call = |turn| {
        if node.work.rig == Rig::Broken { INTERRUPTED } else { Next::Action(Action::Call(turn)) }
    };
    let awaits_full_context =
        agent.exhaust.is_some() || loop_rule(state, node) == Some(&Until::ContextExceeded);
    let complaint = match latest {
        Latest::CallFailed(_)
            if attempt.context_exceeded && awaits_full_context && agent.extras.result.is_none() =>
        {
            return COMPLETED;
        }
        Latest::CallFailed(failure) => return failed(failure.clone()),
        Latest::Misanswered(reason) => Some(reason.clone()),
        _ => match agent
            .extras
            .expect
            .iter()
            .find_map(|expectation| complaint(state, node, expectation).transpose())
            .transpose()
        {
            Ok(complaint) => complaint,
            Err(error) => return failed(broken("`expect`", &error)),
        },
    };
    match (complaint, &agent.exhaust, &attempt.conversation) {
        (Some(reason), _, conversation) if attempt.repairs < MAX_REPAIRS => {
            call(Turn::Repair { conversation: conversation.clone(), reason })
        }
        (Some(reason), ..) => failed(Failure::retriable(
            FailureKind::Result,
            format!("it gave no usable result in {} tries: {reason}", MAX_REPAIRS + 1),
        )),
        (None, Some(exhaust), Some(conversation))
            if !attempt.context_exceeded && attempt.extensions < exhaust.max_extensions =>
        {
            call(Turn::Extend(conversation.clone()))
        }
        (None, ..) => COMPLETED,
    }
}

/// What the agent must be told, if its result does not meet `expectation`.
fn complaint(
    state: &State,
    node: &Node,
    expectation: &Expectation,
) -> Result<Option<String>, TemplateError> {
    let result =
        node.gave.as_ref().and_then(|gave| gave.get_attr("result").ok()).unwrap_or_default();
    let context =
        |uses| state.context(state.scope(node), uses, vec![("result".into(), result.clone())]);
    let Expectation { that, otherwise } = expectation;
    (!that.holds(context(&that.uses))?)
        .then(|| otherwise.render(context(&otherwise.uses)))
        .transpose()
}

fn opening_turn(state: &State, node: &Node, agent: &AgentStep) -> Result<Turn, Failure> {
    if state.crew(node).is_some() {
        return Ok(state.builder_conversation(node).map_or(Turn::Fresh, Turn::Continue));
    }
    let earlier = match &agent.extras.continues {
        Some(id) => state.latest(state.scope(node), id),
        None => agent.continues.then(|| previous_agent(state, node)).flatten(),
    };
    let Some(earlier) = earlier else { return Ok(Turn::Fresh) };
    let conversation =
        earlier.work.attempt.as_ref().and_then(|attempt| attempt.conversation.clone());
    let has_spoken = earlier.work.attempt.as_ref().is_some_and(|it| it.has_said_something);
    let problem = match (&earlier.outcome, conversation) {
        (Some(Outcome::Skipped { .. }), Some(conversation))
            if has_spoken && state.workflow.native.is_none() =>
        {
            return Ok(Turn::Continue(conversation));
        }
        (Some(Outcome::Done), Some(conversation)) => return Ok(Turn::Continue(conversation)),
        (Some(Outcome::Done), None) => "was stopped before it began one",
        (Some(Outcome::Skipped { .. }), _) => "was skipped",
        _ => "failed",
    };
    let message = format!(
        "it continues the conversation of {}, which {problem}; have it start a fresh one",
        earlier.label
    );
    Err(Failure::fatal(FailureKind::Workflow, message))
}

/// The agent step that ran last before `node`, looking into loops and groups and out of them, but
/// never across concurrent branches.
fn previous_agent<'a>(state: &'a State, node: &'a Node) -> Option<&'a Node> {
    state.lineage(node).find_map(|inner| {
        let holder = state.parent(inner)?;
        last_agent(state, holder, holder.children.binary_search(&inner.id).ok()?)
    })
}

/// The last agent step among the first `count` children of `holder`, or under them.
fn last_agent<'a>(state: &'a State, holder: &'a Node, count: usize) -> Option<&'a Node> {
    if matches!(
        state.step(holder).map(|step| &step.kind),
        Some(StepKind::Parallel(_) | StepKind::ForEach(_) | StepKind::Tasks(_))
    ) {
        return None;
    }
    holder.children.iter().take(count).rev().map(|&child| state.node(child)).find_map(|child| {
        // One that its own condition ruled out has no part in the conversation.
        let took_part = child.admitted || state.workflow.native.is_none();
        let is_agent = state.step(child).is_some_and(|step| step.agent().is_some());
        if is_agent && took_part {
            Some(child)
        } else {
            last_agent(state, child, child.children.len())
        }
    })
}
