//! A panel's results as one. Its JSON is a promise to users' scripts.

use std::path::PathBuf;

use lanework_engine::tasks::{Finding, Review};
use lanework_engine::{Ending, Node, Outcome, State};
use lanework_lanes::Repo;
use serde::{Deserialize, Serialize};

use super::Change;
use crate::Cost;
use crate::tasks::Cited;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Fail,
}

#[derive(Debug, Default, Serialize)]
pub struct Reviewed {
    /// One failure fails the change. It passes only if every reviewer passes it.
    pub verdict: Option<Verdict>,
    pub summary: String,
    /// Worst first.
    pub findings: Vec<PanelFinding>,
    pub reviewers: Vec<Panelist>,
    pub base: Option<String>,
    pub head: Option<String>,
    #[serde(flatten)]
    pub cost: Cost,
    /// Why there is no verdict, and where the reviewers' raw output is then kept.
    pub error: Option<String>,
    pub transcripts: Option<PathBuf>,
    /// Why the diff may not be the change that was meant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    #[serde(skip)]
    pub signal: Option<i32>,
}

#[derive(Debug, Serialize)]
pub struct Panelist {
    pub model: String,
    pub verdict: Option<Verdict>,
    pub summary: Option<String>,
    pub error: Option<String>,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Debug, Serialize)]
pub struct PanelFinding {
    #[serde(flatten)]
    pub finding: Finding,
    /// Whether the quote is in the cited file or in the diff. `None` if nothing is quoted.
    pub quote_ok: Option<bool>,
    /// Who raised it.
    pub models: Vec<String>,
}

impl Reviewed {
    pub(super) fn of(state: &State, repo: &Repo, change: &Change) -> Reviewed {
        let mut all = Reviewed {
            base: Some(change.base.to_string()),
            head: Some(change.head.to_string()),
            cost: Cost(state.spend(state.root())),
            warning: change.warning.clone(),
            ..Reviewed::default()
        };
        for (step, agent) in state.workflow().agent_steps() {
            let node = state.nodes().iter().find(|node| node.step_id() == Some(&step.id));
            let done = node.filter(|node| node.outcome == Some(Outcome::Done));
            let review = done.and_then(|node| Review::deserialize(node.gave("result")?).ok());
            let model = &agent.model.written;
            for finding in review.iter().flat_map(|review| &review.findings) {
                all.add(checked(finding.clone(), model, repo, change));
            }
            all.reviewers.push(Panelist {
                model: model.clone(),
                verdict: review
                    .as_ref()
                    .map(|it| if it.passes() { Verdict::Pass } else { Verdict::Fail }),
                error: review.is_none().then(|| why_none(state, node)),
                summary: review.map(|review| review.summary),
                cost: Cost(node.map(|node| state.spend(node)).unwrap_or_default()),
            });
        }
        all.findings.sort_by_key(|it| gravity(&it.finding));
        let said = |words: fn(&Panelist) -> &Option<String>| {
            let label = |one: &Panelist| {
                if all.reviewers.len() > 1 { format!("{}: ", one.model) } else { String::new() }
            };
            let lines =
                all.reviewers.iter().filter_map(|one| Some(label(one) + words(one).as_ref()?));
            lines.collect::<Vec<_>>().join("\n")
        };
        let (summary, errors) = (said(|one| &one.summary), said(|one| &one.error));
        all.summary = summary;
        match all.reviewers.iter().any(|one| one.verdict == Some(Verdict::Fail)) {
            true => all.verdict = Some(Verdict::Fail),
            false if errors.is_empty() => all.verdict = Some(Verdict::Pass),
            false => all.error = Some(errors),
        }
        all
    }

    /// The graver of two reviewers' findings about one thing speaks for both.
    fn add(&mut self, new: PanelFinding) {
        let is_other =
            |known: &PanelFinding| !new.models.iter().any(|it| known.models.contains(it));
        match self
            .findings
            .iter_mut()
            .find(|known| is_other(known) && is_same(&known.finding, &new.finding))
        {
            Some(known) => {
                known.models.extend(new.models);
                if gravity(&new.finding) < gravity(&known.finding) {
                    (known.finding, known.quote_ok) = (new.finding, new.quote_ok);
                }
            }
            None => self.findings.push(new),
        }
    }
}

fn checked(mut finding: Finding, model: &str, repo: &Repo, change: &Change) -> PanelFinding {
    let cited = Cited::look_up(repo, [&change.head, &change.base], finding.file.as_deref());
    finding.missing = cited.lacks(&finding);
    let unmarked = change.diff.lines().map(|line| line.strip_prefix(['+', '-']).unwrap_or(line));
    let places = [cited.text(), unmarked.collect::<Vec<_>>().join("\n")];
    let quote = finding.quote.as_deref().map(squeezed).filter(|quote| !quote.is_empty());
    let quote_ok = quote.map(|quote| places.iter().any(|place| squeezed(place).contains(&quote)));
    PanelFinding { finding, quote_ok, models: vec![model.to_owned()] }
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Models word one defect differently, so the place decides where there is one.
fn is_same(one: &Finding, other: &Finding) -> bool {
    let words = |finding: &Finding| {
        let words =
            finding.title.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2);
        words.map(str::to_lowercase).collect::<std::collections::BTreeSet<_>>()
    };
    let (own, theirs) = (words(one), words(other));
    let shared = own.intersection(&theirs).count();
    let is_at_one_line = one.line.is_some() && one.line == other.line;
    let is_alike =
        one.title == other.title || (shared > 0 && 2 * shared >= own.len().min(theirs.len()));
    one.file == other.file
        && is_alike
        && (is_at_one_line || one.line.is_none() || other.line.is_none())
}

/// Lower is worse.
fn gravity(finding: &Finding) -> usize {
    ["critical", "major"].iter().position(|it| *it == finding.severity).unwrap_or(2)
}

fn why_none(state: &State, node: Option<&Node>) -> String {
    match (node.and_then(|node| node.outcome.as_ref()), state.ending()) {
        (Some(Outcome::Failed { failure, .. }), _) => failure.message.clone(),
        (_, Some(Ending::OutOfBudget(exceeded))) => state.describe(exceeded),
        _ => "it was stopped before it gave a verdict".into(),
    }
}
