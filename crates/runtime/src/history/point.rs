//! Naming a step, and saying why a run cannot go back to it.

use lanework_engine::{Cut, Node, NodeId, NodeKind, Side, State, Uncuttable};
use lanework_types::text;

use crate::Error;

/// One side of a step, which is named by its runtime id or, for its latest run, by its plain id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Point {
    After(String),
    Before(String),
}

impl Point {
    pub(super) fn find(&self, state: &State) -> Result<(NodeId, Side), Error> {
        match self {
            Point::After(name) => Ok((find(state, name, true)?.id, Side::After)),
            Point::Before(name) => Ok((find(state, name, false)?.id, Side::Before)),
        }
    }
}

/// The step or task called `name`. Of a step's several runs it is the latest, or the latest that
/// has finished if that is `preferred`.
pub(super) fn find<'a>(state: &'a State, name: &str, preferred: bool) -> Result<&'a Node, Error> {
    let name = name.trim();
    let all = || {
        let nodes = state.subtree(state.root());
        nodes.filter(|node| matches!(node.kind, NodeKind::Step(_) | NodeKind::Task))
    };
    let latest_run = || {
        let runs = all().filter(|node| node.step_id() == Some(name));
        runs.max_by_key(|node| (preferred && state.has_finished(node), node.id))
    };
    let in_any_case = || all().find(|node| node.label.to_lowercase() == name.to_lowercase());
    all().find(|node| node.label == name).or_else(latest_run).or_else(in_any_case).ok_or_else(
        || {
            let ids: Vec<&str> = all().map(|node| node.label.as_str()).collect();
            let fix = match ids.is_empty() {
                true => "no step has begun".to_owned(),
                false => format!("name one of: {}", some_of(&ids)),
            };
            Error::refused(format!("no step `{}` has run", text::one_line(name, 100)), fix)
        },
    )
}

pub(super) fn cut(state: &State, step: NodeId, side: Side) -> Result<Cut<'_>, Error> {
    let label = &state.node(step).label;
    state.cut(state.node(step), side).map_err(|why| match why {
        Uncuttable::Unfinished => Error::refused(
            format!("{label} has not finished"),
            format!("name an earlier step, or go back to its start with --before '{label}'"),
        ),
        Uncuttable::Landed(tasks) => {
            let named = tasks.iter().map(|(id, commit)| format!("{id} as {}", text::head(commit, 10)));
            Error::refused(
                format!(
                    "commits that have landed are never rewritten, and since then the run has landed {}",
                    some_of(&named.collect::<Vec<_>>())
                ),
                "nothing was changed. Take a task back with `git revert`, and begin another run with --start-new",
            )
        }
        Uncuttable::InTasks(owner) => Error::refused(
            format!("{label} is part of {owner}, whose tasks do not go back one by one"),
            format!("answer a parked task with `retry` or `skip`, or use --before '{owner}'"),
        ),
        Uncuttable::Unsettled(owner) => Error::refused(
            format!("{owner} was cut off during a landing, or with edits in a lane that are not saved"),
            "resume the run and stop it, which settles both",
        ),
        Uncuttable::SharedFiles(owner) => Error::refused(
            format!("the branches of {owner} edit the same files at once, so the edits of {label} cannot be told apart"),
            format!("go back to before or after the whole of {owner}"),
        ),
    })
}

/// The first few of `names`, and how many more there are.
pub(super) fn some_of(names: &[impl AsRef<str>]) -> String {
    const MOST: usize = 12;
    let more = (names.len() > MOST).then(|| format!("and {} more", names.len() - MOST));
    let first = names.iter().take(MOST).map(AsRef::as_ref);
    first.chain(more.as_deref()).collect::<Vec<_>>().join(", ")
}
