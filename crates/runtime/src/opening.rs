//! Making a run, or taking one over. No run is created or changed until the workflow has loaded and
//! its agents are ready.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lanework_agents::Readiness;
use lanework_engine::{Ending, Event, Moment, Node, Outcome, State, apply};
use lanework_process::Supervisor;
use lanework_workflow::{Loaded, Requirements, Step, Workflow};

use crate::actions::sentinels::Sentinels;
use crate::actions::{Executor, Outpost, Tools};
use crate::confine::{Confinement, Means};
use crate::execution::{Change, resolve};
use crate::fleet::{self, Contact};
use crate::history::{Amendment, OnStale, Stale};
use crate::journal::Writer;
use crate::lock::Lock;
use crate::preflight::{Harnesses, ready_harnesses};
use crate::tasks::{keep_target, look_ahead};
use crate::{
    Briefing, Card, Entry, Error, Launch, Opened, Ownership, Placement, Preview, PreviewedShift,
    Reader, RunDir, Runner, Surroundings, data, files, home, staffing,
};

/// Long enough to outlast an observer's glance at the lock, or a runtime that was just killed.
const OWNER_PATIENCE: Duration = Duration::from_millis(500);

pub(crate) struct Opening<'a> {
    pub(crate) around: &'a Surroundings,
    pub(crate) placement: &'a Placement,
    /// The workflow's path, for messages.
    pub(crate) shown_as: &'a Path,
    /// The run was asked for as such, so that its stale steps are worth a question even if it is done.
    pub(crate) revisits: bool,
}

/// What a session needs, gathered before anything is written.
pub(crate) struct Prepared {
    pub(crate) loaded: Loaded,
    supervisor: Supervisor,
    harnesses: Harnesses,
    means: Means,
    contact: Option<Contact>,
    readiness: Readiness,
    shifts: Vec<PreviewedShift>,
    pub(crate) notes: Vec<String>,
}

