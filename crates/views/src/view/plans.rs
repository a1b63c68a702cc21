//! Each `plan.md` that steps wrote, round by round. A review and a revision are known by the shape
//! of their results, so an edited copy of the plan workflow shows as the bundled one does.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::Path;

use lanework_engine::{Deed, Node, NodeId};
use lanework_runtime::{Cost, Error, FileChange, Patch, Snapshots};
use serde::Deserialize;

use super::{RunView, logs};
use crate::{Diff, Disposition, Listing, Markdown, Plan, PlanIssue, PlanRound, Plans};

const FILE_NAME: &str = "plan.md";
const MAX_PLANS: usize = 5;
const MAX_ROUNDS: usize = 12;
const MAX_POINTS: usize = 50;
const MAX_PLAN_CHARS: usize = 100_000;
const MAX_POINT_CHARS: usize = 4_000;
const NO_HISTORY: &str = "no history of this file was kept, perhaps because git ignores it, so this is the file as it is now";

/// The changes to plans between two snapshots, which never change.
pub(super) type Cache = RefCell<HashMap<(String, String), Vec<FileChange>>>;

#[derive(Deserialize)]
struct Verdict {
    verdict: String,
    issues: Vec<Issue>,
}

#[derive(Deserialize)]
struct Issue {
    severity: String,
    substantive: bool,
    text: String,
}

#[derive(Deserialize)]
struct Rulings {
    dispositions: Vec<Ruling>,
}

#[derive(Deserialize)]
struct Ruling {
    issue: usize,
    accepted: bool,
    reason: String,
}

#[derive(Default)]
struct Round<'a> {
    label: String,
    review: Option<(&'a Node, Verdict)>,
    editor: Option<&'a Node>,
    rulings: Vec<Ruling>,
    change: Option<FileChange>,
    /// The plan as the round left it.
    text: Option<String>,
}

impl RunView {
    pub fn plans(&self) -> Result<Plans, Error> {
        let mut edits = self.plan_edits()?;
        let state = self.state();
        let unkept = edits.is_empty().then(|| self.unkept_plan()).flatten();
        let mut plans: BTreeMap<String, Vec<Round>> = BTreeMap::new();
        let mut latest = unkept.as_ref().map(|(path, _)| path.clone());
        for node in state.nodes().iter().filter(|it| !it.undone && state.task(it).is_none()) {
            let changes = edits.remove(&node.id).unwrap_or_default();
            if let Some(path) = latest.as_ref().filter(|_| changes.is_empty()) {
                add(plans.entry(path.clone()).or_default(), node, None);
            }
            for (path, change) in changes {
                add(plans.entry(path.clone()).or_default(), node, Some(change));
                latest = Some(path);
            }
        }
        let plans = Listing::first(MAX_PLANS, plans, |(path, rounds)| {
            let text = rounds.last().and_then(|last| last.text.as_ref());
            let text = text.or(unkept.as_ref().map(|(_, text)| text));
            Plan {
                path,
                text: Markdown::parse(text.map_or("", |it| it), MAX_PLAN_CHARS),
                note: unkept.is_some().then(|| NO_HISTORY.into()),
                rounds: Listing::last(MAX_ROUNDS, rounds, |round| self.plan_round(round)),
            }
        });
        Ok(Plans { cursor: self.cursor(), plans })
    }

    /// What each step did to each plan, over all its attempts.
    fn plan_edits(&self) -> Result<HashMap<NodeId, BTreeMap<String, FileChange>>, Error> {
        let (mut cache, mut snapshots) = (self.plan_edits.borrow_mut(), None);
        let mut edits: HashMap<NodeId, BTreeMap<String, FileChange>> = HashMap::new();
        for trace in self.state().traces() {
            let (from, to) = match &trace.deed {
                Deed::Attempt { from, to: Some(to) } => (&from.commit, &to.commit),
                Deed::Edit { before: Some(from), after: Some(to), .. } => (from, to),
                _ => continue,
            };
            // A merge only repeats what its branches did in their copies.
            let node = self.state().node(trace.node);
            if from == to || self.nodes(&node.children).any(|branch| branch.sealed().is_some()) {
                continue;
            }
            let key = (from.clone(), to.clone());
            if !cache.contains_key(&key) {
                let opened = snapshots.take().map_or_else(|| Snapshots::open(&self.dir), Ok)?;
                let changes = snapshots.insert(opened).changes_to(FILE_NAME, from, to)?;
                cache.insert(key.clone(), changes);
            }
            for change in &cache[&key] {
                let net = edits.entry(node.id).or_default().entry(change.path.clone());
                net.or_insert_with(|| change.clone()).after.clone_from(&change.after);
            }
        }
        Ok(edits)
    }

