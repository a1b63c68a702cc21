//! Which issues wait for which, and what is wrong with that.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use pulldown_cmark::{Event, Parser, Tag};

use crate::Repository;
use crate::reference::{self, Reference};

/// How many issues a message names before it counts the rest.
const MAX_NAMED: usize = 8;

/// What the lines that start with `Depends on` or `Blocked by` name, or the list below such a line.
pub fn written(body: &str, home: &Repository) -> BTreeSet<Reference> {
    let opening =
        pattern!(r"(?i)^(?:[\s#*_+-]|[0-9]+[.)]|\[[ x]\])*(?:depends[ -]on|blocked[ -]by)[\s*_:]*");
    let item = pattern!(r"^\s*(?:[-*+]|[0-9]+[.)])\s+(?:\[[ xX]\]\s+)?");
    let mut named = BTreeSet::new();
    let mut in_list = false;
    for line in without_code(body).lines().filter(|line| !line.trim().is_empty()) {
        if let Some(opening) = opening.find(line) {
            in_list = opening.end() == line.len();
            named.extend(leading(&line[opening.end()..], home));
        } else if let Some(bullet) = item.find(line).filter(|_| in_list) {
            named.extend(leading(&line[bullet.end()..], home));
        } else {
            in_list = false;
        }
    }
    named
}

/// The references up to the first word of prose, which may go on to mention other issues.
fn leading(text: &str, home: &Repository) -> Vec<Reference> {
    let text = pattern!(r"\[[^\]]*\]\(([^)]*)\)").replace_all(text, " $1 ");
    let text = pattern!(r"\([^)]*\)").replace_all(&text, " ");
    let words = text.split(|c: char| c.is_whitespace() || ",;&".contains(c));
    let words = words.map(|word| word.trim_matches(|c| "*_`.:<>".contains(c)));
    words
        .filter(|word| !pattern!("(?i)^(|and|issues?|pr)$").is_match(word))
        .map_while(|word| Reference::parse(word, home).filter(|_| word.parse::<u64>().is_err()))
        .collect()
}

fn without_code(body: &str) -> String {
    let (mut prose, mut at) = (String::new(), 0);
    for (event, range) in Parser::new(body).into_offset_iter() {
        if let Event::Start(Tag::CodeBlock(_)) = event {
            prose += &body[at..range.start];
            prose.push('\n');
            at = range.end;
        }
    }
    prose + &body[at..]
}

#[derive(Default)]
pub struct Needs {
    /// Those that are neither closed nor landed.
    pub waits_for: BTreeSet<Reference>,
    pub snags: Vec<String>,
}

/// The issues that a run could take, by number.
pub struct Graph(pub BTreeMap<u64, Needs>);

impl Graph {
    /// Removes each issue that waits, however indirectly, for one that is not taken, and says why.
    /// One that was named stays, with a snag.
    pub fn leave_the_blocked(&mut self, named: &BTreeSet<u64>) -> Vec<(u64, String)> {
        let mut dependents: BTreeMap<Reference, Vec<u64>> = BTreeMap::new();
        for (&number, needs) in &self.0 {
            for other in &needs.waits_for {
                dependents.entry(other.clone()).or_default().push(number);
            }
        }
        let is_outside =
            |other: &&Reference| other.number_here().is_none_or(|n| !self.0.contains_key(&n));
        let mut outside: VecDeque<_> = dependents.keys().filter(is_outside).cloned().collect();
        let mut left = Vec::new();
        while let Some(other) = outside.pop_front() {
            for &number in dependents.get(&other).into_iter().flatten() {
                let Some(needs) = self.0.get_mut(&number) else { continue };
                let why = format!("it depends on {other}, which is not done and not in this run");
                if named.contains(&number) {
                    needs.waits_for.remove(&other);
                    needs.snags.push(why);
                } else {
                    self.0.remove(&number);
                    left.push((number, why));
                    outside.push_back(Reference::here(number));
                }
            }
        }
        left
    }

    /// Turns the dependencies within each cycle into a snag.
    pub fn cut_cycles(&mut self) {
        let mut graph = DiGraph::<u64, ()>::new();
        let nodes: BTreeMap<_, _> = self.0.keys().map(|&n| (n, graph.add_node(n))).collect();
        for (number, needs) in &self.0 {
            let others =
                needs.waits_for.iter().filter_map(|other| nodes.get(&other.number_here()?));
            graph.extend_with_edges(others.map(|&other| (nodes[number], other)));
        }
        for component in kosaraju_scc(&graph) {
            let members: BTreeSet<u64> = component.iter().map(|&node| graph[node]).collect();
            let ids = some_of(&members);
            let snag = match component[..] {
                [only] if !graph.contains_edge(only, only) => continue,
                [_] => format!("{ids} depends on itself, which is a cycle; remove that dependency"),
                _ => format!("{ids} depend on each other in a cycle; remove a dependency"),
            };
            for &number in &members {
                self.0.entry(number).and_modify(|needs| {
                    needs.waits_for.retain(|other| !members.contains(&other.number));
                    needs.snags.push(snag.clone());
                });
            }
        }
    }
}

fn some_of(numbers: &BTreeSet<u64>) -> String {
    let ids: Vec<_> = numbers.iter().take(MAX_NAMED).map(|&number| reference::id(number)).collect();
    match numbers.len() - ids.len() {
        0 => ids.join(", "),
        more => format!("{} and {more} more", ids.join(", ")),
    }
}
