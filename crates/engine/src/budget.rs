//! Nested budgets. A limit is worked out from the ledger whenever it is needed, so a resumed run
//! can take new limits and parallel steps draw on one pool.

use std::fmt;

use lanework_types::Usd;
use lanework_workflow::{Allocation, Budget, OnExceeded, StepKind};
use serde::{Deserialize, Serialize};

use crate::state::has_attempts;
use crate::{Action, Flight, Node, NodeId, NodeKind, State};

/// A limit that has been reached. Stored in journals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exceeded {
    /// The node whose limit it is.
    pub scope: NodeId,
    pub overrun: Overrun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Overrun {
    Cost {
        limit: Usd,
        used: Usd,
    },
    Time {
        limit_ms: u64,
        used_ms: u64,
    },
    OutputTokens {
        limit: u64,
        used: u64,
    },
    ContextTokens {
        limit: u64,
        used: u64,
    },
    /// A step's `timeout`, which unlike its budget begins anew with each try.
    Timeout {
        limit_ms: u64,
    },
}

impl Exceeded {
    pub fn is_timeout(&self) -> bool {
        matches!(self.overrun, Overrun::Timeout { .. })
    }
}

impl fmt::Display for Overrun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Overrun::Cost { limit, used } => write!(f, "{used} spent of {limit}"),
            Overrun::Time { limit_ms, used_ms } => {
                write!(f, "{:.1} s used of {} s", used_ms as f64 / 1e3, limit_ms as f64 / 1e3)
            }
            Overrun::Timeout { limit_ms } => {
                write!(f, "timed out after {} s", limit_ms as f64 / 1e3)
            }
            Overrun::OutputTokens { limit, used } => {
                write!(f, "{used} output tokens used of {limit}")
            }
            Overrun::ContextTokens { limit, used } => {
                write!(f, "{used} context tokens used of {limit}")
            }
        }
    }
}

/// What a node may still use, under its own limits and those of every node that holds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub usd: Option<Usd>,
    pub time_ms: Option<u64>,
}

impl State {
    pub fn left(&self, node: &Node) -> Limits {
        Limits {
            usd: self.lineage(node).filter_map(|scope| Some(self.cap(scope)? - scope.usd())).min(),
            time_ms: self.lineage(node).filter_map(|scope| self.time_left_ms(scope)).min(),
        }
    }

    /// Names an exceeded limit for a person.
    pub fn describe(&self, exceeded: &Exceeded) -> String {
        match self.nodes.get(exceeded.scope.0 as usize).filter(|scope| scope.id != NodeId::RUN) {
            Some(scope) if exceeded.is_timeout() => format!("{} {}", scope.label, exceeded.overrun),
            Some(scope) => format!("the budget of {} is spent: {}", scope.label, exceeded.overrun),
            None => format!("the run's budget is spent: {}", exceeded.overrun),
        }
    }

    /// The innermost limit that `node` has reached.
    pub(crate) fn exceeded(&self, node: &Node) -> Option<Exceeded> {
        self.lineage(node)
            .find_map(|scope| Some(Exceeded { scope: scope.id, overrun: self.overrun(scope)? }))
    }

    /// The same among limits on time, which are all that can stop a program that spends nothing.
    pub(crate) fn out_of_time(&self, node: &Node) -> Option<Exceeded> {
        self.lineage(node).find_map(|scope| {
            Some(Exceeded { scope: scope.id, overrun: self.time_overrun(scope)? })
        })
    }

    /// The run's own limit, if that has been reached.
    pub(crate) fn run_exceeded(&self) -> Option<Exceeded> {
        self.exceeded(self.root())
    }

    /// The clock reading at which `node`, as it is going, runs out of time.
    pub(crate) fn deadline_ms(&self, node: &Node) -> Option<u64> {
        let ticking = |scope: &&Node| {
            !self.has_own_clock(scope) || (call_of(scope).is_some() && !is_queued(scope))
        };
        let left_ms =
            self.lineage(node).filter(ticking).filter_map(|scope| self.time_left_ms(scope));
        let timeouts = self.lineage(node).filter_map(|scope| Some(self.timeout(scope)?.1));
        left_ms.map(|left_ms| self.now.clock_ms.saturating_add(left_ms)).chain(timeouts).min()
    }

    /// Whether it is no failure for `node` to be cut short by `exceeded`. In a hank the nearest policy
    /// decides. A native step cannot speak for a budget around it, and the run's can be raised.
    pub(crate) fn completes(&self, node: &Node, exceeded: &Exceeded) -> bool {
        let policy = |node| self.lineage(node).find_map(|scope| self.budget(scope)?.on_exceeded);
        match self.workflow.native {
            _ if exceeded.is_timeout() => false,
            None => policy(node) != Some(OnExceeded::Fail),
            Some(_) => {
                let mut owner = self.lineage(node).filter(|scope| scope.id == exceeded.scope);
                exceeded.scope != NodeId::RUN
                    && policy(node) == Some(OnExceeded::Complete)
                    && owner.next().and_then(policy) == Some(OnExceeded::Complete)
            }
        }
    }

    /// What `node` leaves unspent of a strict share.
    pub(crate) fn forfeit(&self, node: &Node) -> Usd {
        let strict_share = || {
            let (pool, budget) =
                self.pool(node).and_then(|pool| Some((pool, self.budget(pool)?)))?;
            let share = budget.shares.get(node.step_id()?)?;
            (budget.allocation == Allocation::ProportionalStrict)
                .then_some(self.total(pool)?.scaled(*share))
        };
        strict_share().map_or(Usd::ZERO, |share| share - node.usd())
    }

