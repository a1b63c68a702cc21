//! The person, who answers questions and has a life of their own in the repository.

use lanework_engine::tasks::Phase;
use lanework_engine::{Event, NodeId};
use lanework_workflow::Budget;

use super::{Odds, World};
use crate::tasks::repo::Change;
use crate::tasks::{WORKFLOW, generate};

impl World {
    pub fn answer_all(&mut self) {
        self.questions().into_iter().for_each(|node| self.answer(node));
        self.sync();
    }

    /// Pulls, and commits to the target.
    pub fn commit(&mut self, change: Change) {
        let change = self.repo.write(change);
        self.repo.target = self.repo.commit(self.repo.newest(), Some(change));
    }

    /// Clears all that is in the way, and lifts every limit.
    pub fn mend(&mut self) {
        (self.odds, self.is_checkout_in_the_way) = (Odds::default(), false);
        self.commit(Change { breaks: Some(false), ..Change::default() });
        self.ci.values_mut().for_each(|(_, passes)| *passes = true);
        self.board.iter_mut().for_each(|ticket| ticket.snag = None);
        (self.workflow.budget, self.terms.deadline_ms) = (Budget::default(), None);
        self.workflow.steps.clone_from(&WORKFLOW.steps);
    }

    pub(super) fn questions(&self) -> Vec<NodeId> {
        let asking = self.state.open_nodes().filter(|node| node.open_question().is_some());
        asking.map(|node| node.id).collect()
    }

    pub(super) fn answer(&mut self, node: NodeId) {
        let has_choices = !self.state.node(node).open_question().unwrap().choices.is_empty();
        let answer = match self.chance(2.0 * self.odds.blunder) {
            true => self.dice.choice(["skip", "skip", "abort"]).unwrap(),
            false if has_choices => "retry",
            false => "Use the other one.",
        };
        self.record(Event::Answered { node, answer: answer.into(), by_default: false });
    }

    pub fn meddle(&mut self) {
        let is_green = self.repo.is_green(self.repo.newest());
        let chosen = self.dice.usize(..self.board.len().max(1));
        match self.dice.u8(..10) {
            0..4 if !is_green => self.commit(Change { breaks: Some(false), ..Change::default() }),
            0..4 if self.is_checkout_in_the_way => self.is_checkout_in_the_way = false,
            0 => self.commit(Change { breaks: Some(true), ..Change::default() }),
            1 => self.is_checkout_in_the_way = true,
            2 | 3 => self.commit(Change { line: Some(0), ..Change::default() }),
            4 | 5 if self.terms.push && self.repo.newest() == self.repo.remote => {
                let breaks = self.chance(0.2).then_some(true);
                let change = self.repo.write(Change { breaks, ..Change::default() });
                self.repo.remote = self.repo.commit(self.repo.remote, Some(change));
            }
            6 if self.board.len() < 12 => {
                let number = 100 + self.dice.usize(..1_000_000);
                self.board.push(generate::ticket(&mut self.dice, number, &self.board));
            }
            7 if !self.board.is_empty() => {
                let gone = self.board.remove(chosen).id;
                self.board.iter_mut().for_each(|ticket| ticket.after.retain(|id| *id != gone));
            }
            8 if let Some(ticket) = self.board.get_mut(chosen) => {
                (ticket.rank, ticket.snag) = (self.dice.u32(..3), None);
                ticket.brief.push('!');
            }
            9 => self.pick_by_hand(),
            _ => {}
        }
    }

    /// Lands a queued task's commit without waiting for the run.
    fn pick_by_hand(&mut self) {
        let mut tasks = self.state.open_nodes().filter_map(|node| self.state.task(node));
        let queued = tasks.find(|(_, task)| task.phase == Phase::Queued);
        let Some((node, id)) = queued.map(|(node, task)| (node.id, task.id.clone())) else {
            return;
        };
        drop(tasks);
        let picked = self.repo.commit(self.repo.newest(), self.work(node).map(|it| it.1));
        if self.repo.is_green(picked) && !self.repo.landed.contains_key(&id) {
            self.repo.target = picked;
            self.repo.landed.insert(id, picked);
            self.books.picked.insert(node);
        }
    }
}
