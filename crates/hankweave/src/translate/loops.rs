//! An iteration is reported once it is known whether another follows.

use lanework_engine::{LoopEnd, Node, Outcome};

use super::Pass;
use crate::plan::Reach;
use crate::shapes::object;

impl Pass<'_> {
    pub(super) fn start_iteration(&mut self, owner: &Node) {
        self.report_iteration(false);
        self.plan_loop(owner);
    }

    pub(super) fn plan_loop(&mut self, owner: &Node) {
        let (Some(id), Some((&last, earlier))) = (owner.step_id(), owner.children.split_last())
        else {
            return;
        };
        let stopped_after = owner.loop_end.map(|_| self.state.node(last).children.len());
        self.view.history.plan.reach(id, Reach { iteration: earlier.len(), stopped_after });
    }

    /// An iteration that failed is open again on resume, and is reported when it does complete.
    pub(super) fn end_iteration(&mut self, round: &Node) {
        self.view.round = (round.outcome == Some(Outcome::Done)).then_some(round.id);
    }

    pub(super) fn end_loop(&mut self, owner: &Node) {
        if owner.outcome.as_ref().and_then(Outcome::fatal).is_none() {
            self.report_iteration(true);
        }
    }

    /// A session that ends between iterations leaves the loop with more to do.
    pub(super) fn pause_loop(&mut self) {
        let owner = self.view.round.and_then(|round| self.state.parent(self.state.node(round)));
        if owner.is_some_and(|owner| owner.loop_end.is_none()) {
            self.report_iteration(false);
        }
    }

    fn report_iteration(&mut self, is_final: bool) {
        let state = self.state;
        let Some(round) = self.view.round.take().map(|round| state.node(round)) else { return };
        let Some(owner) = state.parent(round) else { return };
        let reason = match owner.loop_end {
            Some(LoopEnd::IterationLimit) => Some("iteration_limit"),
            Some(LoopEnd::ContextExceeded) => Some("context_exceeded"),
            Some(LoopEnd::NoProgress) => Some("failure"),
            // Hankweave's list of reasons has none for a budget.
            _ => None,
        };
        let spend = state.spend(round);
        let data = object! {
            "loopId": owner.label,
            "iteration": owner.children.binary_search(&round.id).ok(),
            "durationMs": state.elapsed_ms(round),
            "costUsd": spend.usd,
            "tokensUsed": spend.tokens.input.saturating_add(spend.tokens.output),
            "isFinal": is_final,
            "terminationReason": reason,
        };
        self.emit("loop.iteration.completed", data);
    }
}
