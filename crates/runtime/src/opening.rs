//! Making a run, or taking one over. No run is created or changed until the workflow has loaded and
//! its agents are ready.

mod take_over;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lanework_agents::Readiness;
use lanework_engine::{Event, Moment, State, apply};
use lanework_process::Supervisor;
use lanework_workflow::{Loaded, Requirements};

use crate::actions::sentinels::Sentinels;
use crate::actions::{Executor, Outpost, Tools};
use crate::confine::{Confinement, Means};
use crate::execution::resolve;
use crate::fleet::{self, Contact};
use crate::journal::Writer;
use crate::lock::Lock;
use crate::preflight::{Harnesses, ready_harnesses};
use crate::tasks::look_ahead;
use crate::{
    Briefing, Card, Entry, Error, Launch, Opened, Placement, Preview, PreviewedShift, RunDir,
    Runner, Surroundings, data, files, staffing,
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
            let preview = Preview { shifts, max_cost, resumes: None, agent };
            return Err(Error::NeedsGoAhead(Box::new(preview)));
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

fn moved_data(backup: PathBuf) -> String {
    format!("the data that was in the workspace was moved to {}", backup.display())
}

fn those_that_hold<const N: usize>(notes: [(bool, &str); N]) -> Vec<String> {
    notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned()).collect()
}
