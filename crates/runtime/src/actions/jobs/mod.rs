//! The jobs of a `tasks` step. Git's work is done on blocking threads, and the user's commands run
//! under the supervisor.

mod build;
mod compose;
mod crew;
mod gate;
mod held;
mod land;
mod lost_lane;
mod open;
mod outpost;
mod parcels;
mod programs;
mod propose;
mod review;
mod trial;
mod trials;
mod workshop;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lanework_engine::ActionOutcome;
use lanework_engine::tasks::{self, Job, JobEnd, Shift, Terms};
use lanework_lanes::{Captured, Kit, Oid, Programs};

pub(super) use self::crew::Briefing;
pub(crate) use self::outpost::Outpost;
pub(super) use self::outpost::Posting;
use self::programs::Supervised;
use self::trials::Trials;
pub use self::workshop::{Line, Receipt, Workshop};
use super::{Link, Subject, Task, Tools, blocking, lock, misfit};
use crate::Error;
use crate::tasks::{Pool, Project, Refs};

/// What a job works with, taken from the state as it starts.
#[derive(Clone)]
struct Yard {
    tools: Arc<Tools>,
    terms: Arc<Terms>,
    refs: Refs,
    link: Link,
    /// The task's folder, or else the one for landings.
    lane: PathBuf,
    task: Option<String>,
    /// Its commands' logs begin with this.
    log_stem: PathBuf,
    timeout: Duration,
    /// Its task began on workers, so its lane here was never set up.
    is_bare: bool,
}

/// The same, with the repository, on a thread that may block.
struct Bench<'a> {
    yard: &'a Yard,
    project: &'a Project,
    programs: &'a dyn Programs,
}

pub(super) fn start(
    tools: Arc<Tools>,
    subject: Subject,
    job: &Job,
    link: Link,
) -> Result<Task, Error> {
    let cancel = link.cancel.clone();
    let yard = || Yard::new(tools.clone(), subject, link.clone());
    let trials = || Trials::of(job, &yard()?, subject.task()?).ok_or_else(|| misfit(subject.node));
    if let Some(posting) = Posting::of(&tools, subject, &link)? {
        return Ok(Box::pin(posting.try_out(trials()?)));
    }
    let work = match job {
        Job::Convene => open::convene(tools, subject, link)?,
        Job::ReadSpec => open::read_spec(tools, subject)?,
        Job::Propose => propose::pull_request(tools, subject, link)?,
        Job::Survey => open::survey(yard()?, subject)?,
        Job::Poll { commit } => gate::poll(yard()?, commit.clone()),
        Job::Prepare { onto_tip } => build::prepare(yard()?, subject.task()?, *onto_tip)?,
        Job::Save => yard()?.setting_up_after(build::save(yard()?, subject.task()?)?),
        Job::Capture => {
            let ticket = subject.shift()?.ticket(&subject.task()?.id);
            let is_doc = ticket.is_some_and(|it| it.gated_only);
            yard()?.setting_up_after(build::capture(yard()?, subject.task()?, is_doc)?)
        }
        Job::Weigh => review::weigh(yard()?, subject.task()?)?,
        Job::Gate { stage, at, against } if subject.task().is_err() => {
            let checks = gate::checks_up_to(subject, *stage, at.as_ref())?;
            gate::run(yard()?, *stage, at.clone(), against.clone(), checks)?
        }
        Job::Prove | Job::Gate { .. } | Job::Consult { .. } => {
            let (base, files) = commits(subject.task()?)?;
            let (yard, trials) = (yard()?, trials()?);
            Box::pin(async move {
                if yard.note_if_lost().await? {
                    yard.check_out(&base, &files).await?;
                }
                yard.set_up_if_remade().await?;
                yard.set_up_if_bare().await?;
                trials.run(yard, base, files)?.await
            })
        }
        Job::Compose { tasks } => compose::batch(yard()?, subject, tasks)?,
        Job::Land { count } => land::prefix(yard()?, subject, *count)?,
    };
    Ok(Box::pin(async move {
        match work.await {
            Ok(end) => Ok(ActionOutcome::Job(Box::new(end))),
            Err(_) if cancel.is_cancelled() => Ok(ActionOutcome::Cancelled),
            Err(error) => Err(error),
        }
    }))
}

type Work = std::pin::Pin<Box<dyn Future<Output = Result<JobEnd, Error>> + Send>>;

impl Yard {
    fn new(tools: Arc<Tools>, subject: Subject, link: Link) -> Result<Yard, Error> {
        let Subject { state, node, .. } = subject;
        let terms = subject.shift()?.terms.clone();
        let task = state.task(node).map(|(_, task)| task);
        let timeout_ms = state.tasks_step(node).map_or(0, |step| step.command_timeout_ms);
        Ok(Yard {
            lane: Pool(terms.pool.clone()).lane(task.and_then(|task| task.slot)),
            task: task.map(|task| task.id.clone()),
            log_stem: tools.dir.command_log(node, &state.now().clock_ms.to_string()),
            timeout: Duration::from_millis(timeout_ms),
            is_bare: tools.outpost.is_none() && task.is_some_and(|task| task.worker.is_some()),
            refs: Refs::of(state, node),
            tools,
            terms,
            link,
        })
    }

