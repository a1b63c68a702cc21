//! Finished steps that an edit has overtaken, and running them again.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use lanework_engine::{Event, Node, NodeId, Side, State};
use lanework_types::Spend;
use lanework_workflow::{AgentStep, Brief, Prompt, StepKind, Workflow, prompt};

use super::point::{cut, some_of};
use super::put_back::Files;
use super::{Amendment, Point, Rollback, plan};
use crate::{Error, Launch};

/// What taking a run over does about its stale steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnStale {
    /// They stand for now, and are named in the notes.
    #[default]
    Mention,
    /// They stand, and are not stale any more.
    Keep,
    Rerun,
    /// If there are any, nothing is begun and they are described in [`Error::NeedsChoice`].
    Ask,
    /// The same, even if there are none.
    Preview,
}

#[derive(Clone, Debug, Default)]
pub struct Stale {
    pub steps: Vec<StaleStep>,
    /// The finished steps that come after them, and so would run again too.
    pub later: Vec<String>,
    pub later_cost: Spend,
    /// Why they cannot run again.
    pub obstacle: Option<String>,
    /// Stale steps inside those of `steps`, whose cost has theirs in it.
    inner: Vec<StaleStep>,
    /// The steps that the edit has brought in.
    added: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct StaleStep {
    pub id: String,
    pub reason: Reason,
    pub cost: Spend,
    node: NodeId,
    /// Of its prompt files as they are now.
    digest: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Definition,
    Prompt,
    Data,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Reason::Definition => "its text has changed",
            Reason::Prompt => "its prompt file has changed",
            Reason::Data => "the data has changed",
        })
    }
}

/// `None` unless the step's prompts are files, which the journal does not hold.
pub(crate) fn prompt_digest(agent: &AgentStep) -> Option<String> {
    let user = match &agent.prompt {
        Brief::Prompt(prompt) => Some(prompt),
        Brief::Template(_) => None,
    };
    let mut hasher = None;
    for written in user.into_iter().chain(&agent.system_prompt) {
        let Prompt::Files(files) = written else { continue };
        for text in prompt::read_all(files).ok()? {
            let hasher = hasher.get_or_insert_with(blake3::Hasher::new);
            hasher.update(text.trim_end().as_bytes()).update(b"\0");
        }
    }
    hasher.map(|hasher| hasher.finalize().to_hex()[..16].to_owned())
}

impl Stale {
    pub(crate) fn find(state: &State, edited: &Workflow, was: &Launch, is: &Launch) -> Stale {
        let flags = &is.flags.overrides;
        let with_models = flags.model.is_none() && flags.role_models.is_empty();
        let redefined: BTreeSet<NodeId> =
            state.redefined(edited, with_models).into_iter().map(|node| node.id).collect();
        let digests: HashMap<&str, Option<String>> =
            edited.agent_steps().map(|(step, it)| (&step.id[..], prompt_digest(it))).collect();
        let has_new_data = was.data_mark.is_some() && was.data_mark != is.data_mark;
        let stale = |node: &Node| {
            let digest = digests.get(node.step_id()?).cloned().flatten();
            let runs_a_program =
                matches!(state.step(node)?.kind, StepKind::Agent(_) | StepKind::Run(_));
            let reason = [
                (redefined.contains(&node.id), Reason::Definition),
                (node.briefed.is_some() && node.briefed != digest, Reason::Prompt),
                (has_new_data && runs_a_program && node.work.attempts > 0, Reason::Data),
            ];
            let (_, reason) = reason.into_iter().find(|(holds, _)| *holds)?;
            let (id, cost) =
                (node.label.clone(), state.spend(node) + node.inherited.unwrap_or_default());
            Some(StaleStep { id, reason, cost, node: node.id, digest })
        };
        let finished: BTreeSet<NodeId> = state.finished_steps().map(|node| node.id).collect();
        let judged = state.subtree(state.root());
        let judged = judged.filter(|it| finished.contains(&it.id) || redefined.contains(&it.id));
        let (inner, steps) = judged.filter_map(stale).partition(|step| {
            state.lineage(state.node(step.node)).skip(1).any(|it| redefined.contains(&it.id))
        });
        let known = state.editions().last().into_iter().flat_map(Workflow::all_steps);
        let known: BTreeSet<&String> = known.map(|step| &step.id).collect();
        let added = edited.all_steps().map(|step| &step.id).filter(|id| !known.contains(id));
        let mut found = Stale { steps, inner, added: added.cloned().collect(), ..Stale::default() };
        found.count_later_steps(state);
        found
    }

