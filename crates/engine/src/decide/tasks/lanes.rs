//! Who gets a lane. Tasks that were sent back go before new ones, and none starts unless the budget is
//! expected to see it, and all that are under way, through review.

use std::collections::BTreeSet;

use lanework_types::Usd;
use lanework_workflow::Crew;

use crate::decide::Plan;
use crate::tasks::{Health, Phase, Shift, Task, TaskMove, Ticket};
use crate::{Event, Exceeded, Node, NodeId, Overrun, State};

/// What a round is taken to cost until the run has seen one.
const FIRST_GUESS_DOLLARS: f64 = 2.0;
/// A whole round, as a multiple of its builder's cost.
const ROUND_PER_BUILD: f64 = 1.5;
/// How many of the best ready tickets are searched for one that shares no file with work in hand.
const LOOKAHEAD: usize = 100;

/// Why work that is ready has no lane.
#[derive(Clone, Copy)]
pub(super) enum Shortage {
    Money { limit: Exceeded, left: Usd, needed: Usd },
    Time,
}

/// A task that was sent back, or a new ticket.
type Claim<'a> = (Option<(&'a Node, &'a Task)>, &'a Ticket);

impl<'a> Plan<'a> {
    pub(super) fn give_out_lanes(&mut self, node: &'a Node, shift: &'a Shift) -> Option<Shortage> {
        let state = self.state;
        let tasks: Vec<(&Node, &Task)> =
            state.members(node).filter_map(|it| Some((it, it.task.as_deref()?))).collect();
        let lanes = shift.terms.lanes as usize;
        let mut free =
            lanes.saturating_sub(tasks.iter().filter(|it| it.1.phase.takes_a_lane()).count());
        let mut held: BTreeSet<u32> = tasks.iter().filter_map(|(_, task)| task.slot).collect();
        let ticket = |task: &Task| shift.ticket(&task.id);
        let is_busy = |task: &Task| task.phase != Phase::Waiting && !task.phase.needs_a_person();
        let mut busy: Vec<&Ticket> =
            tasks.iter().filter(|it| is_busy(it.1)).filter_map(|it| ticket(it.1)).collect();
        let mut purse = Purse::new(state, node, shift, &tasks);

        for (begun, ticket) in self.claims(node, shift, &tasks) {
            if free == 0 || (begun.is_none() && held.len() >= 2 * lanes) {
                break;
            }
            let own_slot = begun.and_then(|(_, task)| task.slot);
            // Each candidate under review keeps its folder, so slow reviews hold new work back.
            if (own_slot.is_none() && held.len() >= 2 * lanes)
                || busy.iter().any(|other| other.overlaps(ticket))
            {
                continue;
            }
            if shift.terms.deadline_ms.is_some_and(|deadline| state.now.wall_ms >= deadline) {
                return Some(Shortage::Time);
            }
            if let Err(shortage) = purse.promise(begun.is_some()) {
                return Some(shortage);
            }
            let slot = own_slot.unwrap_or_else(|| free_slot(begun.map(|it| it.1), &tasks, &held));
            let id = begun.map_or_else(|| self.begin_task(node, ticket), |(node, _)| node.id);
            let has_long_log =
                begun.and_then(|(_, task)| task.setbacks.last()).is_some_and(|last| {
                    last.digest.is_none() && last.run.as_ref().is_some_and(|run| run.cut)
                });
            let phase = if has_long_log { Phase::Scouting } else { Phase::Preparing };
            self.record(Event::TaskMoved { node: id, moved: TaskMove::TookLane(slot) });
            self.record(Event::TaskMoved { node: id, moved: TaskMove::Entered(phase) });
            free -= 1;
            held.insert(slot);
            busy.push(ticket);
        }
        None
    }

