//! Tickets from a board, from GitHub or from a list, as what has changed since they were last read.

use std::collections::{BTreeMap, BTreeSet};

use lanework_boards::{Charter, Selection, Taken, Wanted};
use lanework_engine::tasks::{Phase, Survey, Terms, Ticket};
use lanework_engine::{Node, Outcome, State};
use lanework_github::Issue;
use lanework_lanes::{Oid, Programs};
use lanework_workflow::{Argument, TaskSource, TasksStep};
use serde_json::Value;

use super::Project;
use super::list::{listed, plain};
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

    fn news(self, tip: &Oid, found: Found) -> Survey {
        let Found { mut tickets, problems, mut left, unseen } = found;
        let present: BTreeSet<&str> = tickets.iter().map(|ticket| ticket.id.as_str()).collect();
        let is_withdrawn = |id: &&String| {
            !present.contains(id.as_str())
                && !self.withdrawn.contains(*id)
                && self.begun.get(*id).is_none_or(|&has_ended| !has_ended && !unseen.contains(*id))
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
    /// The tasks that have begun, and go on although their source does not show them.
    unseen: BTreeSet<String>,
}

impl Source {
    /// `node` is the `tasks` step's.
    pub(crate) fn of(state: &State, node: &Node, step: &TasksStep) -> Result<Source, Error> {
        match &step.from {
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
                Source::of_list(list, step, &landed.map(|(id, _)| id.as_str()).collect())
            }
        }
    }

    pub(super) fn of_list(
        list: Value,
        step: &TasksStep,
        landed: &BTreeSet<&str>,
    ) -> Result<Source, Error> {
        listed(list, step, landed).map(Source::List)
    }

    pub(crate) fn survey(
        self,
        project: &Project,
        terms: &Terms,
        tip: &Oid,
        known: Known,
        programs: &dyn Programs,
    ) -> Result<Survey, Error> {
        let named = match self {
            Source::List(tickets) => {
                return Ok(known.news(tip, Found { tickets, ..Found::default() }));
            }
            Source::Board { named } => named,
        };
        let charter =
            terms.charter.as_ref().map(|it| Charter::from_text(&it.path, &it.text)).transpose()?;
        let in_hand = known.begun.iter().filter(|(_, has_ended)| !**has_ended).map(|(id, _)| id);
        let wanted = Wanted {
            named: &named,
            also: &in_hand.chain(&terms.baseline_red).cloned().collect::<Vec<_>>(),
            charter: charter.as_ref(),
            landed: &project.repo.landed(tip)?.keys().cloned().collect::<Vec<_>>(),
        };
        let found = match &terms.github_label {
            Some(label) => on_github(project, terms, label, &wanted, programs),
            None => on_board(project, terms, &wanted, &known),
        };
        match found {
            Ok(mut found) => {
                // The user may have merged a held landing, or switched to it, so that the board says done.
                let is_gone = |id: &&String| found.tickets.iter().all(|ticket| ticket.id != **id);
                for id in known.queued.iter().filter(is_gone) {
                    let head = project.repo.resolve("HEAD").ok();
                    let here = head.map(|head| project.repo.landed(&head.commit)).transpose()?;
                    if here.is_some_and(|here| here.contains_key(id)) || wanted.landed.contains(id)
                    {
                        found.unseen.insert(id.clone());
                    }
                }
                Ok(known.news(tip, found))
            }
            Err(error) if known.begun.is_empty() => Err(error),
            // The tickets that are known can still be worked.
            Err(error) => {
                let problems =
                    vec![format!("the tasks could not be read again: {}", error.in_full())];
                let problems = Some(problems).filter(|problems| *problems != known.problems);
                Ok(Survey { tip: tip.to_string(), problems, ..Survey::default() })
            }
        }
    }
}

fn on_board(
    project: &Project,
    terms: &Terms,
    wanted: &Wanted,
    known: &Known,
) -> Result<Found, Error> {
    let board = project.board()?;
    let listing = board.load()?;
    let in_sight: BTreeSet<String> = listing.tasks.iter().map(|it| board.key(&it.id)).collect();
    // The user may have switched branches, or be half way through an edit.
    let is_out_of_sight = |id: &&String| !in_sight.contains(&board.key(id));
    let unseen = known.begun.keys().filter(is_out_of_sight).cloned().collect();
    let named = wanted.named.iter().filter(|id| known.begun.is_empty() || !is_out_of_sight(id));
    let named: Vec<String> = named.cloned().collect();
    if named.is_empty() && !wanted.named.is_empty() {
        return Ok(Found { unseen, ..Found::default() });
    }
    let Selection { taken, left, problems } =
        board.select(&listing, &Wanted { named: &named, ..*wanted })?;
    let mender = terms.baseline_red.as_deref().map(|id| board.key(id));
    let ticket = |Taken { task, after, rank, senior, scope, snag }| Ticket {
        brief: with_scope(task.brief(), scope),
        mends_base: mender == Some(board.key(&task.id)),
        path: Some(task.path),
        id: task.id,
        title: task.title,
        after,
        rank,
        senior,
        snag,
        ..Ticket::default()
    };
    let lost = terms.baseline_red.iter().filter(is_out_of_sight);
    let lost =
        lost.map(|id| format!("LOOP.md: `baseline-red` names {id}, which is not on the board"));
    let problems = problems.iter().map(ToString::to_string).chain(lost).collect();
    Ok(Found { tickets: taken.into_iter().map(ticket).collect(), problems, left, unseen })
}

fn on_github(
    project: &Project,
    terms: &Terms,
    label: &str,
    wanted: &Wanted,
    programs: &dyn Programs,
) -> Result<Found, Error> {
    let (repository, gh) = project.github(programs)?;
    let Wanted { named, charter, landed, .. } = *wanted;
    let found =
        repository.issues(&gh, &lanework_github::Wanted { label, named, charter, landed })?;
    let mender = terms.baseline_red.as_deref().and_then(lanework_github::issue_id);
    let ticket = |Issue { id, number, title, brief, after, rank, senior, snag, scope }| Ticket {
        mends_base: mender.as_ref() == Some(&id),
        closes: Some(format!("#{number}")),
        id,
        title,
        brief: with_scope(brief, scope),
        after,
        rank,
        senior,
        snag,
        ..Ticket::default()
    };
    let tickets = found.taken.into_iter().map(ticket).collect();
    Ok(Found { tickets, problems: found.problems, left: found.left, ..Found::default() })
}

fn with_scope(brief: String, scope: Option<String>) -> String {
    brief + &scope.map(|scope| format!("\n\n## From the charter\n\n{scope}")).unwrap_or_default()
}
