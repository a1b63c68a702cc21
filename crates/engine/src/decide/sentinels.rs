//! Where a step's sentinels come into its attempt: loaded after the rig, drained before the verdict,
//! and unloaded once they have seen the attempt end.

use lanework_types::{Failure, FailureKind};
use lanework_workflow::Step;

use super::judge::{self, Next};
use super::{Plan, STOPPED};
use crate::node::Latest;
use crate::sentinels::{Objection, Stage};
use crate::{
    Action, Attempt, Cancel, CheckpointKind, Event, Exceeded, Node, NodeId, Question,
    SentinelAction, SentinelFact, Turn, Verdict,
};

const CONTINUE: &str = "continue";
const STOP: &str = "stop";

impl Plan<'_> {
    /// Whether the node's next move is to unload its sentinels, which this then makes.
    pub(super) fn unloads_sentinels(&mut self, node: &Node) -> bool {
        let work = &node.work;
        let is_due = work.sentinels.stage != Stage::Unloaded
            && (work.attempt.as_ref().is_some_and(|attempt| attempt.ended)
                || work.fault.is_some()
                || self.is_halted_hard());
        if is_due {
            self.start(node, Action::Sentinels(SentinelAction::Unload));
        }
        is_due
    }

    /// What the attempt does instead of `next`, if its sentinels have a say. `None` is to wait.
    pub(super) fn heed_sentinels(
        &mut self,
        node: &Node,
        step: &Step,
        attempt: &Attempt,
        next: Next,
    ) -> Option<Next> {
        let stage = node.work.sentinels.stage;
        let has_sentinels = step.agent().is_some_and(|agent| !agent.sentinels.is_empty());
        let next = match attempt.latest {
            Some(Latest::CallCutOff(Some(Cancel::Sentinel))) => self.picks_up(node, step, attempt),
            _ => next,
        };
        // A session may end during a wait, and must not take their work with it.
        let waits = attempt.objection.is_some() || attempt.held_since_ms.is_some();
        if (waits || matches!(next, Next::Verdict(_))) && stage == Stage::Watching {
            return Some(Next::Action(Action::Sentinels(SentinelAction::Drain)));
        }
        if let Some(objection) = &attempt.objection {
            return self.weigh(node, objection).map(Next::Verdict);
        }
        match (&next, &attempt.missed_by) {
            // No verdict from a guard is not a pass.
            (Next::Verdict(Verdict::Completed { exceeded: None }), Some(guard)) => {
                let words = "it has not judged all that the step did".to_owned();
                self.record_of(node, guard, SentinelFact::Objected { words, asks: true });
                None
            }
            (Next::Action(Action::Call(_) | Action::Checkpoint(CheckpointKind::RigSetup)), _)
                if has_sentinels && stage == Stage::Unloaded && !self.is_halted_hard() =>
            {
                Some(Next::Action(Action::Sentinels(SentinelAction::Load)))
            }
            _ => Some(next),
        }
    }

    /// What follows a call that a sentinel cut off: the same conversation, or else the prompt again.
    fn picks_up(&self, node: &Node, step: &Step, attempt: &Attempt) -> Next {
        let unbegun = Attempt { latest: None, ..attempt.clone() };
        match (judge::next(self.state, node, step, &unbegun), unbegun.conversation) {
            (Next::Action(Action::Call(_)), Some(own)) => {
                Next::Action(Action::Call(Turn::Proceed(own)))
            }
            (next, _) => next,
        }
    }

    /// The verdict that an objection comes to, once there is one.
    fn weigh(&mut self, node: &Node, objection: &Objection) -> Option<Verdict> {
        let (state, Objection { sentinel, words, asks }) = (self.state, objection);
        let stopped = |exceeded: Option<Exceeded>| {
            let message = format!("sentinel {sentinel} stopped it: {words}");
            Some(Verdict::Failed {
                failure: Failure::fatal(FailureKind::Workflow, message),
                exceeded,
            })
        };
        let outer_limit = state.parent(node).and_then(|outer| state.exceeded(outer));
        match node.work.asking.as_ref().map(|asking| asking.answer.as_deref()) {
            _ if !asks => return stopped(None),
            Some(Some(_)) if !self.takes_a_turn(node) => {}
            Some(Some(CONTINUE)) => self.record_of(node, sentinel, SentinelFact::Overruled),
            Some(Some(_)) => return stopped(None),
            _ if state.conclusion.is_some() => self.skip(node, STOPPED),
            // That limit leaves it no room, whatever the answer would be.
            _ if outer_limit.is_some_and(|limit| limit.scope != NodeId::RUN) => {
                return stopped(outer_limit);
            }
            Some(None) if !state.session.attended => {
                self.record(Event::Answered {
                    node: node.id,
                    answer: STOP.into(),
                    by_default: true,
                });
            }
            Some(None) => self.wake_for_outer_limits(node),
            None => {
                let question = Question {
                    text: format!(
                        "Sentinel {sentinel} objects: {words}\nContinue, or stop the step?"
                    ),
                    choices: vec![CONTINUE.into(), STOP.into()],
                    default: Some(STOP.into()),
                };
                self.record(Event::Asked { node: node.id, question });
            }
        }
        None
    }

    fn record_of(&mut self, node: &Node, sentinel: &str, fact: SentinelFact) {
        self.record(Event::Sentinel { node: node.id, id: sentinel.to_owned(), fact });
    }
}
