//! Steps that run others one at a time: the run, groups, used workflows, loops and rounds.

use std::cmp::Reverse;

use lanework_types::{Failure, FailureKind};
use lanework_workflow::template::{TemplateError, value_of};
use lanework_workflow::{Input, LoopStep, Outputs, Step, StepKind, Until, limits};
use serde_json::{Map, Value};

use super::ending::retry_wait_ms;
use super::{Plan, broken};
use crate::scope::Names;
use crate::{Ending, Event, Exceeded, LoopEnd, Node, NodeId, NodeKind, Outcome, State};

impl<'a> Plan<'a> {
    /// Moves a sequence past a step that has ended. The run and rounds have no `step` of their own.
    pub(super) fn advance_sequence(&mut self, node: &'a Node, step: Option<&Step>) {
        let state = self.state;
        if node.open_children == 0 && !node.to_reopen.is_empty() && is_past_limit(state, node) {
            return self.skip(node, "there are now fewer rounds or items");
        }
        if node.open_children > 0
            || self.binds_inputs(node, step)
            || self.reopens(node, 1)
            || self.answers_for_failure(node, step)
        {
            return;
        }
        let is_run = node.id == NodeId::RUN;
        let goes_on = early_end(state, node).is_none() && state.conclusion.is_none();
        if let Some(next) = state.sequence(node).get(node.cursor).filter(|_| goes_on) {
            let admitted = if is_run { self.admits_new_work() } else { self.admits_work() };
            if admitted && !state.awaits_order() {
                self.start_step(node, next);
            }
            return;
        }
        let has_given = if is_run { state.outputs.is_some() } else { node.gave.is_some() };
        let signature = Signature::of(state, node, step);
        match (signature.filter(|signature| !has_given && !signature.outputs.is_empty()), step) {
            (Some(signature), _) => match signature.outputs(state, node) {
                Ok(value) => self.record(Event::Gave { node: node.id, value }),
                Err(error) => {
                    self.give_up(node, step, "the workflow", broken("outputs", &error), None)
                }
            },
            (None, Some(step)) => self.succeed(node, step, None),
            (None, None) if !is_run => self.end(node, Outcome::Done, None),
            (None, None) if state.attention.is_none() && self.proposes(node) => {}
            (None, None) if state.attention.is_none() => {
                self.record(Event::SessionEnded(Ending::Done))
            }
            (None, None) => {}
        }
    }

    /// Works out the inputs of the run or of a used workflow, if that is still to do.
    pub(super) fn binds_inputs(&mut self, node: &Node, step: Option<&Step>) -> bool {
        let state = self.state;
        let Some(signature) = Signature::of(state, node, step).filter(|_| node.bound.is_none())
        else {
            return false;
        };
        match signature.inputs(state, node) {
            Ok(value) => self.record(Event::Bound { node: node.id, value }),
            Err(error) => self.give_up(node, step, "the workflow", broken("inputs", &error), None),
        }
        true
    }

    pub(super) fn advance_loop(&mut self, node: &'a Node, step: &Step, inner: &LoopStep) {
        let state = self.state;
        if let Until::Holds { limit, .. } = &inner.until
            && node.open_children == 0
            && (node.bound.is_none() || node.must_rebind)
        {
            return match limit.evaluate(state.context(state.scope(node), &limit.uses, Names::new()))
            {
                Ok(value)
                    if value
                        .as_u64()
                        .is_some_and(|count| count <= limits::MAX_ITERATIONS.into()) =>
                {
                    self.record(Event::Bound { node: node.id, value });
                }
                Ok(value) => self.fail(
                    node,
                    step,
                    misfit("`loop`", &value, "a whole number up to a million"),
                    None,
                ),
                Err(error) => self.fail(node, step, broken("`loop`", &error), None),
            };
        }
        if node.open_children > 0
            || self.reopens(node, 1)
            || self.answers_for_failure(node, Some(step))
        {
            return;
        }
        if let Some(why) = node.loop_end {
            let last_step = state.last_child(node).and_then(|round| state.last_child(round));
            return self.succeed(
                node,
                step,
                last_step.and_then(|last| last.exceeded).filter(|_| why == LoopEnd::Budget),
            );
        }
        match why_it_ends(state, node, inner) {
            Ok(Some(why)) => self.record(Event::LoopStopped { node: node.id, why }),
            Ok(None) if self.admits_new_work() => {
                self.start_round(node, format!("#{}", node.children.len()))
            }
            Ok(None) => {}
            Err(error) => self.fail(node, step, broken("`until`", &error), None),
        }
    }

