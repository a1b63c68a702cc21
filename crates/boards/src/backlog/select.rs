//! Which tasks a run takes, and why it leaves the others.

use std::collections::{HashMap, HashSet, VecDeque};

use lanework_types::lookalike::{are_alike, same_name};

use super::config::same_status;
use super::graph::Graph;
use super::{Board, Listing, Task};
use crate::error::{Error, Problem, Result};
use crate::loops::Selector;
use crate::{Charter, NEEDS_OWNER};

#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted<'a> {
    /// Just these, in any status that is not done. If empty, every task in the default status.
    pub named: &'a [String],
    /// Taken as named tasks are, and besides them, if they exist.
    pub also: &'a [String],
    pub charter: Option<&'a Charter>,
    /// Ids that count as done because the target has their commit.
    pub landed: &'a [String],
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// In board order, and one for each id.
    pub taken: Vec<Taken>,
    /// Wanted but not taken: the id, and why.
    pub left: Vec<(String, String)>,
    /// The listing's problems, and the charter's ids that are not on the board.
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug)]
pub struct Taken {
    pub task: Task,
    /// The taken tasks that it waits for. These never form a cycle: a cycle is a `snag`.
    pub after: Vec<String>,
    /// Lower goes first: by the charter's priorities, then by the task's own.
    pub rank: u32,
    pub senior: bool,
    /// The scope and note that the charter's first wave gives it.
    pub scope: Option<String>,
    /// Why it cannot start until a person mends the board.
    pub snag: Option<String>,
}

#[derive(Clone, PartialEq)]
enum Choice {
    Unwanted,
    Taken,
    Left(String),
}

impl Board {
    /// Fails only if a named id is not on the board.
    pub fn select(&self, listing: &Listing, wanted: &Wanted) -> Result<Selection> {
        let tasks = &listing.tasks;
        let graph = Graph::new(self, tasks, wanted.landed);
        if let Some(id) = wanted.named.iter().find(|id| graph.with_key(&self.key(id)).is_empty()) {
            return Err(self.unknown_task(id, listing));
        }
        let no_charter = Charter::default();
        let charter = wanted.charter.unwrap_or(&no_charter);
        let named: HashSet<_> =
            wanted.named.iter().chain(wanted.also).map(|id| self.key(id)).collect();
        let is_named = |at: usize| named.contains(&graph.keys[at]);
        let choose = |(at, task): (usize, &Task)| {
            let by_status = wanted.named.is_empty() && self.config.is_default(&task.status);
            if !is_named(at) && (task.is_done || !by_status) {
                return Choice::Unwanted;
            }
            self.reason_to_leave(task, graph.has_landed(at), charter)
                .map_or(Choice::Taken, Choice::Left)
        };
        let mut choices: Vec<Choice> = tasks.iter().enumerate().map(choose).collect();
        leave_the_blocked(&mut choices, tasks, &graph, is_named);

        let mut selection =
            Selection { problems: listing.problems.clone(), ..Selection::default() };
        selection.problems.extend(self.unknown_in_charter(charter, &graph));
        let wave: HashMap<_, _> = charter.first_wave.iter().map(|r| (self.key(&r.id), r)).collect();
        for (at, task) in tasks.iter().enumerate() {
            let twins = graph.with_key(&graph.keys[at]);
            let first_taken = twins.iter().find(|&&twin| choices[twin] == Choice::Taken);
            if first_taken == Some(&at) {
                let (after, outside): (Vec<usize>, _) =
                    graph.waits_for[at].iter().partition(|&&other| choices[other] == Choice::Taken);
                let mut snags = graph.snags[at].clone();
                snags.extend(outside.iter().map(|&other| blocked_by(&tasks[other])));
                let row = wave.get(&graph.keys[at]);
                selection.taken.push(Taken {
                    task: task.clone(),
                    after: after.iter().map(|&other| tasks[other].id.clone()).collect(),
                    rank: self.rank(task, charter),
                    senior: row.is_some_and(|row| row.senior)
                        || ["senior", "route:senior"].iter().any(|label| task.has_label(label)),
                    scope: row.and_then(|row| row.scope.clone()),
                    snag: (!snags.is_empty()).then(|| snags.join(". ")),
                });
            } else if let (None, Choice::Left(why)) = (first_taken, &choices[at]) {
                selection.left.push((task.id.clone(), why.clone()));
            }
        }
        Ok(selection)
    }

    fn reason_to_leave(&self, task: &Task, has_landed: bool, charter: &Charter) -> Option<String> {
        if task.is_done {
            return Some("it is done".into());
        }
        if has_landed {
            return Some("it has already landed on the target".into());
        }
        if task.has_label(NEEDS_OWNER) {
            return Some(format!("it is labelled {NEEDS_OWNER}"));
        }
        match charter.exclusions.iter().find(|selector| self.selects(selector, task)) {
            Some(Selector::Label(label)) => Some(format!("the charter excludes its label {label}")),
            Some(_) => Some("the charter excludes it".into()),
            None => label_in_doubt(task, charter),
        }
    }