    /// A planner's file that no snapshot holds, found beside one that the workflow wrote.
    fn unkept_plan(&self) -> Option<(String, String)> {
        let (state, workflow) = (self.state(), self.state().workflow());
        let plans = |node: &Node| state.step(node).is_some_and(|it| workflow.role(it) == "planner");
        state.finished_steps().find(|node| plans(node))?;
        state.written().iter().find_map(|written| {
            let path = Path::new(written).with_file_name(FILE_NAME);
            let file = logs::open_plain(&self.launch.workspace(&self.dir).join(&path)).ok()?;
            let mut bytes = Vec::new();
            file.take(4 * MAX_PLAN_CHARS as u64 + 1).read_to_end(&mut bytes).ok()?;
            Some((path.to_str()?.to_owned(), String::from_utf8_lossy(&bytes).into_owned()))
        })
    }

    fn plan_round(
        &self,
        Round { label, review, editor, rulings, change, text }: Round,
    ) -> PlanRound {
        let (arbiter, verdict) = review.unzip();
        let issues = verdict.as_ref().map_or(&[][..], |verdict| &verdict.issues);
        let disposition = |ruling: &Ruling| Disposition {
            accepted: ruling.accepted,
            reason: Markdown::parse(&ruling.reason, MAX_POINT_CHARS),
        };
        let unasked = rulings.iter().filter(|ruling| ruling.issue >= issues.len());
        PlanRound {
            label,
            time: arbiter.or(editor).map_or(0, |node| node.started.wall_ms),
            arbiter: arbiter.map(|node| node.id.0),
            editor: editor.map(|node| node.id.0),
            verdict: verdict
                .as_ref()
                .map(|it| lanework_types::text::excerpt(&it.verdict, 200).into()),
            clean: verdict.is_some() && !issues.iter().any(|issue| issue.substantive),
            issues: Listing::first(MAX_POINTS, issues.iter().enumerate(), |(index, issue)| {
                PlanIssue {
                    severity: lanework_types::text::excerpt(&issue.severity, 40).into(),
                    substantive: issue.substantive,
                    text: Markdown::parse(&issue.text, MAX_POINT_CHARS),
                    disposition: rulings.iter().find(|it| it.issue == index).map(disposition),
                }
            }),
            dispositions: Listing::first(MAX_POINTS, unasked, disposition),
            text: text.map(|text| Markdown::parse(&text, MAX_PLAN_CHARS)),
            diff: change.map(|change| Diff::of(Ok(Patch::of(change)))).unwrap_or_default(),
            cost: Cost(arbiter.into_iter().chain(editor).map(|it| self.state().spend(it)).sum()),
        }
    }
}

/// Adds what `node` did to a plan, if it judged it, ruled on it or changed it.
fn add<'a>(rounds: &mut Vec<Round<'a>>, node: &'a Node, change: Option<FileChange>) {
    let result = node.gave("result").unwrap_or_default();
    let (verdict, rulings) =
        (Verdict::deserialize(&result).ok(), Rulings::deserialize(&result).ok());
    if verdict.is_none() && rulings.is_none() && change.is_none() {
        return;
    }
    let awaits_rulings = rounds.last().is_some_and(|it| it.review.is_some() && it.editor.is_none());
    if verdict.is_some() || rulings.is_none() || !awaits_rulings {
        let label = match &verdict {
            Some(_) => {
                format!("Round {}", rounds.iter().filter(|it| it.review.is_some()).count() + 1)
            }
            None if rounds.is_empty() => "Draft".into(),
            None => "Revision".into(),
        };
        let text = rounds.last().and_then(|last| last.text.clone());
        rounds.push(Round {
            label,
            review: verdict.map(|it| (node, it)),
            text,
            ..Round::default()
        });
    }
    let Some(round) = rounds.last_mut().filter(|_| rulings.is_some() || change.is_some()) else {
        return;
    };
    if let Some(change) = &change {
        round.text = change.after.as_ref().map(|file| String::from_utf8_lossy(&file.bytes).into());
    }
    (round.editor, round.change) = (Some(node), change);
    round.rulings = rulings.map(|it| it.dispositions).unwrap_or_default();
}
