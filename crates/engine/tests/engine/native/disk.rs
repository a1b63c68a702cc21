//! The workspace, its private copies and the store. Files are modelled as the edits made to them.

use std::collections::{BTreeMap, BTreeSet};

use lanework_engine::*;

/// The step that made it, and which of all programs that was.
pub type Edit = (NodeId, usize);
/// How many times each edit stands.
pub type Files = BTreeMap<Edit, usize>;
/// A slot, or else the workspace.
pub type Place = Option<u32>;

#[derive(Default)]
pub struct Disk {
    pub places: BTreeMap<Place, Files>,
    /// The steps whose conflict markers nobody has removed.
    pub unresolved: BTreeSet<NodeId>,
    /// Writers' edits that are in no commit.
    pub unsaved: BTreeSet<Edit>,
    commits: Vec<Files>,
    /// The commits that hold conflict markers which are yet to be applied.
    clashing: BTreeSet<String>,
}

pub fn place(state: &State, node: &Node) -> Place {
    state.lineage(node).find_map(Node::copy).map(|copy| copy.slot)
}

impl Disk {
    pub fn at(&mut self, place: Place) -> &mut Files {
        self.places.entry(place).or_default()
    }

    /// Carries out an action that runs no program. A merge `clashes` if told to.
    pub fn perform(
        &mut self,
        state: &State,
        node: &Node,
        action: &Action,
        clashes: bool,
    ) -> ActionOutcome {
        let here = place(state, node);
        let files = self.at(here).clone();
        match action {
            Action::Checkpoint(_) => {
                assert!(
                    !state.workflow().works_here() && here.is_none(),
                    "a checkpoint out of place"
                );
                ActionOutcome::Checkpointed(Checkpoint {
                    commit: self.commit(files),
                    watched: state.watched().len(),
                })
            }
            Action::Restore(to) => {
                let restored = self.read(&to.commit).clone();
                let mut undone = files.keys().filter(|edit| !restored.contains_key(edit));
                assert!(undone.all(|edit| edit.0 == node.id), "{} undid another step", node.label);
                self.commit(files);
                self.fill(here, restored);
                ActionOutcome::Restored { rescued: None }
            }
            Action::Fork { slot, .. } => {
                let base = self.commit(files.clone());
                let files =
                    node.sealed().into_iter().fold(files, |files, own| self.merge(files, own));
                self.fill(Some(*slot), files);
                ActionOutcome::Forked { folder: "".into(), base }
            }
            Action::Seal => {
                let base = &node.copy().unwrap().base;
                let tip = if *self.read(base) == files { base.clone() } else { self.commit(files) };
                ActionOutcome::Sealed { tip, discarded: Vec::new() }
            }
            Action::Merge { branches } => {
                let changes = branches.iter().map(|&id| state.node(id).sealed().unwrap());
                let merged = changes.fold(files.clone(), |files, change| self.merge(files, change));
                let change = Change { from: self.commit(files), to: self.commit(merged) };
                let conflict = Conflict { path: "file".into(), branch: None, beside: None };
                self.clashing.extend(clashes.then(|| change.to.clone()));
                ActionOutcome::Merged {
                    change,
                    conflicts: clashes.then_some(conflict).into_iter().collect(),
                }
            }
            Action::Apply(Change { from, to }) => {
                let changed = self
                    .read(to)
                    .iter()
                    .filter(|(edit, count)| self.read(from).get(edit) != Some(count));
                let changed: Files = changed.map(|(&edit, &count)| (edit, count)).collect();
                self.at(here).extend(changed);
                self.unresolved.extend(self.clashing.remove(to).then_some(node.id));
                ActionOutcome::Applied { conflicts: Vec::new() }
            }
            Action::Resolve(_) if self.unresolved.contains(&node.id) => ActionOutcome::Failed(
                lanework_types::Failure::fatal(lanework_types::FailureKind::Conflict, "conflict"),
            ),
            Action::Resolve(_) => ActionOutcome::Resolved,
            _ => panic!("{action:?} is not modelled"),
        }
    }

    fn merge(&self, mut files: Files, change: &Change) -> Files {
        for (edit, count) in self.read(&change.to) {
            let added = count - self.read(&change.from).get(edit).unwrap_or(&0);
            if added > 0 {
                *files.entry(*edit).or_default() += added;
            }
        }
        files
    }

    fn fill(&mut self, place: Place, files: Files) {
        let old = self.places.insert(place, files).unwrap_or_default();
        assert!(old.keys().all(|edit| !self.unsaved.contains(edit)), "an edit was lost");
    }

    fn commit(&mut self, files: Files) -> String {
        self.unsaved.retain(|edit| !files.contains_key(edit));
        self.commits.push(files);
        (self.commits.len() - 1).to_string()
    }

    fn read(&self, commit: &str) -> &Files {
        &self.commits[commit.parse::<usize>().unwrap()]
    }
}