    pub(super) fn start_step(&mut self, parent: &Node, step: &Step) {
        let suffix = self.state.suffix(parent);
        let node = self.new_node();
        self.record(Event::StepStarted {
            node,
            parent: parent.id,
            step: step.id.clone(),
            label: format!("{}{suffix}", step.id),
        });
    }

    pub(super) fn start_round(&mut self, parent: &Node, label: String) {
        let node = self.new_node();
        self.record(Event::RoundStarted { node, parent: parent.id, label });
    }

    /// Gives up to `room` failed children their next go. True while any is still due one.
    pub(super) fn reopens(&mut self, node: &Node, room: usize) -> bool {
        let state = self.state;
        let is_due = |&child: &NodeId| !(state.awaits_order() && state.is_agent(state.node(child)));
        if node.to_reopen.front().is_some_and(is_due)
            && self.admits_work()
            && !self.awaits_retry(node)
        {
            node.to_reopen
                .iter()
                .take(room)
                .for_each(|&child| self.record(Event::Reopened { node: child }));
        }
        !node.to_reopen.is_empty()
    }

    /// Retries or fails `node` if a step under it failed, and says whether one did.
    pub(super) fn answers_for_failure(&mut self, node: &'a Node, step: Option<&Step>) -> bool {
        let state = self.state;
        // A step's own fault, such as a conflict, comes before the failures under it.
        let failed_child = |node: &&'a Node| {
            let failed = node.failed_children.iter().map(|&id| state.node(id));
            failed
                .min_by_key(|child| (Reverse(child.obstacle), child.id))
                .filter(|_| node.work.fault.is_none())
        };
        let Some(origin) = std::iter::successors(failed_child(&node), failed_child).last() else {
            return false;
        };
        let Some(failure) = origin.outcome.as_ref().and_then(Outcome::fatal) else { return false };
        let exceeded = origin
            .exceeded
            .filter(|exceeded| state.workflow.native.is_some() && exceeded.scope <= node.id);
        match step.and_then(|step| retry_wait_ms(node, step, failure, exceeded.as_ref())) {
            Some(in_ms) => self.record(Event::RetryScheduled { node: node.id, in_ms }),
            None => self.give_up(node, step, &origin.label, failure.clone(), exceeded),
        }
        true
    }

    /// Fails any kind of node, for what went wrong at `origin`.
    fn give_up(
        &mut self,
        node: &Node,
        step: Option<&Step>,
        origin: &str,
        failure: Failure,
        exceeded: Option<Exceeded>,
    ) {
        match step {
            Some(step) => self.fail(node, step, failure, exceeded),
            None if node.id == NodeId::RUN => {
                self.record(Event::SessionEnded(Ending::Failed { step: origin.into(), failure }))
            }
            None => self.end(node, Outcome::Failed { failure, ignored: false }, None),
        }
    }
}

/// What a native workflow, run or used, takes and gives.
struct Signature<'a> {
    given: &'a [Input],
    defaults: &'a [Input],
    outputs: &'a Outputs,
}

impl<'a> Signature<'a> {
    fn of(state: &'a State, node: &Node, step: Option<&'a Step>) -> Option<Signature<'a>> {
        match (step.map(|step| &step.kind), state.workflow.native.as_ref()?) {
            (Some(StepKind::Use(used)), _) => Some(Signature {
                given: &used.given,
                defaults: &used.defaults,
                outputs: &used.outputs,
            }),
            (None, native) if node.id == NodeId::RUN => {
                Some(Signature { given: &[], defaults: &native.inputs, outputs: &native.outputs })
            }
            _ => None,
        }
    }

    fn inputs(&self, state: &State, node: &Node) -> Result<Value, TemplateError> {
        let mut inputs = Value::Object(Map::new());
        for Input { name, value } in self.given {
            inputs[name] = state.evaluate(state.scope(node), value, Names::new())?;
        }
        for Input { name, value } in self.defaults {
            inputs[name] =
                state.evaluate(node, value, vec![("inputs".into(), value_of(&inputs))])?;
        }
        Ok(inputs)
    }

    fn outputs(&self, state: &State, node: &Node) -> Result<Value, TemplateError> {
        let outputs = self.outputs.iter().map(|(name, value)| {
            match state.evaluate(node, value, Names::new()) {
                // The steps that it reads may never have started.
                Err(_) if state.conclusion.is_some() => Ok((name.clone(), Value::Null)),
                value => Ok((name.clone(), value?)),
            }
        });
        outputs.collect::<Result<_, _>>().map(Value::Object)
    }
}

