//! Which unfinished tasks wait for which, and what is wrong with that.

use std::collections::{HashMap, HashSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Board, Task};
use crate::error::Problem;
use crate::files;

/// How many tasks a message names before it counts the rest.
const MAX_NAMED: usize = 8;

/// Tasks are known by their index in `tasks`.
pub struct Graph<'a> {
    tasks: &'a [Task],
    pub keys: Vec<String>,
    by_key: HashMap<String, Vec<usize>>,
    landed: HashSet<String>,
    /// The unfinished tasks that each waits for. Those in a cycle with it are left out.
    pub waits_for: Vec<Vec<usize>>,
    /// What a person must mend before each can start.
    pub snags: Vec<Vec<String>>,
}

impl<'a> Graph<'a> {
    /// The `landed` ids count as done, whatever the board says.
    pub fn new(board: &Board, tasks: &'a [Task], landed: &[String]) -> Graph<'a> {
        let keys: Vec<String> = tasks.iter().map(|task| board.key(&task.id)).collect();
        let mut by_key: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, key) in keys.iter().enumerate() {
            by_key.entry(key.clone()).or_default().push(at);
        }
        let mut graph = Graph {
            tasks,
            keys,
            by_key,
            landed: landed.iter().map(|id| board.key(id)).collect(),
            waits_for: vec![Vec::new(); tasks.len()],
            snags: vec![Vec::new(); tasks.len()],
        };
        for (at, task) in tasks.iter().enumerate() {
            graph.note_twins(board, at);
            if !task.is_done && !graph.has_landed(at) {
                graph.link(board, at);
            }
        }
        graph.cut_cycles();
        graph
    }

    pub fn with_key(&self, key: &str) -> &[usize] {
        self.by_key.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn has_landed(&self, at: usize) -> bool {
        self.landed.contains(&self.keys[at])
    }

    /// Each snag once, at the first task that has it.
    pub fn problems(&self) -> Vec<Problem> {
        let mut seen = HashSet::new();
        let snags = self.tasks.iter().zip(&self.snags);
        let snags = snags.flat_map(|(task, snags)| snags.iter().map(move |snag| (task, snag)));
        snags
            .filter(|&(_, snag)| seen.insert(snag))
            .map(|(t, snag)| t.problem(snag.clone()))
            .collect()
    }

    fn note_twins(&mut self, board: &Board, at: usize) {
        let twins @ [first, _, ..] = self.with_key(&self.keys[at]) else { return };
        let files = some_of(twins, |at| {
            let path = &self.tasks[at].path;
            path.strip_prefix(board.folder()).map_or(files::name(path), |p| p.display().to_string())
        });
        let id = &self.tasks[*first].id;
        self.snags[at].push(format!("{id} is a duplicate id, held by {files}; give each its own"));
    }

    fn link(&mut self, board: &Board, at: usize) {
        let Task { id, dependencies, .. } = &self.tasks[at];
        for dependency in dependencies {
            let key = board.key(dependency);
            let fault = match *self.with_key(&key) {
                _ if self.landed.contains(&key) => continue,
                [] => "is missing from the board; correct or remove the dependency",
                [other] => {
                    if !self.tasks[other].is_done && !self.waits_for[at].contains(&other) {
                        self.waits_for[at].push(other);
                    }
                    continue;
                }
                _ => "is ambiguous, since several tasks have that id; give each its own",
            };
            self.snags[at].push(format!("{id} depends on {dependency}, which {fault}"));
        }
    }

    fn cut_cycles(&mut self) {
        let edges = self.waits_for.iter().enumerate().flat_map(|(at, others)| {
            others.iter().map(move |&other| (NodeIndex::new(at), NodeIndex::new(other)))
        });
        for component in kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges)) {
            let mut members: Vec<usize> = component.into_iter().map(NodeIndex::index).collect();
            members.sort_unstable();
            let ids = || some_of(&members, |at| self.tasks[at].id.clone());
            let snag = match members[..] {
                [only] if !self.waits_for[only].contains(&only) => continue,
                [_] => {
                    format!("{} depends on itself, which is a cycle; remove that dependency", ids())
                }
                _ => format!("{} depend on each other in a cycle; remove a dependency", ids()),
            };
            for &at in &members {
                self.waits_for[at].retain(|other| members.binary_search(other).is_err());
                self.snags[at].push(snag.clone());
            }
        }
    }
}

fn some_of(tasks: &[usize], name: impl Fn(usize) -> String) -> String {
    let names = tasks.iter().take(MAX_NAMED).map(|&at| name(at)).collect::<Vec<_>>().join(", ");
    match tasks.len().saturating_sub(MAX_NAMED) {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}
