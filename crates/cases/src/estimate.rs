//! What a workflow is likely to cost, from its earlier runs.

use std::collections::{BTreeMap, BTreeSet};

use lanework_engine::{Ending, Node, Outcome, State};
use lanework_runtime::{Card, Error, Home, Reader, RunDir};
use lanework_types::{Spend, Usd};
use lanework_workflow::Workflow;
use serde::Serialize;

/// Older runs say less about the workflow as it is now, and each takes time to read.
const MAX_RUNS: usize = 20;

#[derive(Debug, Default, Serialize)]
pub struct Estimate {
    /// The ids of the runs that it rests on, newest first.
    pub runs: Vec<String>,
    /// From those that are done.
    pub total: Range,
    pub steps: Vec<StepEstimate>,
    pub left_out: LeftOut,
}

/// Runs of the workflow that do not count.
#[derive(Debug, Default, Serialize)]
pub struct LeftOut {
    pub rehearsals: usize,
    /// They repeat their parent's steps, and often go on with another model.
    pub forks: usize,
    pub unreadable: usize,
}

/// All the runs of one step in a run, added up.
#[derive(Debug, Serialize)]
pub struct StepEstimate {
    pub step: String,
    pub models: BTreeSet<String>,
    #[serde(flatten)]
    pub range: Range,
}

#[derive(Debug, Default, Serialize)]
pub struct Range {
    /// How many runs give the figures, which are `None` if that is none.
    pub runs: usize,
    /// How many more had a call whose price is unknown.
    pub unpriced_runs: usize,
    pub low_usd: Option<Usd>,
    pub median_usd: Option<Usd>,
    pub high_usd: Option<Usd>,
}

impl Range {
    fn of(samples: &[Spend]) -> Range {
        let mut known: Vec<Usd> =
            samples.iter().filter(|it| !it.unknown).map(|it| it.usd).collect();
        known.sort_unstable();
        let middle = known.get(known.len().saturating_sub(1) / 2).zip(known.get(known.len() / 2));
        Range {
            runs: known.len(),
            unpriced_runs: samples.len() - known.len(),
            low_usd: known.first().copied(),
            median_usd: middle.map(|(&below, &above)| (below + above).scaled(0.5)),
            high_usd: known.last().copied(),
        }
    }
}

/// Looks at the newest real runs of the same file, or of one with the same content.
pub fn estimate(home: &Home, workflow: &Workflow) -> Result<Estimate, Error> {
    let mut found = Estimate::default();
    let (mut totals, mut by_step) = (Vec::new(), BTreeMap::<&str, Samples>::new());
    for (card, dir) in home.runs()?.filter(|(card, dir)| is_run_of(workflow, card, dir)) {
        if card.rehearsed {
            found.left_out.rehearsals += 1;
            continue;
        }
        let Ok(reader) = Reader::folded(&dir) else {
            found.left_out.unreadable += 1;
            continue;
        };
        let state = reader.state();
        if state.forked_from().is_some() {
            found.left_out.forks += 1;
            continue;
        }
        let is_done = state.ending() == Some(&Ending::Done);
        let standing: Vec<&Node> = state.subtree(state.root()).collect();
        let mut counts = is_done;
        for (step, _) in workflow.agent_steps() {
            let nodes = standing.iter().copied().filter(|node| node.step_id() == Some(&step.id));
            let is_whole = match nodes.clone().next() {
                Some(node) => is_done || is_in_a_finished_step(state, node),
                None => is_done && state.workflow().all_steps().any(|it| it.id == step.id),
            };
            if is_whole {
                let samples = by_step.entry(&step.id).or_default();
                samples.spends.push(nodes.clone().map(|node| state.spend(node)).sum());
                samples.models.extend(nodes.filter_map(|node| node.work.model.clone()));
                counts = true;
            }
        }
        // A holder's figure would include what was undone under it.
        let callers = standing.iter().filter(|node| node.work.model.is_some());
        totals.extend(is_done.then(|| callers.map(|node| state.spend(node)).sum::<Spend>()));
        found.runs.extend(counts.then_some(card.id));
        if found.runs.len() == MAX_RUNS {
            break;
        }
    }
    let steps = workflow.agent_steps().map(|(step, _)| {
        let Samples { spends, models } = by_step.remove(&*step.id).unwrap_or_default();
        StepEstimate { step: step.id.clone(), models, range: Range::of(&spends) }
    });
    Ok(Estimate { total: Range::of(&totals), steps: steps.collect(), ..found })
}

#[derive(Default)]
struct Samples {
    spends: Vec<Spend>,
    models: BTreeSet<String>,
}

/// Until the top-level step around it is done, a step may yet run again.
fn is_in_a_finished_step(state: &State, node: &Node) -> bool {
    let outermost = state.lineage(node).filter(|outer| outer.parent.is_some()).last();
    outermost.is_some_and(|step| step.outcome == Some(Outcome::Done))
}

fn is_run_of(workflow: &Workflow, card: &Card, dir: &RunDir) -> bool {
    let file = workflow.file.canonicalize().ok();
    (file.is_some() && card.workflow.canonicalize().ok() == file)
        || first_digest(dir).is_some_and(|digest| digest == workflow.digest)
}

fn first_digest(dir: &RunDir) -> Option<String> {
    let mut digest = None;
    // The error only ends the reading, a few records into a journal that may be long.
    let _ = Reader::open(dir).ok()?.catch_up(|_, state| {
        digest = Some(state.workflow().digest.clone()).filter(|it| !it.is_empty());
        digest.as_ref().map_or(Ok(()), |_| Err(Error::refused("", "")))
    });
    digest
}
