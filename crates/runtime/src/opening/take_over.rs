//! Taking over a run that has begun, and weighing what has changed since it was last live.

use std::collections::BTreeSet;
use std::sync::Arc;

use lanework_engine::{Ending, Event, Node, Outcome, State};
use lanework_process::Supervisor;
use lanework_workflow::{Loaded, Requirements, Step, Workflow};

use super::{Opening, Owned, moved_data, own, those_that_hold};
use crate::execution::Change;
use crate::history::{Amendment, OnStale, Stale};
use crate::journal::Writer;
use crate::tasks::keep_target;
use crate::{Card, Entry, Error, Launch, Opened, Ownership, Reader, RunDir, data, home, staffing};

impl Opening<'_> {
    pub(crate) async fn take_over(
        &self,
        dir: RunDir,
        asked: impl FnOnce(&Launch) -> Launch,
    ) -> Result<Opened, Error> {
        let owner = own(&dir).await?;
        let reader = Reader::folded(&dir)?;
        let remembered = reader.launch()?.clone();
        let (mut state, tip) = reader.into_parts()?;
        let is_hank = state.workflow().native.is_none();
        let asked = asked(&remembered);
        if asked.is_rehearsal() != remembered.is_rehearsal() {
            let (was, is) = if asked.is_rehearsal() {
                ("real", "a rehearsal")
            } else {
                ("a rehearsal", "real")
            };
            let problem = format!("run {} is {was}, and cannot go on as {is}", remembered.run);
            return Err(Error::refused(problem, "begin another run with --start-new"));
        }
        // A copy is a run of its own: it must not take the original's name, or end its processes.
        let is_copy = self.around.home()?.has_elsewhere(&remembered.run, &dir);
        let run = if is_copy { home::new_run_id() } else { remembered.run.clone() };
        let supervisor = Supervisor::new(&run);
        let strays = supervisor.sweep().await?;
        let flags = asked.flags.over(remembered.flags.clone());
        let (here, origin) = (remembered.here, remembered.origin.clone());
        let mut launch = Launch { run, flags, here, origin, ..asked };
        let is_done = state.ending() == Some(&Ending::Done);
        let stale = is_done.then(|| self.stale_since_the_end(&launch, &remembered, &dir, &state));
        let heeded = |found| if self.revisits { self.heed(found?) } else { found };
        let stale = stale.map(heeded).transpose()?;
        if let Some(stale) =
            stale.filter(|it| it.steps.is_empty() || self.placement.stale != OnStale::Rerun)
        {
            let mut notes = if is_hank {
                self.asked_in_vain(&launch, &remembered, &dir, &state)
            } else {
                Vec::new()
            };
            notes.extend(stale.note().filter(|_| self.placement.stale != OnStale::Keep));
            notes.extend(stale.note_of_additions());
            return Ok(Opened::Finished {
                ownership: Ownership { dir, _lock: owner },
                is_hank,
                notes,
            });
        }

        // Before the flag is remembered, or every later resume would fail on it.
        for (_, shift) in
            state.shifts().filter(|(node, it)| node.outcome.is_none() && !it.begun.is_empty())
        {
            keep_target(&shift.terms, launch.flags.overrides.tasks.into.as_deref())?;
        }
        let loaded = self.load(&launch, Requirements::Enforce)?;
        launch.data = data::existing(&launch.cwd, &launch.data)?;
        launch.fingerprint_data(&dir, &loaded)?;
        let change = Change {
            data: launch.data_hash != remembered.data_hash,
            workflow: loaded.workflow.digest != state.workflow().digest,
            moved_step: moved_step(&state, &loaded.workflow),
        };
        if self.placement.stale != OnStale::Preview {
            self.placement.allow_change(&dir, &change)?;
        }
        Opening::allow_workspace(&loaded.workflow, state.workflow())?;
        launch.existing_workspace(&dir)?;
        let stale = self.heed(self.stale(&loaded, &launch, &remembered, &state))?;
        let mut prepared = self.prepare(&launch, loaded, supervisor).await?;
        let notes = [
            (strays > 0, "processes that the last runtime left behind were ended"),
            (
                change.workflow && self.placement.stale != OnStale::Rerun,
                "the workflow has changed: finished steps stand, and the rest use the new text",
            ),
            (change.data, "the data has changed since the run was last live"),
            (
                crate::tasks::loop_file_has_changed(&state),
                "LOOP.md has changed, but this run keeps the one that it began with; override it with flags, or begin again with --start-new",
            ),
        ];
        prepared.notes.extend(those_that_hold(notes));

        let replaced = launch.data != remembered.data || (change.data && self.placement.force);
        prepared.notes.extend(data::provide(&dir, &launch, replaced)?.map(moved_data));
        let mut journal = Writer::open(&dir, tip, self.around)?;
        let mut run = Amendment {
            around: self.around,
            dir: &dir,
            launch: &launch,
            state: &mut state,
            journal: &mut journal,
        };
        run.finish_rollback()?;
        prepared.notes.extend(match self.placement.stale {
            OnStale::Rerun => run.rerun(&stale)?,
            OnStale::Keep => None,
            _ => stale.note(),
        });
        let mut changes = Vec::new();
        if launch != remembered {
            changes.push(Entry::Launch(Box::new(launch.clone())));
            dir.write_card(&Card::of(&launch))?;
        }
        if prepared.loaded.workflow != **state.workflow() {
            changes.push(Entry::Event(Event::WorkflowLoaded(Arc::new(
                prepared.loaded.workflow.clone(),
            ))));
        }
        changes.extend(
            stale.kept().filter(|_| self.placement.stale == OnStale::Keep).map(Entry::Event),
        );
        self.hand_over(Owned { dir, owner, journal, state, launch, changes }, prepared)
    }

    pub(crate) fn allow_workspace(edited: &Workflow, earlier: &Workflow) -> Result<(), Error> {
        let kind = |workflow: &Workflow| (workflow.works_here(), workflow.native.is_none());
        if kind(edited) == kind(earlier) {
            return Ok(());
        }
        let problem = "the workflow no longer has the kind of workspace that this run began in";
        Err(Error::refused(problem, "change it back, or begin again with --start-new"))
    }

    fn stale(&self, loaded: &Loaded, is: &Launch, was: &Launch, state: &State) -> Stale {
        let mut edited = loaded.workflow.clone();
        // Its models are compared as they would run. If they cannot, that is reported when they are to.
        let _ = staffing::staff(&mut edited, is.flags.agent.as_ref(), self.around);
        Stale::find(state, &edited, was, is)
    }

    /// A finished run is finished even if its workflow no longer loads, unless it is asked to run again.
    fn stale_since_the_end(
        &self,
        is: &Launch,
        was: &Launch,
        dir: &RunDir,
        state: &State,
    ) -> Result<Stale, Error> {
        let find = || {
            let (loaded, mut is) = (self.load(is, Requirements::Warn)?, is.clone());
            is.fingerprint_data(dir, &loaded)?;
            Ok(self.stale(&loaded, &is, was, state))
        };
        match self.placement.stale {
            OnStale::Rerun | OnStale::Preview => find(),
            _ => Ok(find().unwrap_or_default()),
        }
    }

    fn heed(&self, stale: Stale) -> Result<Stale, Error> {
        match self.placement.stale {
            OnStale::Ask if !stale.steps.is_empty() => Err(Error::NeedsChoice(Box::new(stale))),
            OnStale::Preview => Err(Error::NeedsChoice(Box::new(stale))),
            _ => Ok(stale),
        }
    }

    /// How a request differs from the finished run that it turned out to mean.
    fn asked_in_vain(
        &self,
        asked: &Launch,
        finished: &Launch,
        dir: &RunDir,
        state: &State,
    ) -> Vec<String> {
        let loaded = self.load(asked, Requirements::Warn).ok();
        let mut asked = asked.clone();
        let data_hash = loaded.as_ref().and_then(|it| asked.fingerprint_data(dir, it).ok());
        let data_hash = data_hash.map(|()| &asked.data_hash);
        those_that_hold([
            (
                loaded.is_none_or(|loaded| loaded.workflow.digest != state.workflow().digest),
                "the hank has changed since, and was not run again",
            ),
            (
                data_hash.is_some_and(|hash| *hash != finished.data_hash),
                "the data has changed since, and was not worked on again",
            ),
            (asked.flags != finished.flags, "the flags that it did not have then are not applied"),
        ])
    }
}

/// A finished agent step that `edited` has lost sight of, when it has also gained one that may be the
/// same under another name.
fn moved_step(state: &State, edited: &Workflow) -> Option<String> {
    fn agent_paths<'a>(steps: &'a [Step], outer: &[&'a str], paths: &mut BTreeSet<Vec<&'a str>>) {
        for step in steps {
            let path = [&[step.id.as_str()], outer].concat();
            agent_paths(step.children(), &path, paths);
            paths.extend(step.agent().map(|_| path));
        }
    }
    let (mut before, mut after) = (BTreeSet::new(), BTreeSet::new());
    agent_paths(&state.workflow().steps, &[], &mut before);
    agent_paths(&edited.steps, &[], &mut after);
    after.difference(&before).next()?;
    let is_lost = |node: &&Node| {
        let path: Vec<&str> = state.lineage(node).filter_map(Node::step_id).collect();
        node.outcome == Some(Outcome::Done) && before.contains(&path) && !after.contains(&path)
    };
    state.subtree(state.root()).find(is_lost).map(|node| node.label.clone())
}
