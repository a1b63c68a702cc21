//! The path that a run took.

use lanework_engine::{Node, NodeKind, Outcome, State};

/// In an expected path, stands for any steps or none.
pub const ANY_STEPS: &str = "...";

/// The steps that act: agents, commands, writes, questions and stops. They are in the workflow's
/// order and tasks in their source's, so the result does not depend on what ran side by side.
pub fn steps_taken(state: &State) -> Vec<&Node> {
    let (mut taken, mut pending) = (Vec::new(), vec![state.root()]);
    while let Some(node) = pending.pop() {
        let mut children: Vec<&Node> = node.children.iter().map(|&id| state.node(id)).collect();
        children.sort_by_key(|child| place(state, child));
        pending.extend(children.into_iter().rev());
        let kind = state.step(node).map(|step| step.kind.name());
        let is_skipped = matches!(node.outcome, Some(Outcome::Skipped { .. }));
        if matches!(kind, Some("agent" | "run" | "write" | "ask" | "stop")) && !is_skipped {
            taken.push(node);
        }
    }
    taken
}

fn place(state: &State, node: &Node) -> Option<usize> {
    match node.kind {
        NodeKind::Task => state.shift(node)?.1.tickets.iter().position(|it| it.id == node.label),
        NodeKind::Round(index) => Some(index),
        _ => None,
    }
}

/// A step's runtime id, and how it ended unless it is done.
pub fn describe(node: &Node) -> String {
    match node.outcome {
        Some(Outcome::Failed { .. }) => format!("{} (failed)", node.label),
        None => format!("{} (unfinished)", node.label),
        _ => node.label.clone(),
    }
}

pub fn fits(expected: &[String], actual: &[String]) -> bool {
    let mut parts = expected.split(|step| step == ANY_STEPS);
    let Some(rest) = actual.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    let after = |rest: &[String], part: &[String]| {
        rest.windows(part.len()).position(|it| it == part).map(|at| at + part.len())
    };
    let mut middle = parts.filter(|part| !part.is_empty());
    let rest = middle.try_fold(rest, |rest, part| Some(&rest[after(rest, part)?..]));
    rest.is_some_and(|rest| rest.ends_with(last))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_gap_stands_for_any_steps() {
        let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        let fits = |expected| super::fits(&words(expected), &words("a b c d"));
        for expected in ["a b c d", "...", "a ... d", "... b ... c ...", "a b ... c d"] {
            assert!(fits(expected), "{expected}");
        }
        for expected in ["", "a b c", "a c ...", "... c", "... c ... b ...", "a b c ... c d"] {
            assert!(!fits(expected), "{expected}");
        }
    }
}
