//! Tickets from a board or from a list, as what has changed since they were last read.

use std::collections::{BTreeMap, BTreeSet};

use lanework_boards::{Charter, Selection, Taken, Wanted};
use lanework_engine::tasks::{Phase, Survey, Terms, Ticket};
use lanework_engine::{Node, Outcome, State};
use lanework_lanes::Oid;
use lanework_types::text;
use lanework_workflow::{Argument, TaskSource};
use serde::Deserialize;
use serde_json::Value;

use super::Project;
use super::terms::evaluate;
use crate::Error;

pub(crate) enum Source {
    Board { named: Vec<String> },
    List(Vec<Ticket>),
}

/// What a shift knows already.
#[derive(Default)]
pub(crate) struct Known {
    tickets: BTreeMap<String, Ticket>,
    /// The tasks that have begun, and whether each has ended.
    begun: BTreeMap<String, bool>,
    queued: BTreeSet<String>,
    withdrawn: BTreeSet<String>,
    problems: Vec<String>,
    left: Vec<(String, String)>,
}

impl Known {
    pub(crate) fn of(state: &State, node: &Node) -> Known {
        let Some((_, shift)) = state.shift(node) else { return Known::default() };
        let begun =
            shift.begun.iter().map(|(id, &at)| (id.clone(), state.node(at).outcome.is_some()));
        let is_queued = |id: &&String| {
            state.task_for(shift, id).is_some_and(|(_, task)| task.phase == Phase::Queued)
        };
        Known {
            queued: shift.begun.keys().filter(is_queued).cloned().collect(),
            tickets: shift.tickets.iter().map(|it| (it.id.clone(), it.clone())).collect(),
            begun: begun.collect(),
            withdrawn: shift.withdrawn.clone(),
            problems: shift.problems.clone(),
            left: shift.left.clone(),
        }
    }

    /// `keeps` says whether a task that has begun goes on although `tickets` lacks it.
    fn news(self, tip: &Oid, found: Found, keeps: impl Fn(&str) -> bool) -> Survey {
        let Found { mut tickets, problems, mut left } = found;
        let present: BTreeSet<&str> = tickets.iter().map(|ticket| ticket.id.as_str()).collect();
        let is_withdrawn = |id: &&String| {
            !present.contains(id.as_str())
                && !self.withdrawn.contains(*id)
                && self.begun.get(*id).is_none_or(|&has_ended| !has_ended && !keeps(id))
        };
        let withdrawn = self.tickets.keys().filter(is_withdrawn).cloned().collect();
        tickets
            .retain(|it| self.tickets.get(&it.id) != Some(it) || self.withdrawn.contains(&it.id));
        left.retain(|(id, _)| !self.begun.contains_key(id));
        Survey {
            tip: tip.to_string(),
            tickets,
            withdrawn,
            problems: (problems != self.problems).then_some(problems),
            left: (left != self.left).then_some(left),
        }
    }
}

#[derive(Default)]
struct Found {
    tickets: Vec<Ticket>,
    problems: Vec<String>,
    left: Vec<(String, String)>,
}

impl Source {
    /// `node` is the `tasks` step's.
    pub(crate) fn of(state: &State, node: &Node, from: &TaskSource) -> Result<Source, Error> {
        match from {
            TaskSource::Board { only } => {
                let only = evaluate(state, node, "only", only.as_ref())?;
                let parts = only.as_array().cloned().unwrap_or_else(|| vec![only]);
                let words = parts.iter().filter(|part| !part.is_null()).map(plain);
                let words = words.collect::<Vec<_>>().join(" ");
                let named = words.split([' ', ',', '\n', '\t']).filter(|id| !id.is_empty());
                Ok(Source::Board { named: named.map(str::to_owned).collect() })
            }
            TaskSource::List(list) => {
                let list = evaluate(state, node, "from", Some(&Argument::Computed(list.clone())))?;
                let earlier = state.shifts().filter(|(other, _)| other.id != node.id);
                let tasks = earlier.flat_map(|(_, shift)| &shift.begun);
                let landed =
                    tasks.filter(|&(_, &at)| state.node(at).outcome == Some(Outcome::Done));
                listed(list, &landed.map(|(id, _)| id.as_str()).collect()).map(Source::List)
            }
        }
    }