/// The failure of a step whose `part` came to the wrong kind of value.
pub(super) fn misfit(part: &str, value: &Value, wanted: &str) -> Failure {
    let value = lanework_types::text::one_line(&value.to_string(), 100);
    Failure::fatal(
        FailureKind::Workflow,
        format!("its {part} came to {value}, which is not {wanted}"),
    )
}

fn why_it_ends(
    state: &State,
    node: &Node,
    inner: &LoopStep,
) -> Result<Option<LoopEnd>, TemplateError> {
    let last_round = state.last_child(node);
    let at_limit = |limit: usize| (node.children.len() >= limit).then_some(LoopEnd::IterationLimit);
    let holds = |round: &Node| match &inner.until {
        Until::Holds { condition: Some(test), .. } => {
            test.holds(state.context(round, &test.uses, Names::new()))
        }
        _ => Ok(false),
    };
    if let Some((round, why)) = last_round.and_then(|round| Some((round, early_end(state, round)?)))
    {
        let is_whole = round.cursor == inner.steps.len();
        return Ok(Some(if is_whole && holds(round) == Ok(true) {
            LoopEnd::ConditionHeld
        } else {
            why
        }));
    }
    Ok(match &inner.until {
        _ if state.conclusion.is_some() => Some(LoopEnd::Concluded),
        Until::Iterations(limit) => at_limit(*limit as usize),
        Until::ContextExceeded => {
            let succeeded = |&id: &NodeId| state.node(id).outcome == Some(Outcome::Done);
            last_round
                .filter(|round| !round.children.iter().any(succeeded))
                .map(|_| LoopEnd::NoProgress)
        }
        Until::Holds { .. } if last_round.map_or(Ok(false), holds)? => Some(LoopEnd::ConditionHeld),
        Until::Holds { .. } => {
            let is_spent =
                state.exceeded(node).is_some_and(|exceeded| state.completes(node, &exceeded));
            at_limit(node.bound.as_ref().and_then(|limit| limit.as_usize()).unwrap_or(0))
                .or(is_spent.then_some(LoopEnd::Budget))
        }
    })
}

/// Why the loop of `round` ends after the step that last ran in it, whatever else was planned.
fn early_end(state: &State, round: &Node) -> Option<LoopEnd> {
    let last = state.last_child(round)?;
    let until = loop_rule(state, last)?;
    // The run's own budget can be raised, so it holds the loop where it is instead. Only in a hank
    // does a step's own budget end its loop.
    let ends_it =
        |scope| scope != NodeId::RUN && (scope < round.id || state.workflow.native.is_none());
    if last.exceeded.is_some_and(|exceeded| ends_it(exceeded.scope)) {
        return Some(LoopEnd::Budget);
    }
    let context_exceeded =
        last.work.attempt.as_ref().is_some_and(|attempt| attempt.context_exceeded);
    (context_exceeded && *until == Until::ContextExceeded).then_some(LoopEnd::ContextExceeded)
}

/// Whether an edit has left the loop or the `forEach` of `round` too short to reach it.
fn is_past_limit(state: &State, round: &Node) -> bool {
    let limit = || {
        let owner = state.parent(round)?;
        match &state.step(owner)?.kind {
            StepKind::Loop(LoopStep { until: Until::Iterations(limit), .. }) => {
                Some(*limit as usize)
            }
            StepKind::Loop(_) => owner.bound.as_ref()?.as_usize(),
            _ => owner.bound.as_ref()?.len(),
        }
    };
    matches!(round.kind, NodeKind::Round(index) if limit().is_some_and(|limit| index >= limit))
}

/// What ends the loop that `node` is directly in.
pub(super) fn loop_rule<'a>(state: &'a State, node: &Node) -> Option<&'a Until> {
    match &state.step(state.iteration(node)?.0)?.kind {
        StepKind::Loop(inner) => Some(&inner.until),
        _ => None,
    }
}