impl Opening<'_> {
    pub(crate) async fn create(&self, mut launch: Launch) -> Result<Opened, Error> {
        let home = self.around.home()?;
        let loaded = self.load(&launch, Requirements::Enforce)?;
        launch.here = loaded.workflow.works_here();
        let managed =
            loaded.settings.execution_base_dir.clone().unwrap_or_else(|| home.runs_folder());
        let dir = self
            .placement
            .dir(&launch.cwd)
            .unwrap_or_else(|| RunDir::at(resolve(&managed.join(&launch.run))));
        if self.placement.execution.is_some() {
            self.placement.allow_new(&dir, &launch, &home)?;
        }
        launch.fingerprint_data(&dir, &loaded)?;
        let shifts = look_ahead(self.around, &launch.flags, &loaded.workflow)?;
        let mut prepared = self.prepare(&launch, loaded, Supervisor::new(&launch.run)).await?;
        if self.placement.previews && !shifts.is_empty() {
            let (max_cost, agent) =
                (prepared.loaded.workflow.budget.max_usd, Ok(prepared.readiness));
            return Err(Error::NeedsGoAhead(Box::new(Preview { shifts, max_cost, agent })));
        }
        prepared.shifts = shifts;

        if let Some(card) = dir.card() {
            let _owner = own(&dir).await?;
            Supervisor::new(&card.id).sweep().await?;
        }
        if let Some(backup) = self.placement.set_aside(&dir, &home)? {
            prepared
                .notes
                .push(format!("the earlier run was moved to {}", backup.root().display()));
        }
        files::create_dir(&dir.own())?;
        let owner = own(&dir).await?;
        prepared.notes.extend(data::provide(&dir, &launch, true)?.map(moved_data));
        let (mut state, mut journal) = (State::default(), Writer::create(&dir, self.around)?);
        let at = Moment { wall_ms: jiff::Timestamp::now().as_millisecond(), clock_ms: 0 };
        let event = Event::WorkflowLoaded(Arc::new(prepared.loaded.workflow.clone()));
        apply(&mut state, at, &event)?;
        journal.append(at, Entry::Launch(Box::new(launch.clone())))?;
        journal.append(at, Entry::Event(event))?;
        journal.commit()?;
        dir.write_card(&Card::of(&launch))?;
        self.hand_over(Owned { dir, owner, journal, state, launch, changes: Vec::new() }, prepared)
    }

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

    pub(crate) fn load(
        &self,
        launch: &Launch,
        requirements: Requirements,
    ) -> Result<Loaded, Error> {
        let environment = self.around.environment(&launch.cwd);
        let load = |requirements| {
            let overrides = &launch.flags.overrides;
            lanework_workflow::load(self.shown_as, overrides, &environment, requirements)
                .map_err(Error::Invalid)
        };
        match launch.flags.is_replay() {
            true => load(Requirements::Warn).and_then(crate::replay::disarm),
            false => load(requirements),
        }
    }

    pub(crate) async fn prepare(
        &self,
        launch: &Launch,
        mut loaded: Loaded,
        supervisor: Supervisor,
    ) -> Result<Prepared, Error> {
        let contact =
            Contact::make(self.around, &launch.cwd, &launch.flags, &loaded.workflow).await?;
        let around = &self.around_for_programs(launch);
        let swaps =
            staffing::staff(&mut loaded.workflow, launch.flags.agent.as_ref(), self.around)?;
        let means =
            Means::find(launch.flags.sandbox, self.around, &launch.cwd, &supervisor).await?;
        let (harnesses, mut readiness) =
            ready_harnesses(around, &launch.cwd, &launch.flags, &loaded, &supervisor).await?;
        readiness.warnings.extend(swaps);
        let steps = || loaded.workflow.agent_steps().map(|(_, agent)| agent);
        let notes = [(
            steps().any(|agent| !agent.outputs.is_empty()) && loaded.settings.output_dir.is_none(),
            "outputFiles stay in the workspace, because there is no --output folder",
        )];
        let notes = those_that_hold(notes);
        Ok(Prepared {
            loaded,
            supervisor,
            harnesses,
            means,
            contact,
            readiness,
            shifts: Vec::new(),
            notes,
        })
    }

    fn around_for_programs(&self, launch: &Launch) -> Surroundings {
        match launch.flags.cluster.is_off() {
            true => self.around.clone(),
            false => fleet::without_its_keys(self.around),
        }
    }

    pub(crate) fn hand_over(&self, run: Owned, prepared: Prepared) -> Result<Opened, Error> {
        let Prepared {
            loaded,
            supervisor,
            harnesses,
            means,
            contact,
            readiness,
            shifts,
            mut notes,
        } = prepared;
        self.around.home()?.enlist(&run.launch.run, &run.dir)?;
        let confinement = Confinement::new(means, self.around, &run.dir, &run.launch, &loaded)?;
        notes.extend(confinement.notes());
        let sentinels = Sentinels::new(self.around, &run.launch.flags, &loaded);
        let around = &self.around_for_programs(&run.launch);
        let tools = Tools::new(around, &run.dir, &run.launch, supervisor, harnesses, confinement)?;
        let required = || loaded.required_env.clone();
        let outpost = contact.map(|it| Outpost::new(it, &run.launch.flags, required()));
        let executor = Executor::new(tools, outpost, sentinels);
        let resumed = !run.state.session().id.is_empty();
        let briefing = Briefing {
            resumed,
            agent: readiness,
            warnings: loaded.warnings,
            shifts,
            notes,
            settings: Box::new(loaded.settings.clone()),
        };
        Ok(Opened::Ready(
            Box::new(Runner::new(run, executor, loaded.settings.output_dir)),
            briefing,
        ))
    }
}

/// A run that this process alone may change.
pub(crate) struct Owned {
    pub(crate) dir: RunDir,
    pub(crate) journal: Writer,
    pub(crate) state: State,
    pub(crate) launch: Launch,
    /// What the next session begins by recording.
    pub(crate) changes: Vec<Entry>,
    /// Last, so that it is released after the journal has closed.
    pub(crate) owner: Lock,
}

pub(crate) async fn own(dir: &RunDir) -> Result<Lock, Error> {
    Lock::take(&dir.lock_file(), OWNER_PATIENCE).await?.ok_or_else(|| {
        let problem = format!("another lanework is already running in {}", dir.root().display());
        Error::refused(
            problem,
            "watch it with `lanework logs --follow`, or begin a separate run with --start-new",
        )
    })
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

fn moved_data(backup: PathBuf) -> String {
    format!("the data that was in the workspace was moved to {}", backup.display())
}

fn those_that_hold<const N: usize>(notes: [(bool, &str); N]) -> Vec<String> {
    notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned()).collect()
}