    pub(crate) fn survey(
        self,
        project: &Project,
        terms: &Terms,
        tip: &Oid,
        known: Known,
    ) -> Result<Survey, Error> {
        let mut named = match self {
            Source::List(tickets) => {
                return Ok(known.news(tip, Found { tickets, ..Found::default() }, |_| false));
            }
            Source::Board { named } => named,
        };
        let board = project.board()?;
        let listing = board.load()?;
        let on_board: BTreeSet<String> = listing.tasks.iter().map(|it| board.key(&it.id)).collect();
        // The user may have switched branches, or be half way through an edit.
        let is_out_of_sight = |id: &str| !on_board.contains(&board.key(id));
        let was_named = !named.is_empty();
        if !known.begun.is_empty() {
            named.retain(|id| !is_out_of_sight(id));
        }
        if was_named && named.is_empty() {
            return Ok(known.news(tip, Found::default(), is_out_of_sight));
        }
        let charter = terms.charter.as_ref().map(|it| Charter::read(&it.path)).transpose()?;
        let in_hand = known.begun.iter().filter(|(_, has_ended)| !**has_ended).map(|(id, _)| id);
        let wanted = Wanted {
            named: &named,
            also: &in_hand.chain(&terms.baseline_red).cloned().collect::<Vec<_>>(),
            charter: charter.as_ref(),
            landed: &project.repo.landed(tip)?.keys().cloned().collect::<Vec<_>>(),
        };
        let Selection { taken, left, problems } = board.select(&listing, &wanted)?;
        let mender = terms.baseline_red.as_deref().map(|id| board.key(id));
        let ticket = |taken: Taken| {
            let Taken { task, after, rank, senior, scope, snag } = taken;
            let scope = scope.map(|scope| format!("\n\n## From the charter\n\n{scope}"));
            Ticket {
                brief: task.brief() + &scope.unwrap_or_default(),
                mends_base: mender == Some(board.key(&task.id)),
                files: Vec::new(),
                path: Some(task.path),
                id: task.id,
                title: task.title,
                after,
                rank,
                senior,
                snag,
            }
        };
        let lost = terms.baseline_red.iter().filter(|id| is_out_of_sight(id));
        let lost =
            lost.map(|id| format!("LOOP.md: `baseline-red` names {id}, which is not on the board"));
        let found = Found {
            tickets: taken.into_iter().map(ticket).collect(),
            problems: problems.iter().map(ToString::to_string).chain(lost).collect(),
            left,
        };
        // The user may have merged a held landing, which the queue will find to be made.
        let merged: Vec<String> =
            wanted.landed.iter().filter(|id| known.queued.contains(*id)).cloned().collect();
        Ok(known.news(tip, found, |id| is_out_of_sight(id) || merged.iter().any(|it| it == id)))
    }
}

/// Ids are often numbers.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

#[derive(Deserialize)]
struct Item {
    id: Value,
    title: Option<String>,
    brief: Option<String>,
    files: Option<Vec<String>>,
    after: Option<Vec<Value>>,
    #[serde(default)]
    senior: bool,
}

/// The tickets of a list, without those that have `landed` earlier in the run.
fn listed(list: Value, landed: &BTreeSet<&str>) -> Result<Vec<Ticket>, Error> {
    let refuse = |problem: String| {
        Error::refused(
            format!("its `from` {problem}"),
            "give a list of {id, title, brief, files, after}, with an `expect` on the step that makes it",
        )
    };
    let items = Vec::<Item>::deserialize(list)
        .map_err(|why| refuse(format!("is no list of tasks: {why}")))?;
    let mut tickets = Vec::new();
    let mut ids = BTreeSet::new();
    for item in items {
        let id = plain(&item.id);
        let is_word = !id.is_empty()
            && id.len() <= 200
            && !id.contains(|c: char| c.is_whitespace() || text::is_active(c));
        if !is_word || !(item.id.is_string() || item.id.is_number()) {
            return Err(refuse(format!(
                "has an id that is not one word: {}",
                text::one_line(&id, 60)
            )));
        }
        if !ids.insert(id.clone()) {
            return Err(refuse(format!("has the id {id} twice")));
        }
        let after =
            item.after.iter().flatten().map(plain).filter(|id| !landed.contains(id.as_str()));
        tickets.push(Ticket {
            title: item.title.unwrap_or_else(|| id.clone()),
            brief: item.brief.unwrap_or_default(),
            files: item.files.unwrap_or_default(),
            after: after.collect(),
            senior: item.senior,
            id,
            ..Ticket::default()
        });
    }
    tickets.retain(|ticket| !landed.contains(ticket.id.as_str()));
    // The order puts a ticket after all that it waits for, unless there is no such order.
    let mut before = BTreeSet::new();
    for ticket in lanework_engine::tasks::in_order(&tickets).into_iter().map(|it| &tickets[it]) {
        match ticket.after.iter().find(|id| !before.contains(id)) {
            Some(id) if ids.contains(id) => {
                return Err(refuse(format!(
                    "has a cycle, which keeps {} waiting for {id}",
                    ticket.id
                )));
            }
            Some(id) => {
                return Err(refuse(format!("has {} wait for {id}, which it lacks", ticket.id)));
            }
            None => before.insert(&ticket.id),
        };
    }
    Ok(tickets)
}
