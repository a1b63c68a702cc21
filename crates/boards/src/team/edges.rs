//! Which task waits for which: by `> after:`, else by the state file, else in a chain.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::document::Step;
use super::earlier::Entry;
use super::{Kind, key};
use crate::error::Fault;

/// A task, as the spec has it, or the state file, or both.
pub struct Source<'a> {
    pub id: String,
    pub step: Option<&'a Step>,
    pub entry: Option<&'a Entry>,
}

/// For each of `sources`, the indexes of those that it waits for.
pub fn link(sources: &[Source], notes: &mut Vec<String>) -> Result<Vec<Vec<usize>>, Fault> {
    let by_id: HashMap<_, _> = sources.iter().zip(0..).map(|(s, at)| (key(&s.id), at)).collect();
    let headings =
        sources.iter().zip(0..).filter_map(|(s, at)| Some((key(&s.step?.heading_id), at)));
    // Where a name is both, the author means the heading that they can see.
    let by_name: HashMap<_, usize> = by_id.clone().into_iter().chain(headings).collect();

    let mut edges = Vec::new();
    for (at, source) in sources.iter().enumerate() {
        let mut own = Vec::new();
        if let Some(after) = source.step.and_then(|step| step.after.as_ref()) {
            for (line, name) in after {
                own.push(*by_name.get(&key(name)).ok_or_else(|| unknown(*line, name, sources))?);
            }
        } else if let Some(blockers) = source.entry.and_then(Entry::blocked_by) {
            for id in blockers {
                match by_id.get(&key(&id)) {
                    Some(&other) => own.push(other),
                    None if Kind::of(&id) == Kind::Gate => {}
                    None => notes.push(format!(
                        "{} no longer waits for {id}, which the state file does not have",
                        source.id
                    )),
                }
            }
        } else if source.step.is_some() {
            own.extend(at.checked_sub(1));
        }
        own.sort_unstable();
        own.dedup();
        edges.push(own);
    }
    Ok(edges)
}

fn unknown(line: usize, name: &str, sources: &[Source]) -> Fault {
    let headings = sources.iter().filter_map(|source| Some(&source.step?.heading_id));
    let nearest = headings.min_by_key(|id| strsim::levenshtein(&key(id), &key(name)));
    let example = nearest.map_or(String::new(), |id| format!(", such as {id}"));
    let text = format!(
        "`> after:` names {name}, which is no task here; give a heading's id{example}, or only `none`"
    );
    Fault::new(line, text)
}

/// Tasks that wait for each other, in order.
pub fn cycle(edges: &[Vec<usize>]) -> Option<Vec<usize>> {
    let pairs = edges.iter().enumerate().flat_map(|(at, others)| {
        others.iter().map(move |&other| (NodeIndex::new(at), NodeIndex::new(other)))
    });
    let components = kosaraju_scc(&DiGraph::<(), ()>::from_edges(pairs)).into_iter();
    let mut components =
        components.map(|nodes| nodes.iter().map(|n| n.index()).collect::<Vec<_>>());
    let mut members = components.find(|all| all.len() > 1 || edges[all[0]].contains(&all[0]))?;
    members.sort_unstable();
    Some(members)
}

/// The fault in the spec, if one of its `> after:` lines is part of the `cycle`.
pub fn cycle_in_spec(sources: &[Source], cycle: &[usize]) -> Option<Fault> {
    let steps = || cycle.iter().filter_map(|&at| sources[at].step);
    let (line, _) = steps().find_map(|step| step.after.as_ref()?.first())?;
    let name = |source: &Source| source.step.map_or(&source.id, |step| &step.heading_id).clone();
    let mut text = describe(cycle.iter().map(|&at| name(&sources[at])), "an `> after:` line");
    if steps().any(|step| step.after.is_none()) {
        text += " (a task without one waits for the task before it, or as the state file says)";
    }
    Some(Fault::new(*line, text))
}

pub fn describe(cycle: impl Iterator<Item = String>, culprit: &str) -> String {
    match &cycle.collect::<Vec<_>>()[..] {
        [only] => format!("{only} waits for itself, which is a cycle; change {culprit}"),
        ids => format!("{} wait for each other in a cycle; change {culprit}", ids.join(", ")),
    }
}
