//! From a request to a run that this process owns. No run is created or changed until the workflow
//! has loaded and its agent is ready.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lanework_agents::{Harness, Readiness};
use lanework_engine::{Ending, Event, Moment, State, apply};
use lanework_process::Supervisor;
use lanework_workflow::{Diagnostics, Loaded, Requirements, Settings};

use crate::actions::Executor;
use crate::execution::{Change, resolve};
use crate::journal::Writer;
use crate::lock::Lock;
use crate::preflight::ready_harness;
use crate::{
    Card, Data, Entry, Error, Flags, Launch, Placement, Reader, RunDir, Runner, Sandbox,
    Surroundings,
};
use crate::{data, files, home};

/// Long enough to outlast an observer's glance at the lock, or a runtime that was just killed.
const OWNER_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// As the user wrote it. A folder means its `hank.json`.
    pub workflow: PathBuf,
    /// By default the data of the run in the execution folder, or else the current directory.
    pub data: Option<Data>,
    pub flags: Flags,
    pub placement: Placement,
}

pub enum Opened {
    Ready(Box<Runner>, Briefing),
    /// The run has nothing left to do.
    Finished(Ownership),
}

/// While this is held, no other process can take the run over, so its files may be brought up to date.
pub struct Ownership {
    pub(crate) dir: RunDir,
    pub(crate) _lock: Lock,
}

impl Ownership {
    pub fn dir(&self) -> &RunDir {
        &self.dir
    }
}

/// What the user should know before the run goes ahead.
pub struct Briefing {
    pub resumed: bool,
    pub agent: Readiness,
    pub warnings: Diagnostics,
    pub notes: Vec<String>,
}

/// Starts the run that `request` describes, or resumes it if it was started before.
pub async fn start(around: &Surroundings, mut request: Request) -> Result<Opened, Error> {
    let (home, cwd) = (around.home()?, &around.cwd);
    let chosen = request.placement.dir(cwd);
    let chosen_card = chosen.as_ref().map(RunDir::card).transpose()?.flatten();
    request.flags.copy_data |= matches!(request.data, Some(Data::Input(_) | Data::Stdin(_)));
    let data = match (&request.data, &chosen_card) {
        (Some(data), _) => data.locate(cwd, &home)?,
        (None, Some(card)) => data::existing(cwd, &card.data)?,
        (None, None) => cwd.clone(),
    };
    let file = resolve(&cwd.join(&request.workflow));
    let workflow = if file.is_dir() { resolve(&file.join("hank.json")) } else { file };
    let launch = Launch {
        run: home::new_run_id(),
        cwd: cwd.clone(),
        workflow,
        data,
        data_hash: String::new(),
        flags: request.flags,
    };
    if let Some(odd) =
        [cwd, &launch.workflow, &launch.data].into_iter().find(|path| path.to_str().is_none())
    {
        return Err(Error::refused(
            format!("the path {} is not UTF-8", odd.display()),
            "rename it",
        ));
    }

    let _one_at_a_time = home.lock_launches().await?;
    let same_request = |card: &Card| *card == Card { id: card.id.clone(), ..Card::of(&launch) };
    let earlier = match chosen {
        _ if request.placement.start_new => None,
        Some(dir) => chosen_card.map(|_| dir),
        None => home.runs()?.find(|(card, _)| same_request(card)).map(|(_, dir)| dir),
    };
    let opening = Opening { around, placement: &request.placement, shown_as: &request.workflow };
    match earlier {
        Some(dir) => opening.take_over(dir, |_| launch).await,
        None => opening.create(launch).await,
    }
}

/// Resumes the run in `dir`, with `flags` over those that it remembers.
pub async fn resume(
    around: &Surroundings,
    card: &Card,
    dir: RunDir,
    mut flags: Flags,
) -> Result<Opened, Error> {
    let shown_as = card.workflow.strip_prefix(&card.cwd).unwrap_or(&card.workflow);
    let opening = Opening { around, placement: &Placement::default(), shown_as };
    let with_flags = |remembered: &Launch| {
        flags.agent = flags.agent.or_else(|| remembered.flags.agent.clone());
        Launch { flags, ..remembered.clone() }
    };
    opening.take_over(dir, with_flags).await
}

struct Opening<'a> {
    around: &'a Surroundings,
    placement: &'a Placement,
    /// The workflow's path, for messages.
    shown_as: &'a Path,
}

/// What a session needs, gathered before anything is written.
struct Prepared {
    loaded: Loaded,
    supervisor: Supervisor,
    harness: Arc<dyn Harness>,
    readiness: Readiness,
    notes: Vec<String>,
}

