//! Carries out the engine's actions. Each takes what it needs from the state as it starts, then
//! runs as a task of its own.

mod archive;
mod call;
mod checkpoint;
mod command;
mod copies;
mod deliver;
mod jobs;
mod progress;
mod prompting;
mod rig;
mod run;
pub(crate) mod selection;
pub(crate) mod sentinels;
mod snapshots;
mod subject;
mod watch;
mod write;

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanework_engine::{Action, ActionOutcome, Event, Node, NodeId, Side, State};
use lanework_git::Store;
use lanework_process::{Lingering, Supervisor};
use lanework_types::{Activity, Failure, FailureKind, Spend};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub(crate) use self::checkpoint::commit_id;
pub(crate) use self::jobs::Outpost;
pub use self::jobs::{Line, Receipt, Workshop};
use self::selection::{Outside, Watched};
use self::sentinels::Sentinels;
use self::snapshots::{Allowance, Camera};
use self::subject::Subject;
use crate::confine::Confinement;
use crate::execution::resolve;
use crate::preflight::Harnesses;
use crate::tasks::{Pool, Project};
use crate::{Entry, Error, Home, Launch, RunDir, Surroundings};

type Task = Pin<Box<dyn Future<Output = Result<ActionOutcome, Error>> + Send>>;

pub(crate) struct Executor {
    tools: Arc<Tools>,
    watched: Watched,
    pub(crate) sentinels: Sentinels,
}

/// What running actions share.
pub(crate) struct Tools {
    dir: RunDir,
    home: Home,
    /// Opened by the first `tasks` step.
    project: Mutex<Option<Arc<Project>>>,
    /// Where lanes' work goes, if not to this machine.
    outpost: Option<Arc<Outpost>>,
    supervisor: Supervisor,
    harnesses: Harnesses,
    confinement: Confinement,
    workspace: PathBuf,
    /// What in the workspace is ours rather than the work's.
    not_work: Outside,
    store: Mutex<Store>,
    snapshot_allowance: Allowance,
    /// The environment of commands, before a step adds its own.
    env: BTreeMap<OsString, OsString>,
    overwrite_output: bool,
    rehearses: bool,
    /// What each step's rig left running.
    background: Mutex<HashMap<NodeId, Vec<Lingering>>>,
}

/// An action's line to the dispatcher.
#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) node: NodeId,
    pub(crate) sender: mpsc::Sender<Entry>,
    pub(crate) cancel: CancellationToken,
}

impl Executor {
    pub(crate) fn new(
        tools: Tools,
        outpost: Option<Arc<Outpost>>,
        sentinels: Sentinels,
    ) -> Executor {
        let tools = Arc::new(Tools { outpost, ..tools });
        Executor { tools, watched: Watched::default(), sentinels }
    }

    pub(crate) fn cluster(&self) -> Option<String> {
        self.tools.outpost.as_ref().map(|outpost| outpost.mark())
    }

    /// Whether an action that the last runtime left in flight is still a worker's, to be followed.
    pub(crate) fn rejoins(&self, state: &State, node: &Node, action: &Action) -> bool {
        self.tools.outpost.as_ref().is_some_and(|it| it.can_rejoin(state, node, action))
    }

    /// Sees to what outlasts a cluster's orders. All of `state` must be in the journal.
    pub(crate) fn tidy(&self, state: &State, sender: &mpsc::Sender<Entry>) {
        self.tools.outpost.iter().for_each(|outpost| outpost.tidy(&self.tools, state, sender));
    }

    pub(crate) fn perform(
        &mut self,
        state: &State,
        action: &Action,
        link: Link,
    ) -> impl Future<Output = ActionOutcome> + use<> {
        let site = copies::Site::of(&self.tools, state, state.node(link.node));
        let vigil = self.tools.confinement.vigil(state, action, site.0.as_deref());
        let task = self.task(state, action, link.clone());
        let camera = Camera::of(&self.tools, state, state.node(link.node), action);
        async move {
            if let Some(camera) = &camera {
                camera.take(Side::Before, &link).await;
            }
            let (outcome, stray) = vigil.over(async { task?.await }).await;
            if let Some(camera) = &camera {
                camera.take(Side::After, &link).await;
            }
            if let Some(text) = stray {
                link.show(Activity::Notice { text }).await;
            }
            outcome.unwrap_or_else(|error| {
                let message = error.in_full();
                ActionOutcome::Failed(Failure::fatal(FailureKind::Runtime, message))
            })
        }
    }

    /// What the call that `node` had in flight at a crash cost.
    pub(crate) fn recover_spend(&self, state: &State, node: &Node) -> Option<Spend> {
        let casting = state.casting(node)?;
        self.tools
            .harnesses
            .get(casting.harness)?
            .recover_spend(&self.tools.dir.call(node), casting.model)
    }

    pub(crate) async fn end_background(&self, node: Option<NodeId>) {
        self.tools.end_background(node).await;
    }

    /// `journaled` is the run's state, unless some of that could not be recorded.
    pub(crate) async fn shutdown(&self, journaled: Option<&State>) {
        if let Some(outpost) = &self.tools.outpost {
            outpost.close(&self.tools, journaled).await;
        }
        self.tools.end_background(None).await;
        self.tools.supervisor.shutdown().await;
    }

