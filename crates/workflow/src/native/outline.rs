//! The tree of one file's steps, and which of them each place in it can see.

use std::cell::Cell;
use std::collections::HashMap;

use lanework_models::Model;

use super::keys::Kind;
use crate::limits::MAX_DIAGNOSTICS_SHOWN;
use crate::wording::{nearest, quote};

#[derive(Default)]
pub(super) struct Outline {
    /// In file order.
    pub(super) nodes: Vec<Node>,
    by_id: HashMap<String, usize>,
    /// Some steps or their ids could not be read, so an unknown id may be one of theirs.
    pub(super) is_partial: bool,
    misses: Cell<usize>,
}

/// `None`, in `kind`, `model` and `outputs`, may be a value that has been reported as wrong.
#[derive(Default)]
pub(super) struct Node {
    pub(super) id: String,
    pub(super) parent: Option<usize>,
    pub(super) kind: Option<Kind>,
    /// Its `onFailure` is `ignore`, or has been reported as wrong.
    pub(super) may_ignore_failure: bool,
    /// Its `if` can tell a loop's first iteration from the others.
    pub(super) is_guarded: bool,
    pub(super) model: Option<Model>,
    pub(super) result: Option<serde_json::Value>,
    /// What a `forEach` also calls its item.
    pub(super) alias: Option<String>,
    pub(super) outputs: Option<Vec<String>>,
}

/// When a template is evaluated. Steps are named by their index in the outline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum At {
    /// For the default of the input with this index.
    Input(usize),
    Start(usize),
    /// Once an agent has given its result.
    Result(usize),
    /// For the prompt of a role in this `tasks` step.
    Task(usize),
    /// After an iteration of this loop.
    Until(usize),
    End,
}

/// A message and its fix.
pub(super) type Problem = (String, String);

impl Outline {
    /// Gives its index, and whether its id is new.
    pub(super) fn add(&mut self, node: Node) -> (usize, bool) {
        let index = self.nodes.len();
        let is_new = *self.by_id.entry(node.id.clone()).or_insert(index) == index;
        self.nodes.push(node);
        (index, is_new)
    }

    pub(super) fn has(&self, id: &str) -> bool {
        self.by_id.contains_key(id)
    }

    pub(super) fn position(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// `Err(None)` is an id that may be that of a step which could not be read.
    pub(super) fn find(&self, id: &str) -> Result<usize, Option<Problem>> {
        self.position(id).ok_or_else(|| {
            // Finding a suggestion is slow, so only the first misses get one.
            let is_early = self.misses.replace(self.misses.get() + 1) < MAX_DIAGNOSTICS_SHOWN;
            let ids = self.nodes.iter().map(|node| node.id.as_str());
            let fix = match is_early.then(|| nearest(id, ids)).flatten() {
                Some(near) => format!("did you mean {}?", quote(near)),
                None if self.is_partial => return None,
                None => "use the id of a step in this file".to_owned(),
            };
            Some((format!("unknown step {}", quote(id)), fix))
        })
    }

    /// The steps that hold `step`, innermost first.
    pub(super) fn above(&self, step: usize) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(self.nodes[step].parent, |&outer| self.nodes[outer].parent)
    }

    /// The steps that hold the place `at`, innermost first.
    pub(super) fn around(&self, at: At) -> Vec<usize> {
        match at {
            At::Input(_) | At::End => Vec::new(),
            At::Start(step) | At::Result(step) | At::Task(step) => self.above(step).collect(),
            At::Until(step) => std::iter::once(step).chain(self.above(step)).collect(),
        }
    }

    fn is(&self, step: usize, kind: Kind) -> bool {
        self.nodes[step].kind == Some(kind)
    }

    /// The nearest step around `at` that is of `kind`, or whose kind is not known.
    pub(super) fn nearest(&self, at: At, kind: Kind) -> Option<usize> {
        self.around(at).into_iter().find(|&outer| self.nodes[outer].kind.is_none_or(|k| k == kind))
    }

    /// Why `target` can have no finished run at `at`.
    pub(super) fn hides(&self, target: usize, at: At) -> Option<Problem> {
        let around = self.around(at);
        let apart = self.above(target).take_while(|outer| !around.contains(outer));
        if let Some(problem) = self.behind_each(target, apart, "steps") {
            return Some(problem);
        }
        let (At::Start(from) | At::Result(from) | At::Task(from) | At::Until(from)) = at else {
            return None;
        };
        let shared: Vec<usize> = self.above(target).filter(|it| around.contains(it)).collect();
        let holds_from = target == from || around.contains(&target);
        let is_inside_from = self.above(target).any(|outer| outer == from);
        let name = quote(&self.nodes[target].id);
        if is_inside_from && at == At::Until(from) {
            return None;
        }
        if !holds_from && !is_inside_from {
            if shared.first().is_some_and(|&outer| self.is(outer, Kind::Parallel)) {
                let message = format!("{name} runs at the same time, in another branch");
                return Some((message, "move this step after the `parallel`".to_owned()));
            }
            if target < from {
                return None;
            }
        }
        // Each item of a `forEach` starts with no runs of the steps inside it.
        let mut same_item = shared.iter().take_while(|&&outer| !self.is(outer, Kind::ForEach));
        if same_item.any(|&outer| self.nodes[outer].kind.is_none_or(|kind| kind == Kind::Loop)) {
            return None;
        }
        let (why, fix) = match (target == from, holds_from) {
            (true, _) => ("is this step", "name an earlier step"),
            (_, true) => ("holds this step", "name an earlier step, or move this one after it"),
            _ => ("comes later", "name an earlier step, or move this one after it"),
        };
        Some((format!("{name} {why}, so it cannot have finished"), fix.to_owned()))
    }

    /// Why the iterations of the loop `repeated` hold no one run of `target`.
    pub(super) fn hides_previous(&self, target: usize, repeated: usize) -> Option<Problem> {
        if self.above(target).any(|outer| outer == repeated) {
            let between = self.above(target).take_while(|&outer| outer != repeated);
            return self.behind_each(target, between, "previous");
        }
        let (id, outer) = (&self.nodes[target].id, quote(&self.nodes[repeated].id));
        let message = format!("{} is not inside the nearest loop, {outer}", quote(id));
        Some((message, format!("write {} for its latest run", quote(&access("steps", id)))))
    }

    fn behind_each(
        &self,
        target: usize,
        between: impl Iterator<Item = usize>,
        root: &str,
    ) -> Option<Problem> {
        let each = &self.nodes[between.filter(|&outer| self.is(outer, Kind::ForEach)).last()?].id;
        let name = quote(&self.nodes[target].id);
        let list = quote(&format!("{}.each", access(root, each)));
        Some((
            format!("{name} runs once for each item of {}", quote(each)),
            format!("read {list}, a list with the steps of each item"),
        ))
    }
}

/// How a template writes the field `key` of `root`.
pub(super) fn access(root: &str, key: &str) -> String {
    if key.contains('-') { format!("{root}['{key}']") } else { format!("{root}.{key}") }
}
