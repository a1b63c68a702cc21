//! Starting and resuming: which run a request means.

use std::path::{Path, PathBuf};

use lanework_agents::Readiness;
use lanework_workflow::{Diagnostics, Settings};

use crate::execution::resolve;
use crate::lock::Lock;
use crate::opening::Opening;
use crate::{
    Card, Data, Error, Flags, Home, Launch, Placement, PreviewedShift, RunDir, RunState, Runner,
    Status, Surroundings, data, home,
};

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// As the user wrote it. A folder means the workflow or the hank in it.
    pub workflow: PathBuf,
    /// By default the data of the run in the execution folder, or else the current directory.
    pub data: Option<Data>,
    pub flags: Flags,
    pub placement: Placement,
}

#[allow(clippy::large_enum_variant, reason = "there is one for each session")]
pub enum Opened {
    Ready(Box<Runner>, Briefing),
    /// The run has nothing left to do.
    /// `notes` say what has been asked of it since, in vain.
    Finished {
        ownership: Ownership,
        is_hank: bool,
        notes: Vec<String>,
    },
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
    /// What the `tasks` steps of a new run are about to do.
    pub shifts: Vec<PreviewedShift>,
    pub notes: Vec<String>,
    pub settings: Box<Settings>,
}

/// Starts the run that `request` describes, or resumes it if it was started before.
pub async fn start(around: &Surroundings, mut request: Request) -> Result<Opened, Error> {
    let (home, cwd) = (around.home()?, &around.cwd);
    let chosen = request.placement.dir(cwd);
    let chosen_card = chosen.as_ref().and_then(RunDir::card);
    request.flags.copy_data |= matches!(request.data, Some(Data::Input(_) | Data::Stdin(_)));
    let data = match (&request.data, &chosen_card) {
        (Some(data), _) => data.locate(cwd, &home)?,
        (None, Some(card)) => data::existing(cwd, &card.data)?,
        (None, None) => cwd.clone(),
    };
    let workflow = workflow_of(cwd, &request);
    let launch = Launch {
        run: home::new_run_id(),
        cwd: cwd.clone(),
        workflow,
        data,
        flags: request.flags,
        ..Launch::default()
    };
    if let Some(odd) =
        [cwd, &launch.workflow, &launch.data].into_iter().find(|path| path.to_str().is_none())
    {
        return Err(Error::refused(
            format!("the path {} is not UTF-8", odd.display()),
            "rename it",
        ));
    }

    if chosen.as_ref().is_some_and(|dir| launch.data.starts_with(dir.workspace())) {
        let problem =
            format!("the data {} is inside the run's own workspace", launch.data.display());
        return Err(Error::refused(problem, "move it out, or choose another --execution folder"));
    }

    let _one_at_a_time = home.lock_launches().await?;
    let earlier = match chosen {
        _ if request.placement.start_new => None,
        Some(dir) => chosen_card.map(|_| dir),
        None => latest_like(&home, &launch)?,
    };
    let opening = Opening {
        around,
        placement: &request.placement,
        shown_as: &request.workflow,
        revisits: false,
    };
    let Some(dir) = earlier else {
        let near_miss =
            unfinished_with_other_inputs(&home, &launch)?.filter(|_| !request.placement.start_new);
        let mut opened = opening.create(launch).await?;
        if let Opened::Ready(_, briefing) = &mut opened {
            briefing.notes.extend(near_miss.map(|id| {
                format!("this is a new run: run {id} is unfinished, but has other inputs")
            }));
        }
        return Ok(opened);
    };
    match opening.take_over(dir, |_| launch.clone()).await? {
        // Only a hank runs once for all.
        Opened::Finished { is_hank: false, .. } if request.placement.execution.is_none() => {
            opening.create(launch).await
        }
        opened => Ok(opened),
    }
}

