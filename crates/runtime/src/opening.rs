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

use crate::actions::Executor;
use crate::actions::sentinels::Sentinels;
use crate::confine::{Confinement, Means};
use crate::execution::{Change, resolve};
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
}

/// What a session needs, gathered before anything is written.
struct Prepared {
    loaded: Loaded,
    supervisor: Supervisor,
    harnesses: Harnesses,
    means: Means,
    readiness: Readiness,
    shifts: Vec<PreviewedShift>,
    notes: Vec<String>,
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
        launch.data_hash = fingerprint(&launch, &dir, &loaded)?;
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
        let (state, tip) = reader.into_parts()?;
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
        let mut launch = Launch { run, flags, here: remembered.here, ..asked };
        if state.ending() == Some(&Ending::Done) {
            let notes = if is_hank {
                self.asked_in_vain(&launch, &remembered, &dir, &state)
            } else {
                Vec::new()
            };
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
        launch.data_hash = fingerprint(&launch, &dir, &loaded)?;
        let change = Change {
            data: launch.data_hash != remembered.data_hash,
            workflow: loaded.workflow.digest != state.workflow().digest,
            moved_step: moved_step(&state, &loaded.workflow),
        };
        self.placement.allow_change(&dir, &change)?;
        if loaded.workflow.works_here() != launch.here
            || loaded.workflow.native.is_none() != is_hank
        {
            let problem = "the workflow no longer has the kind of workspace that this run began in";
            return Err(Error::refused(problem, "change it back, or begin again with --start-new"));
        }
        if !launch.workspace(&dir).is_dir() {
            let problem = format!("the workspace {} is gone", launch.workspace(&dir).display());
            return Err(Error::refused(problem, "put it back, or begin again with --start-new"));
        }
        let mut prepared = self.prepare(&launch, loaded, supervisor).await?;
        let notes = [
            (strays > 0, "processes that the last runtime left behind were ended"),
            (
                change.workflow,
                "the workflow has changed: finished steps stand, and the rest use the new text",
            ),
            (change.data, "the data has changed since the run was last live"),
        ];
        prepared.notes.extend(those_that_hold(notes));

        let replaced = launch.data != remembered.data || (change.data && self.placement.force);
        prepared.notes.extend(data::provide(&dir, &launch, replaced)?.map(moved_data));
        let journal = Writer::open(&dir, tip, self.around)?;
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
        self.hand_over(Owned { dir, owner, journal, state, launch, changes }, prepared)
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
        let data_hash = loaded.as_ref().and_then(|loaded| fingerprint(asked, dir, loaded).ok());
        those_that_hold([
            (
                loaded.is_none_or(|loaded| loaded.workflow.digest != state.workflow().digest),
                "the hank has changed since, and was not run again",
            ),
            (
                data_hash.is_some_and(|hash| hash != finished.data_hash),
                "the data has changed since, and was not worked on again",
            ),
            (asked.flags != finished.flags, "the flags that it did not have then are not applied"),
        ])
    }

    fn load(&self, launch: &Launch, requirements: Requirements) -> Result<Loaded, Error> {
        let environment = self.around.environment(&launch.cwd);
        lanework_workflow::load(self.shown_as, &launch.flags.overrides, &environment, requirements)
            .map_err(Error::Invalid)
    }

    async fn prepare(
        &self,
        launch: &Launch,
        mut loaded: Loaded,
        supervisor: Supervisor,
    ) -> Result<Prepared, Error> {
        let swaps =
            staffing::staff(&mut loaded.workflow, launch.flags.agent.as_ref(), self.around)?;
        let means =
            Means::find(launch.flags.sandbox, self.around, &launch.cwd, &supervisor).await?;
        let (harnesses, mut readiness) =
            ready_harnesses(self.around, &launch.cwd, &launch.flags, &loaded, &supervisor).await?;
        readiness.warnings.extend(swaps);
        let steps = || loaded.workflow.agent_steps().map(|(_, agent)| agent);
        let notes = [(
            steps().any(|agent| !agent.outputs.is_empty()) && loaded.settings.output_dir.is_none(),
            "outputFiles stay in the workspace, because there is no --output folder",
        )];
        let notes = those_that_hold(notes);
        Ok(Prepared { loaded, supervisor, harnesses, means, readiness, shifts: Vec::new(), notes })
    }

    fn hand_over(&self, run: Owned, prepared: Prepared) -> Result<Opened, Error> {
        let Prepared { loaded, supervisor, harnesses, means, readiness, shifts, mut notes } =
            prepared;
        self.around.home()?.enlist(&run.launch.run, &run.dir)?;
        let confinement = Confinement::new(means, self.around, &run.dir, &run.launch, &loaded)?;
        notes.extend(confinement.notes());
        let sentinels = Sentinels::new(self.around, &run.launch.flags, &loaded);
        let executor = Executor::new(
            self.around,
            &run.dir,
            &run.launch,
            supervisor,
            harnesses,
            confinement,
            sentinels,
        )?;
        let resumed = !run.state.session().id.is_empty();
        let briefing =
            Briefing { resumed, agent: readiness, warnings: loaded.warnings, shifts, notes };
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

async fn own(dir: &RunDir) -> Result<Lock, Error> {
    Lock::take(&dir.lock_file(), OWNER_PATIENCE).await?.ok_or_else(|| {
        let problem = format!("another lanework is already running in {}", dir.root().display());
        Error::refused(
            problem,
            "watch it with `lanework logs --follow`, or begin a separate run with --start-new",
        )
    })
}

fn fingerprint(launch: &Launch, dir: &RunDir, loaded: &Loaded) -> Result<String, Error> {
    if launch.here {
        return Ok(String::new());
    }
    let settings = &loaded.settings;
    let output_dir = settings.output_dir.as_deref().map(resolve);
    let leave_out: Vec<&Path> =
        [dir.root(), &launch.workflow].into_iter().chain(output_dir.as_deref()).collect();
    data::fingerprint(
        &launch.data,
        &leave_out,
        Duration::from_millis(settings.data_hash_time_limit_ms),
    )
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
    state.nodes().iter().find(is_lost).map(|node| node.label.clone())
}

fn moved_data(backup: PathBuf) -> String {
    format!("the data that was in the workspace was moved to {}", backup.display())
}

fn those_that_hold<const N: usize>(notes: [(bool, &str); N]) -> Vec<String> {
    notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned()).collect()
}
