//! What a task's agents do.

use lanework_engine::{ActionOutcome, CallEnd, CallEnding, NodeId};
use lanework_types::{Failure, FailureKind, Spend, Usd};
use lanework_workflow::Crew;
use serde_json::{Value, json};

use super::World;
use crate::tasks::books::Pass;
use crate::tasks::repo::Change;

impl World {
    pub(super) fn call(&mut self, id: NodeId, is_cut_off: bool) -> ActionOutcome {
        let node = self.state.node(id);
        let (role, task) = (self.state.crew(node).unwrap(), node.parent.unwrap());
        let result = match role {
            Crew::Scout => None,
            Crew::Reviewer | Crew::Security => Some(self.review(task, role)),
            _ => Some(self.build(task)),
        };
        let (ending, result) = match self.chance(self.odds.blunder / 2.0).then(|| self.dice.u8(..6))
        {
            _ if is_cut_off => (CallEnding::Cancelled, None),
            Some(0) => {
                (CallEnding::Failed(Failure::fatal(FailureKind::Billing, "no credit")), None)
            }
            Some(1) => (CallEnding::Failed(Failure::fatal(FailureKind::Agent, "broke")), None),
            Some(2) => (CallEnding::Failed(Failure::retriable(FailureKind::Server, "busy")), None),
            Some(_) => (CallEnding::Success, result.map(|_| Err("no result".into()))),
            None => (CallEnding::Success, result.map(Ok)),
        };
        if matches!(&result, Some(Ok(review)) if review["verdict"] == "PASS" && review["findings"] == json!([]))
        {
            self.passed(task, Pass::Review(role.name()));
        }
        ActionOutcome::Called(Box::new(CallEnd {
            ending,
            spend: Spend::reported(Usd::new(if role.builds() { 1.0 } else { 0.25 })),
            conversation: None,
            context_exceeded: false,
            exit: None,
            text: "Done.".into(),
            result,
        }))
    }

    fn build(&mut self, node: NodeId) -> Value {
        let (blunder, friction) = (self.odds.blunder, self.odds.friction);
        let id = self.task(node).id.clone();
        let scripted = self.script.get_mut(&id).filter(|it| !it.is_empty()).map(|it| it.remove(0));
        let change = scripted.unwrap_or_else(|| Change {
            bad: self.chance(blunder),
            feud: self.chance(friction).then(|| self.dice.u8(..2)),
            line: self.chance(friction).then_some(0),
            breaks: (self.terms.baseline_red.as_ref() == Some(&id)).then_some(false),
            guarded: self.chance(0.2),
            unchecked: self.chance(0.2),
            keeps_markers: self.chance(blunder),
            task: None,
        });
        let check = (!change.unchecked).then_some("check");
        let change = self.repo.write(Change { task: Some(id), ..change });
        *self.lane(node) = Some(change);
        self.books.edits.insert(node, change);
        let status = match self.chance(blunder) {
            true => self.dice.choice(["blocked", "blocked", "partial", "failed"]).unwrap(),
            false => "complete",
        };
        let replan = self.chance(self.odds.replan).then_some("it cannot work");
        json!({ "status": status, "summary": "Built.", "check": check, "tests": [], "replan": replan })
    }

    fn review(&mut self, node: NodeId, role: Crew) -> Value {
        self.lane(node);
        let major = json!([{ "severity": "major", "title": role.name() }]);
        let (verdict, findings) = match self.chance(self.odds.blunder) {
            true if self.dice.bool() => ("PASS", major),
            true => ("FAIL", json!([])),
            false => ("PASS", json!([])),
        };
        json!({ "verdict": verdict, "summary": "Read.", "findings": findings })
    }
}