    fn selects(&self, selector: &Selector, task: &Task) -> bool {
        let is = |own: &Option<String>, wanted: &str| {
            own.as_ref().is_some_and(|own| same_name(own, wanted))
        };
        match selector {
            Selector::Id(id) => self.key(id) == self.key(&task.id),
            Selector::Label(label) => task.has_label(label),
            Selector::Milestone(name) => {
                is(&task.milestone, name) || is(&task.milestone_title, name)
            }
            Selector::Status(status) => same_status(status, &task.status),
            Selector::Priority(priority) => is(&task.priority, priority),
            Selector::Type(kind) => is(&task.kind, kind),
        }
    }

    fn rank(&self, task: &Task, charter: &Charter) -> u32 {
        let (tiers, priorities) = (&charter.priorities, self.priorities());
        let tier = tiers.iter().position(|tier| tier.iter().any(|s| self.selects(s, task)));
        let own = priorities.iter().position(|priority| Some(priority) == task.priority.as_ref());
        let rank =
            tier.unwrap_or(tiers.len()) * (priorities.len() + 1) + own.unwrap_or(priorities.len());
        u32::try_from(rank).unwrap_or(u32::MAX)
    }

    /// A mistyped exclusion would otherwise let its task run.
    fn unknown_in_charter(&self, charter: &Charter, graph: &Graph) -> Vec<Problem> {
        let selectors = charter.exclusions.iter().chain(charter.priorities.iter().flatten());
        let selected = selectors.filter_map(Selector::id);
        let start = format!("{}-", self.config.prefix.to_uppercase());
        let mut seen = HashSet::new();
        let is_unknown = |id: &&str| {
            let key = self.key(id);
            // Prose beside the ids has words such as "follow-up".
            let is_meant = key.starts_with(&start) || !id.contains(char::is_lowercase);
            is_meant && graph.with_key(&key).is_empty() && seen.insert(key)
        };
        let problem = |id: &str| Problem {
            path: charter.path.clone(),
            task: Some(id.to_owned()),
            text: format!(
                "the charter names {id}, which is not on the board; correct or remove it"
            ),
        };
        let ids = selected.chain(charter.first_wave.iter().map(|row| row.id.as_str()));
        ids.filter(is_unknown).map(problem).collect()
    }

    pub(crate) fn unknown_task(&self, id: &str, listing: &Listing) -> Error {
        let key = self.key(id);
        let is_its = |p: &&Problem| p.task.as_ref().is_some_and(|task| self.key(task) == key);
        let distance = |task: &&Task| strsim::damerau_levenshtein(&self.key(&task.id), &key);
        let nearest = listing.tasks.iter().min_by_key(|task| (distance(task), task.is_done));
        let hint = match (listing.problems.iter().find(is_its), nearest) {
            (Some(problem), _) => format!("see {problem}"),
            (None, Some(task)) => format!("did you mean {} ({})?", task.id, task.title),
            (None, None) => "it has no tasks".to_owned(),
        };
        Error::UnknownTask { id: id.to_owned(), board: self.folder.clone(), hint }
    }
}

/// Why to leave a task whose label only looks like one that holds tasks back.
fn label_in_doubt(task: &Task, charter: &Charter) -> Option<String> {
    let excluded = charter.exclusions.iter().filter_map(|selector| match selector {
        Selector::Label(label) => Some(label.as_str()),
        _ => None,
    });
    excluded.chain([NEEDS_OWNER]).find_map(|label| {
        let own = task.labels.iter().find(|own| are_alike(own, label))?;
        Some(format!(
            "its label `{own}` differs from the excluded `{label}` only in a space or a dash; \
             rename it if it is another"
        ))
    })
}

/// Leaves each task that nobody named and that waits, however indirectly, for one that is not taken.
fn leave_the_blocked(
    choices: &mut [Choice],
    tasks: &[Task],
    graph: &Graph,
    is_named: impl Fn(usize) -> bool,
) {
    let mut dependents = vec![Vec::new(); tasks.len()];
    for (at, others) in graph.waits_for.iter().enumerate() {
        others.iter().for_each(|&other| dependents[other].push(at));
    }
    let mut outside: VecDeque<_> =
        (0..tasks.len()).filter(|&at| choices[at] != Choice::Taken).collect();
    while let Some(other) = outside.pop_front() {
        for &at in &dependents[other] {
            if choices[at] == Choice::Taken && !is_named(at) {
                choices[at] = Choice::Left(blocked_by(&tasks[other]));
                outside.push_back(at);
            }
        }
    }
}

fn blocked_by(task: &Task) -> String {
    format!("it depends on {}, which is not done and not in this run", task.id)
}