    async fn git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Bench) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (yard, programs) = (self.clone(), Supervised::new(&self.tools, &self.link));
        // Every lane waits for the landing queue, so that waits for none of them.
        if self.task.is_some() {
            programs.wait_for_a_turn().await;
        }
        blocking(move || {
            work(&Bench { yard: &yard, project: &*yard.tools.project()?, programs: &programs })
        })
        .await
    }

    /// A job that is all git's work.
    fn only_git(self, work: impl FnOnce(&Bench) -> Result<JobEnd, Error> + Send + 'static) -> Work {
        Box::pin(async move { self.git(work).await })
    }

    async fn check_out(&self, head: &Oid, files: &Oid) -> Result<(), Error> {
        let (head, files) = (head.clone(), files.clone());
        self.git(move |bench| bench.check_out(&head, &files)).await
    }

    /// Checks out with no ignored file left, and gives whether there was one.
    async fn scrub(&self, head: &Oid, files: &Oid) -> Result<bool, Error> {
        let (head, files) = (head.clone(), files.clone());
        self.git(move |bench| bench.scrub(&head, &files)).await
    }
}

impl Bench<'_> {
    fn scrub(&self, head: &Oid, files: &Oid) -> Result<bool, Error> {
        Ok(self.repo().scrub(&self.yard.lane, head, files, &self.kit(), self.programs)?)
    }

    fn repo(&self) -> &lanework_lanes::Repo {
        &self.project.repo
    }

    fn kit(&self) -> Kit {
        Kit { copy: self.yard.terms.copy.clone() }
    }

    fn check_out(&self, head: &Oid, files: &Oid) -> Result<(), Error> {
        Ok(self.repo().check_out(&self.yard.lane, head, files, &self.kit(), self.programs)?)
    }

    /// Makes the lane whole again, with its edits. If those are gone too, it gets its pinned `files`.
    fn keep_lane(&self, base: &Oid, files: &Oid) -> Result<(), Error> {
        if self.repo().mend(&self.yard.lane)? {
            return Ok(());
        }
        // An agent may have deleted only its `.git`.
        match self.capture(base) {
            Ok(captured) => self.check_out(base, &captured.tip.commit),
            Err(lanework_lanes::Error::NotALane { .. }) => self.check_out(base, files),
            Err(error) => Err(error.into()),
        }
    }

    fn capture(&self, base: &Oid) -> Result<Captured, lanework_lanes::Error> {
        let Yard { lane, terms, task, .. } = self.yard;
        let message = format!("Work on {}\n", task.as_deref().unwrap_or_default());
        self.repo().capture(lane, base, &terms.board_paths, &self.kit(), &message, self.programs)
    }

    /// All that the lane holds, as a commit on `base`.
    fn snapshot(&self, base: &Oid) -> Result<lanework_lanes::Tip, Error> {
        let (lane, kit) = (&self.yard.lane, self.kit());
        Ok(self.repo().capture(lane, base, &[], &kit, "Snapshot\n", self.programs)?.tip)
    }

    fn target_tip(&self) -> Result<lanework_lanes::Tip, Error> {
        let target = &self.yard.terms.target;
        self.repo().tip(target)?.ok_or_else(|| {
            Error::refused(format!("the branch {target} is gone"), "make it again, then resume")
        })
    }
}

impl Tools {
    fn project(&self) -> Result<Arc<Project>, Error> {
        let mut opened = lock(&self.project);
        match &*opened {
            Some(project) => Ok(project.clone()),
            None => Ok(opened.insert(Arc::new(Project::open(&self.workspace, &self.env)?)).clone()),
        }
    }
}

impl<'a> Subject<'a> {
    fn shift(self) -> Result<&'a Shift, Error> {
        self.state.shift(self.node).map(|(_, shift)| shift).ok_or_else(|| misfit(self.node))
    }

    fn task(self) -> Result<&'a tasks::Task, Error> {
        self.state.task(self.node).map(|(_, task)| task).ok_or_else(|| misfit(self.node))
    }
}

/// A task's base, and its work as it was last pinned.
fn commits(task: &tasks::Task) -> Result<(Oid, Oid), Error> {
    let (base, files) = task.base.as_ref().zip(task.files.as_ref()).ok_or_else(|| {
        Error::refused(format!("{} has no lane yet", task.id), "begin again with --start-new")
    })?;
    Ok((base.commit.parse()?, files.commit.parse()?))
}

fn journaled(tip: &lanework_lanes::Tip) -> tasks::Tip {
    tasks::Tip { commit: tip.commit.to_string(), tree: tip.tree.to_string() }
}

/// A time as a board writes it.
fn board_time(wall_ms: i64) -> String {
    let time = jiff::Timestamp::from_millisecond(wall_ms).unwrap_or_default();
    time.strftime("%Y-%m-%d %H:%M").to_string()
}

/// The first few of `paths`, for a message.
fn some_of(paths: &[String]) -> String {
    const MAX_NAMED: usize = 10;
    let more = paths.len().saturating_sub(MAX_NAMED);
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    paths[..paths.len().min(MAX_NAMED)].join(", ") + &more
}