    fn task(&mut self, state: &State, action: &Action, link: Link) -> Result<Task, Error> {
        let (tools, node) = (self.tools.clone(), state.node(link.node));
        // A round has a copy but no step of its own.
        let step = state
            .lineage(node)
            .find(|outer| outer.step_id().is_some())
            .and_then(|outer| state.step(outer));
        let work_dir = &tools.work_dir(state, node);
        let site = copies::Site::of(&tools, state, node);
        let (place_env, apart) = (&site.env(work_dir, &tools.env), site.0.as_deref());
        let subject = Subject { state, node, step, work_dir, apart, place_env };
        match action {
            Action::Checkpoint(kind) => checkpoint::take(
                tools,
                subject,
                *kind,
                self.watched.first(state, state.watched().len())?,
            ),
            Action::Restore(to) => checkpoint::restore(
                tools,
                subject,
                to,
                self.watched.first(state, to.watched)?,
                link,
            ),
            Action::Rig => rig::set_up(tools, subject, link),
            Action::Call(turn) => call::make(tools, subject, turn, link),
            Action::Deliver { again } => deliver::hand_over(tools, subject, *again, link),
            Action::Archive => archive::put_away(tools, subject),
            Action::Command => run::command(tools, subject, link),
            Action::Write => write::file(tools, subject),
            Action::Fork { slot, merges } => copies::fork(tools, subject, *slot, *merges),
            Action::Seal => copies::seal(tools, subject, link),
            Action::Merge { branches } => copies::merge(tools, subject, branches),
            Action::Apply(change) => copies::apply(tools, subject, change),
            Action::Resolve(conflicts) => Ok(copies::resolve(subject, conflicts)),
            Action::Job(job) => jobs::start(tools, subject, job, link),
            Action::Sentinels(it) => self.sentinels.perform(&tools.dir, subject, *it, link),
        }
    }
}

impl Tools {
    pub(crate) fn new(
        around: &Surroundings,
        dir: &RunDir,
        launch: &Launch,
        supervisor: Supervisor,
        harnesses: Harnesses,
        confinement: Confinement,
    ) -> Result<Tools, Error> {
        let mut env = around.env_for_programs();
        // Commands do not get what the overlay sets, but do lose what it unsets.
        for (name, _) in lanework_workflow::overlay(&around.environment(&launch.cwd).vars)
            .iter()
            .filter(|(_, to)| to.is_none())
        {
            env.remove(&OsString::from(name));
        }
        let workspace = launch.workspace(dir);
        let (store, not_work) = open_store(around, dir, launch)?;
        Ok(Tools {
            outpost: None,
            dir: dir.clone(),
            home: around.home()?,
            project: Mutex::default(),
            supervisor,
            harnesses,
            confinement,
            not_work,
            snapshot_allowance: Allowance::new(around)?,
            store: Mutex::new(store),
            workspace,
            env,
            overwrite_output: launch.flags.overwrite_output,
            rehearses: launch.flags.is_rehearsal(),
            background: Mutex::default(),
        })
    }

    fn work_dir(&self, state: &State, node: &Node) -> PathBuf {
        if let Some(lane) = lane_of(state, node) {
            return lane;
        }
        let copy = state.lineage(node).find_map(Node::copy);
        copy.map_or_else(
            || self.workspace.clone(),
            |copy| self.dir.private_copy(copy.slot).join(&copy.folder).components().collect(),
        )
    }

    /// Ends what the rig of `node`, or of every node, left running.
    async fn end_background(&self, node: Option<NodeId>) {
        let ending: Vec<_> = lock(&self.background)
            .extract_if(|owner, _| node.is_none_or(|node| node == *owner))
            .collect();
        for lingering in ending.into_iter().flat_map(|(_, processes)| processes) {
            // An error means that its keeper died, and the tree was swept in its stead.
            let _ = lingering.finish().await;
        }
    }
}

impl Link {
    /// Sending fails only once the dispatcher has given up, and it cancels the action then too.
    async fn report(&self, event: Event) {
        let _ = self.sender.send(Entry::Event(event)).await;
    }

    async fn show(&self, activity: Activity) {
        let _ = self.sender.send(Entry::Activity { node: self.node, activity }).await;
    }
}

/// The run's checkpoints, and which of the workspace's files are the work's rather than ours.
pub(crate) fn open_store(
    around: &Surroundings,
    dir: &RunDir,
    launch: &Launch,
) -> Result<(Store, Outside), Error> {
    let (workspace, home) = (launch.workspace(dir), resolve(around.home()?.root()));
    let mut store = Store::open(&dir.checkpoints(), &workspace)?.with_environment(&around.env);
    store.withhold(if dir.root().starts_with(&home) { &home } else { dir.root() });
    Ok((store, Outside::new(&workspace, launch, &[&home, dir.root()])))
}

/// The folder that a task, or one of its agents, works in.
fn lane_of(state: &State, node: &Node) -> Option<PathBuf> {
    let ((_, shift), (_, task)) = state.shift(node).zip(state.task(node))?;
    Some(Pool(shift.terms.pool.clone()).lane(Some(task.slot?)))
}

fn misfit(node: &Node) -> Error {
    Error::refused(
        format!("{} is not the kind of step that it was", node.label),
        "begin again with --start-new",
    )
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs file work off the dispatcher's thread.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}