    /// The nearest node above `node` that has a budget to share out.
    pub(crate) fn pool<'a>(&'a self, node: &'a Node) -> Option<&'a Node> {
        self.lineage(node)
            .skip(1)
            .find(|outer| matches!(outer.kind, NodeKind::Run | NodeKind::Step(_)))
    }

    fn budget(&self, node: &Node) -> Option<&Budget> {
        match node.kind {
            NodeKind::Run => Some(&self.workflow.budget),
            NodeKind::Step(_) => self.step(node).map(|step| &step.budget),
            NodeKind::Round(_) | NodeKind::Task | NodeKind::Duty(_) => None,
        }
    }

    fn has_own_clock(&self, node: &Node) -> bool {
        self.step(node).is_some_and(has_attempts)
    }

    /// A step's timeout, and the clock reading at which it runs out. A question keeps its own.
    fn timeout(&self, node: &Node) -> Option<(u64, u64)> {
        let step = self.step(node).filter(|step| !matches!(step.kind, StepKind::Ask(_)))?;
        let limit_ms = step.timeout_ms?;
        let since_ms = match has_attempts(step) {
            true => {
                let attempt = node
                    .work
                    .attempt
                    .as_ref()
                    .filter(|it| !it.ended && it.held_since_ms.is_none() && !is_queued(node))?;
                attempt.started.clock_ms + attempt.held_ms
            }
            false => node.timer_ms,
        };
        Some((limit_ms, since_ms.saturating_add(limit_ms)))
    }

    fn time_overrun(&self, node: &Node) -> Option<Overrun> {
        let used_ms = self.time_used_ms(node);
        if let Some(limit_ms) = self.max_time_ms(node).filter(|&limit| used_ms >= limit) {
            return Some(Overrun::Time { limit_ms, used_ms });
        }
        let (limit_ms, _) =
            self.timeout(node).filter(|&(_, due_ms)| self.now.clock_ms >= due_ms)?;
        Some(Overrun::Timeout { limit_ms })
    }

    fn overrun(&self, node: &Node) -> Option<Overrun> {
        let budget = self.budget(node)?;
        if let Some(limit) = self.cap(node).filter(|&limit| node.usd() >= limit) {
            return Some(Overrun::Cost { limit, used: node.usd() });
        }
        if let Some(overrun) = self.time_overrun(node) {
            return Some(overrun);
        }
        // Token limits are per attempt.
        let attempt = node.work.attempt.as_ref().filter(|attempt| !attempt.ended)?;
        let spend = attempt.spend
            + node.work.flight.as_ref().map(|flight| flight.spend).unwrap_or_default();
        if let Some(limit) = budget.max_output_tokens.filter(|&limit| spend.tokens.output >= limit)
        {
            return Some(Overrun::OutputTokens { limit, used: spend.tokens.output });
        }
        let limit = budget.max_context_tokens.filter(|&limit| spend.peak_context >= limit)?;
        Some(Overrun::ContextTokens { limit, used: spend.peak_context })
    }

    /// A step's own clock runs only while its agent or its command does.
    fn time_used_ms(&self, node: &Node) -> u64 {
        if !self.has_own_clock(node) {
            return self.elapsed_ms(node);
        }
        node.work.agent_ms + call_of(node).map_or(0, |call| call.worked_ms(self.now.clock_ms))
    }

    fn time_left_ms(&self, node: &Node) -> Option<u64> {
        Some(self.max_time_ms(node)?.saturating_sub(self.time_used_ms(node)))
    }

    fn max_time_ms(&self, node: &Node) -> Option<u64> {
        self.budget(node)?.max_time_ms.into_iter().chain(self.patience_ms(node)).min()
    }

    /// The most that `node` may spend however much its pool has left.
    pub(crate) fn cap(&self, node: &Node) -> Option<Usd> {
        [self.budget(node)?.max_usd, self.allotment(node)].into_iter().flatten().min()
    }

    /// The dollars that a pool shares out: its cap, or what there was left when it started.
    fn total(&self, pool: &Node) -> Option<Usd> {
        let available =
            self.pool(pool).and_then(|outer| Some(self.total(outer)? - (outer.usd() - pool.usd())));
        [self.cap(pool), available].into_iter().flatten().min()
    }

    /// What a proportional pool sets aside for `node`.
    fn allotment(&self, node: &Node) -> Option<Usd> {
        let pool = self.pool(node).filter(|pool| pool.shift.is_none())?;
        let budget = self.budget(pool).filter(|budget| budget.allocation != Allocation::Shared)?;
        let (step, total) = (self.step(node)?, self.total(pool)?);
        let part = match budget.shares.get(&step.id) {
            Some(share) => Some(total.scaled(*share)),
            None if step.agent().is_some() && step.budget.max_usd.is_some() => None,
            None => {
                let later = self.sequence(self.parent(node)?).iter().skip(self.position(node)? + 1);
                let rivals = later.filter(|step| {
                    !budget.shares.contains_key(&step.id) && step.budget.max_usd.is_none()
                });
                let unshared = 1.0 - budget.shares.values().sum::<f64>();
                Some(total.scaled(unshared / (1 + rivals.count()) as f64))
            }
        };
        let unforfeited =
            (!pool.forfeited.is_zero()).then(|| total - pool.forfeited - (pool.usd() - node.usd()));
        [part, unforfeited].into_iter().flatten().min()
    }
}

fn call_of(node: &Node) -> Option<&Flight> {
    node.work.flight.as_deref().filter(|it| matches!(it.action, Action::Call(_) | Action::Command))
}

/// Whether it waits for a worker, which none of its own limits counts.
fn is_queued(node: &Node) -> bool {
    node.work.flight.as_ref().is_some_and(|flight| flight.queued_since_ms.is_some())
}
