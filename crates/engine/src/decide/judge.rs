//! What an attempt in progress does next, or what it has come to.

use lanework_types::{Failure, FailureKind};
use lanework_workflow::{AgentStep, OnExceeded};

use super::flow::awaits_full_context;
use crate::node::{Latest, Rig};
use crate::{
    Action, Attempt, Cancel, CheckpointKind, Exceeded, Node, Outcome, State, Turn, Verdict,
};

pub(super) enum Next {
    Action(Action),
    Verdict(Verdict),
}

pub(super) fn next(state: &State, node: &Node, agent: &AgentStep, attempt: &Attempt) -> Next {
    let Some(latest) = &attempt.latest else {
        return before_the_prompt(state, node, agent);
    };
    let exceeded = match latest {
        Latest::RigFailed(failure) => return failed(failure.clone()),
        Latest::RigCutOff => return Next::Verdict(Verdict::Interrupted),
        Latest::CallCutOff(Some(Cancel::Budget(exceeded))) => Some(*exceeded),
        _ => state.exceeded(node),
    };
    if let Some(exceeded) = exceeded {
        return over_budget(state, node, exceeded);
    }
    let completed = Next::Verdict(Verdict::Completed { exceeded: None });
    match (latest, &agent.exhaust, &attempt.conversation) {
        (Latest::CallFailed(_), exhaust, _)
            if attempt.context_exceeded
                && (exhaust.is_some() || awaits_full_context(state, node)) =>
        {
            completed
        }
        (Latest::CallFailed(failure), ..) => failed(failure.clone()),
        (Latest::Answered, Some(exhaust), Some(conversation))
            if !attempt.context_exceeded && attempt.extensions < exhaust.max_extensions =>
        {
            match node.work.rig {
                Rig::Broken => Next::Verdict(Verdict::Interrupted),
                _ => Next::Action(Action::Call(Turn::Extend(conversation.clone()))),
            }
        }
        (Latest::Answered, ..) => completed,
        _ => Next::Verdict(Verdict::Interrupted),
    }
}

fn before_the_prompt(state: &State, node: &Node, agent: &AgentStep) -> Next {
    let turn = match opening_turn(state, node, agent) {
        Ok(turn) => turn,
        Err(failure) => return failed(failure),
    };
    match node.work.rig {
        Rig::Done { checkpointed: false, .. } => {
            Next::Action(Action::Checkpoint(CheckpointKind::RigSetup))
        }
        Rig::Broken => Next::Verdict(Verdict::Interrupted),
        // No agent has run, so there is nothing to call complete.
        _ if state.exceeded(node).is_some() => Next::Verdict(Verdict::Interrupted),
        Rig::Pending if agent.rig.is_some() => Next::Action(Action::Rig),
        _ => Next::Action(Action::Call(turn)),
    }
}

fn over_budget(state: &State, node: &Node, exceeded: Exceeded) -> Next {
    Next::Verdict(match state.on_exceeded(node) {
        OnExceeded::Complete => Verdict::Completed { exceeded: Some(exceeded) },
        OnExceeded::Fail => Verdict::Failed {
            failure: Failure::fatal(FailureKind::Budget, state.describe(&exceeded)),
            exceeded: Some(exceeded),
        },
    })
}

fn failed(failure: Failure) -> Next {
    Next::Verdict(Verdict::Failed { failure, exceeded: None })
}

fn opening_turn(state: &State, node: &Node, agent: &AgentStep) -> Result<Turn, Failure> {
    let Some(previous) = agent.continues.then(|| previous_step(state, node)).flatten() else {
        return Ok(Turn::Fresh);
    };
    let conversation =
        previous.work.attempt.as_ref().and_then(|attempt| attempt.conversation.clone());
    let problem = match (&previous.outcome, conversation) {
        (Some(Outcome::Done), Some(conversation)) => return Ok(Turn::Continue(conversation)),
        (Some(Outcome::Done), None) => "was stopped before it began one",
        (Some(Outcome::Skipped { .. }), _) => "was skipped",
        _ => "failed",
    };
    let message = format!(
        "it continues the conversation of {}, which {problem}; set its continuationMode to \"fresh\"",
        previous.label
    );
    Err(Failure::fatal(FailureKind::Runtime, message))
}

/// The step that ran just before `node`, looking into loops and out of them.
fn previous_step<'a>(state: &'a State, node: &'a Node) -> Option<&'a Node> {
    let elder = state.lineage(node).find_map(|inner| {
        let siblings = &state.parent(inner)?.children;
        siblings.get(siblings.binary_search(&inner.id).ok()?.checked_sub(1)?)
    })?;
    std::iter::successors(Some(state.node(*elder)), |outer| state.last_child(outer)).last()
}