    /// The work that may have a lane, best first.
    fn claims<'t>(
        &mut self,
        node: &Node,
        shift: &'a Shift,
        tasks: &'t [(&'a Node, &'a Task)],
    ) -> impl Iterator<Item = Claim<'a>> + use<'a, 't> {
        let state = self.state;
        let mender = state.mender(shift);
        let goes_on = self.admits_work()
            && state.exceeded(node).is_none()
            && (shift.health == Health::Green || mender.is_some())
            && shift.red_push().is_none();
        let takes_new = goes_on && self.admits_new_work() && shift.closing.is_none();
        let sent_back = tasks.iter().filter(move |(_, task)| {
            goes_on && task.phase == Phase::Waiting && shift.drops(task).is_none()
        });
        let sent_back = sent_back.filter_map(|&it| Some((Some(it), shift.ticket(&it.1.id)?)));
        let unbegun_mender =
            mender.filter(|ticket| ticket.snag.is_none() && !shift.begun.contains_key(&ticket.id));
        let new = unbegun_mender.into_iter().chain(shift.ready().take(if mender.is_none() {
            LOOKAHEAD
        } else {
            0
        }));
        sent_back.chain(new.take_while(move |_| takes_new).map(|ticket| (None, ticket)))
    }

    fn begin_task(&mut self, parent: &Node, ticket: &Ticket) -> NodeId {
        let node = self.new_node();
        self.record(Event::TaskStarted { node, parent: parent.id, task: ticket.id.clone() });
        node
    }
}

/// The task's last folder, or else one that no queued task may want back, or else any.
fn free_slot(own: Option<&Task>, tasks: &[(&Node, &Task)], held: &BTreeSet<u32>) -> u32 {
    let homes: BTreeSet<u32> = tasks.iter().filter_map(|(_, task)| task.home()).collect();
    let in_use = held.iter().chain(&homes).max().map_or(0, |last| last + 1);
    let unwanted = (0..in_use).filter(|slot| !homes.contains(slot));
    let mut choices = own.and_then(Task::home).into_iter().chain(unwanted).chain(0..);
    choices.find(|slot| !held.contains(slot)).unwrap_or_default()
}

/// The tightest dollar limit around a shift, and how much of it is spoken for.
struct Purse {
    limit: Option<(Exceeded, Usd)>,
    promised: Usd,
    is_anyone_at_work: bool,
    expected: Usd,
    cheapest: Usd,
}

impl Purse {
    fn new(state: &State, node: &Node, shift: &Shift, tasks: &[(&Node, &Task)]) -> Purse {
        let limits = state.lineage(node).filter_map(|scope| {
            let (limit, used) = (state.cap(scope)?, scope.usd());
            Some((
                Exceeded { scope: scope.id, overrun: Overrun::Cost { limit, used } },
                limit - used,
            ))
        });
        let limit = limits.min_by_key(|(_, left)| *left);
        let under_way = tasks.iter().filter(|(_, task)| task.phase.is_under_way());
        let spent: Vec<Usd> = under_way.map(|(node, task)| node.usd() - task.usd_before).collect();
        let known = |role| {
            let step = state.tasks_step(node)?.member(role)?;
            state.known_costs.get(&step.id).copied()
        };
        // The latest rounds are the best guide, and keep this cheap however many have landed.
        let recent = &shift.round_costs[shift.round_costs.len().saturating_sub(20)..];
        let expected = if recent.is_empty() {
            let seen = spent.iter().copied().chain(known(Crew::Worker)).max().unwrap_or_default();
            seen.scaled(ROUND_PER_BUILD).max(Usd::new(FIRST_GUESS_DOLLARS))
        } else {
            total(recent.iter().copied()).scaled(1.0 / recent.len() as f64)
        };
        let review = known(Crew::Reviewer).unwrap_or_default();
        Purse {
            limit,
            promised: total(spent.iter().map(|&spent| (expected - spent).max(review))),
            is_anyone_at_work: !spent.is_empty(),
            expected,
            cheapest: recent.iter().copied().min().unwrap_or_default(),
        }
    }

    /// With nobody at work, what is left may go on one round that has a chance.
    fn promise(&mut self, is_repair: bool) -> Result<(), Shortage> {
        if let Some((limit, left)) = self.limit {
            let last_chance = !self.is_anyone_at_work && (is_repair || self.cheapest <= left);
            if self.promised + self.expected > left && !last_chance {
                return Err(Shortage::Money { limit, left, needed: self.cheapest });
            }
        }
        self.promised += self.expected;
        self.is_anyone_at_work = true;
        Ok(())
    }
}

fn total(amounts: impl Iterator<Item = Usd>) -> Usd {
    amounts.fold(Usd::ZERO, |sum, amount| sum + amount)
}