impl Opening<'_> {
    async fn create(&self, mut launch: Launch) -> Result<Opened, Error> {
        let home = self.around.home()?;
        let loaded = self.load(&launch)?;
        let managed =
            loaded.settings.execution_base_dir.clone().unwrap_or_else(|| home.runs_folder());
        let dir = self
            .placement
            .dir(&launch.cwd)
            .unwrap_or_else(|| RunDir::at(resolve(&managed.join(&launch.run))));
        if self.placement.execution.is_some() {
            self.placement.allow_new(&dir, &launch, &home)?;
        }
        launch.data_hash = fingerprint(&launch, &dir, &loaded.settings)?;
        let mut prepared = self.prepare(&launch, loaded, Supervisor::new(&launch.run)).await?;

        if let Some(card) = dir.card()? {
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
        data::provide(&dir, &launch, true)?;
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

    async fn take_over(
        &self,
        dir: RunDir,
        asked: impl FnOnce(&Launch) -> Launch,
    ) -> Result<Opened, Error> {
        let owner = own(&dir).await?;
        let reader = Reader::folded(&dir)?;
        let remembered = reader.launch()?.clone();
        let (state, tip) = reader.into_parts();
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
        let supervisor = Supervisor::new(&remembered.run);
        let strays = supervisor.sweep().await?;
        if state.ending() == Some(&Ending::Done) && self.placement.execution.is_none() {
            return Ok(Opened::Finished(Ownership { dir, _lock: owner }));
        }

        let flags = asked.flags.over(remembered.flags.clone());
        let mut launch = Launch { run: remembered.run.clone(), flags, ..asked };
        let loaded = self.load(&launch)?;
        launch.data = data::existing(&launch.cwd, &launch.data)?;
        launch.data_hash = fingerprint(&launch, &dir, &loaded.settings)?;
        let change = Change {
            data: launch.data_hash != remembered.data_hash,
            workflow: loaded.workflow.digest != state.workflow().digest,
        };
        self.placement.allow_change(&dir, change)?;
        if state.ending() == Some(&Ending::Done) {
            return Ok(Opened::Finished(Ownership { dir, _lock: owner }));
        }
        if !dir.workspace().is_dir() {
            let problem = format!("the workspace {} is gone", dir.workspace().display());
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
        prepared
            .notes
            .extend(notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned()));

        data::provide(
            &dir,
            &launch,
            launch.data != remembered.data || (change.data && self.placement.force),
        )?;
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

    fn load(&self, launch: &Launch) -> Result<Loaded, Error> {
        let environment = self.around.environment(&launch.cwd);
        lanework_workflow::load(
            self.shown_as,
            &launch.flags.overrides,
            &environment,
            Requirements::Enforce,
        )
        .map_err(Error::Invalid)
    }

    async fn prepare(
        &self,
        launch: &Launch,
        loaded: Loaded,
        supervisor: Supervisor,
    ) -> Result<Prepared, Error> {
        if launch.flags.sandbox == Some(Sandbox::Require) {
            let fix = "run lanework inside a container or virtual machine, with --sandbox off";
            return Err(Error::refused(
                "--sandbox require cannot be met: this release has no sandbox",
                fix,
            ));
        }
        let (harness, readiness) =
            ready_harness(self.around, &launch.cwd, &launch.flags, &loaded, &supervisor).await?;
        let steps = || loaded.workflow.agent_steps().map(|(_, agent)| agent);
        let notes = [
            (
                steps().any(|agent| !agent.sentinels.is_empty()),
                "sentinels are not running: this release only checks them",
            ),
            (
                steps().any(|agent| !agent.outputs.is_empty())
                    && loaded.settings.output_dir.is_none(),
                "outputFiles stay in the workspace, because there is no --output folder",
            ),
        ];
        let notes = notes
            .into_iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, note)| note.to_owned())
            .collect();
        Ok(Prepared { loaded, supervisor, harness, readiness, notes })
    }

    fn hand_over(&self, run: Owned, prepared: Prepared) -> Result<Opened, Error> {
        let Prepared { loaded, supervisor, harness, readiness, notes } = prepared;
        self.around.home()?.enlist(&run.launch.run, &run.dir)?;
        let executor = Executor::new(self.around, &run.dir, &run.launch, supervisor, harness)?;
        let resumed = !run.state.session().id.is_empty();
        let briefing = Briefing { resumed, agent: readiness, warnings: loaded.warnings, notes };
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

fn fingerprint(launch: &Launch, dir: &RunDir, settings: &Settings) -> Result<String, Error> {
    let output_dir = settings.output_dir.as_deref().map(resolve);
    let leave_out: Vec<&Path> =
        [dir.root(), &launch.workflow].into_iter().chain(output_dir.as_deref()).collect();
    data::fingerprint(
        &launch.data,
        &leave_out,
        Duration::from_millis(settings.data_hash_time_limit_ms),
    )
}