    pub fn cost(&self) -> Spend {
        self.steps.iter().map(|step| step.cost).sum()
    }

    /// For a run that goes on without asking.
    pub(crate) fn note(&self) -> Option<String> {
        let named = self.steps.iter().map(|it| format!("{} ({}: {})", it.id, it.cost, it.reason));
        let choice = match &self.obstacle {
            Some(_) => "--keep-stale stops this note",
            None => {
                "`lanework resume --rerun-stale` runs them again, and --keep-stale stops this note"
            }
        };
        (!self.steps.is_empty()).then(|| {
            let named = some_of(&named.collect::<Vec<_>>());
            format!("these finished steps are stale, and are kept: {named}. {choice}")
        })
    }

    /// For a run that is done, and so takes on no new step.
    pub(crate) fn note_of_additions(&self) -> Option<String> {
        (!self.added.is_empty()).then(|| {
            format!(
                "these steps were added after the run finished, and have not run: {}. \
                 `lanework fork --at STEP` goes on from one that has",
                some_of(&self.added)
            )
        })
    }

    fn count_later_steps(&mut self, state: &State) {
        let mut undone = BTreeSet::new();
        for step in &self.steps {
            if undone.contains(&step.node) {
                continue;
            }
            match cut(state, state.smallest_redo(state.node(step.node)).id, Side::Before) {
                Ok(cut) => {
                    let roots = cut.rewind.undone.iter().map(|&id| state.node(id));
                    undone.extend(roots.flat_map(|root| state.subtree(root)).map(|node| node.id));
                }
                Err(error) => self.obstacle = Some(error.to_string()),
            }
        }
        for node in self.steps.iter().flat_map(|step| state.subtree(state.node(step.node))) {
            undone.remove(&node.id);
        }
        for node in state.finished_steps().filter(|node| undone.contains(&node.id)) {
            self.later.push(node.label.clone());
            self.later_cost += state.spend(node) + node.inherited.unwrap_or_default();
        }
    }

    /// To follow the workflow that they are kept for.
    pub(crate) fn kept(&self) -> Option<Event> {
        let steps =
            self.steps.iter().chain(&self.inner).map(|step| (step.node, step.digest.clone()));
        (!self.steps.is_empty()).then(|| Event::Kept(steps.collect()))
    }
}

impl Amendment<'_> {
    /// Goes back to before each stale step, and returns a note of it.
    pub(crate) fn rerun(&mut self, stale: &Stale) -> Result<Option<String>, Error> {
        let redo = |state: &State, step: &StaleStep| state.smallest_redo(state.node(step.node)).id;
        let asked = Rollback::new(Point::Before(String::new()), false, false);
        // Stale steps in different branches take a rollback each. Whatever refuses a later one
        // should refuse the first.
        let mut files = Files::open(self.around, self.dir, self.launch, self.state)?;
        let mut covered = BTreeSet::new();
        for step in &stale.steps {
            if !self.state.lineage(self.state.node(step.node)).any(|it| covered.contains(&it.id)) {
                let cut = cut(self.state, redo(self.state, step), Side::Before)?;
                covered.extend(plan::complete(self.state, cut, &mut files, &asked)?.undone);
            }
        }
        drop(files);
        let (mut count, mut saved) = (0, None);
        for step in &stale.steps {
            if !self.state.node(step.node).undone {
                let outcome = self.roll_back(redo(self.state, step), Side::Before, &asked)?;
                (count, saved) = (count + outcome.steps.len(), saved.or(outcome.saved));
            }
        }
        let saved = saved.map(|name| format!("; the files as they were are in {name}"));
        Ok((count > 0)
            .then(|| format!("steps that will run again: {count}{}", saved.unwrap_or_default())))
    }
}