/// The run that [`start`] would go on with. Data that is given as text is not looked for.
pub(crate) fn would_resume(around: &Surroundings, request: &Request) -> Option<Status> {
    let cwd = &around.cwd;
    let dir = match request.placement.dir(cwd) {
        _ if request.placement.start_new => return None,
        Some(chosen) => chosen,
        None => {
            let data = match &request.data {
                None => cwd.clone(),
                Some(Data::Path(path)) => data::existing(cwd, path).ok()?,
                Some(_) => return None,
            };
            let (workflow, flags) = (workflow_of(cwd, request), request.flags.clone());
            let launch = Launch { cwd: cwd.clone(), workflow, data, flags, ..Launch::default() };
            latest_like(&around.home().ok()?, &launch).ok()??
        }
    };
    Status::read(&dir).ok().filter(|status| status.state != RunState::Done)
}

fn workflow_of(cwd: &Path, request: &Request) -> PathBuf {
    identity(&cwd.join(lanework_workflow::locate(cwd, &request.workflow)))
}

fn latest_like(home: &Home, launch: &Launch) -> Result<Option<RunDir>, Error> {
    let same_request = |card: &Card| *card == Card { id: card.id.clone(), ..Card::of(launch) };
    Ok(home.runs()?.find(|(card, _)| same_request(card)).map(|(_, dir)| dir))
}

/// The latest run of the same workflow from the same place, if the user may have meant to resume it.
fn unfinished_with_other_inputs(home: &Home, launch: &Launch) -> Result<Option<String>, Error> {
    let asked = Card::of(launch);
    let latest = home.runs()?.find(|(card, _)| {
        *card == Card { id: card.id.clone(), inputs: card.inputs.clone(), ..asked.clone() }
    });
    let is_unfinished = |dir: &RunDir| {
        Status::read(dir)
            .is_ok_and(|status| !matches!(status.state, RunState::Done | RunState::Running))
    };
    Ok(latest
        .filter(|(card, dir)| card.inputs != asked.inputs && is_unfinished(dir))
        .map(|(card, _)| card.id))
}

/// The one spelling of a workflow file's path. A link stays one, since its own folder is the workflow's.
fn identity(file: &Path) -> PathBuf {
    file.parent()
        .zip(file.file_name())
        .map_or_else(|| file.to_owned(), |(folder, name)| resolve(folder).join(name))
}

/// Resumes the run in `dir`, with `flags` over those that it remembers.
pub async fn resume(
    around: &Surroundings,
    card: &Card,
    dir: RunDir,
    flags: Flags,
    confirmed: bool,
) -> Result<Opened, Error> {
    resume_with(around, card, dir, flags, &Placement { confirmed, ..Placement::default() }).await
}

/// As [`resume`], with what `placement` says of confirmations and stale steps.
pub async fn resume_with(
    around: &Surroundings,
    card: &Card,
    dir: RunDir,
    mut flags: Flags,
    placement: &Placement,
) -> Result<Opened, Error> {
    let shown_as = card.workflow.strip_prefix(&card.cwd).unwrap_or(&card.workflow);
    let opening = Opening { around, placement, shown_as, revisits: true };
    let with_flags = |remembered: &Launch| {
        flags.agent = flags.agent.or_else(|| remembered.flags.agent.clone());
        Launch { flags, ..remembered.clone() }
    };
    match opening.take_over(dir, with_flags).await {
        // These would name the workflow or the data, and not the cause.
        Err(Error::Invalid(_) | Error::Refused { .. }) if has_lost_its_folder(card) => {
            let folder = card.cwd.display();
            Err(Error::refused(
                format!("run {} was started in {folder}, which is gone", card.id),
                "move it back, or leave a symbolic link there to where it is now; then resume",
            ))
        }
        opened => opened,
    }
}

fn has_lost_its_folder(card: &Card) -> bool {
    !card.cwd.exists() && [&card.workflow, &card.data].iter().any(|it| it.starts_with(&card.cwd))
}
