//! The sentinels of every running step. They outlive the action that loads them, and are shown each
//! of their step's records until the one that unloads them.

mod access;
mod host;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use lanework_engine::{Action, ActionOutcome, Event, Halt, Node, NodeId, SentinelAction, State};
use lanework_models::Catalog;
use lanework_sentinels::{NotLoaded, Places, Post, Watcher};
use lanework_types::{Activity, Failure, FailureKind};
use lanework_workflow::Loaded;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::access::Access;
pub(crate) use self::access::warnings;
pub(crate) use self::host::Permit;
use self::host::RunHost;
use super::{Link, Subject, Task, lock};
use crate::{Entry, Error, Flags, Record, RunDir, Surroundings, file_name_for};

/// Turns the records of one attempt, each with the state just after it, into its sentinels' events.
pub type Translate = Box<dyn FnMut(&Record, &State) -> Vec<serde_json::Value> + Send>;

pub(crate) struct Sentinels {
    access: Option<Access>,
    /// Begins the translation of a node's attempt.
    pub(crate) translator: Option<fn(&State, &Node) -> Translate>,
    translations: HashMap<NodeId, Translate>,
    stations: Arc<Mutex<HashMap<NodeId, Station>>>,
    permits: mpsc::UnboundedSender<Permit>,
    pub(crate) wanted_permits: mpsc::UnboundedReceiver<Permit>,
}

/// The sentinels of one step.
#[derive(Default)]
struct Station {
    watchers: Vec<Watcher>,
    stop: CancellationToken,
}

impl Sentinels {
    pub(crate) fn new(around: &Surroundings, flags: &Flags, loaded: &Loaded) -> Sentinels {
        let (permits, wanted_permits) = mpsc::unbounded_channel();
        Sentinels {
            access: access::of(around, flags, loaded),
            translator: None,
            translations: HashMap::new(),
            stations: Arc::default(),
            permits,
            wanted_permits,
        }
    }

    pub(crate) fn are_loaded(&self, node: NodeId) -> bool {
        lock(&self.stations).contains_key(&node)
    }

    pub(crate) fn observe(&mut self, record: &Record, state: &State) {
        let node = match record.entry {
            Entry::Event(Event::HaltRequested(halt)) if Halt::is_hard(halt) => {
                return lock(&self.stations).values().for_each(|station| station.stop.cancel());
            }
            Entry::Event(Event::Ended { node, .. }) => {
                self.translations.remove(&node);
                return drop(lock(&self.stations).remove(&node));
            }
            Entry::Event(Event::AttemptStarted { node, .. }) => {
                self.translations.remove(&node);
                self.begin_translation(state, node)
            }
            // An earlier session may have begun the attempt.
            Entry::Event(Event::ActionStarted { node, action: Action::Sentinels(_) }) => {
                self.begin_translation(state, node)
            }
            Entry::Activity { activity: Activity::Sentinel { .. }, .. } => return,
            Entry::Activity { node, .. }
            | Entry::Event(
                Event::ActionStarted { node, .. }
                | Event::ConversationOpened { node, .. }
                | Event::Spent { node, .. }
                | Event::ActionEnded { node, .. }
                | Event::AttemptEnded { node, .. },
            ) => node,
            _ => return,
        };
        let Some(translate) = self.translations.get_mut(&node) else { return };
        let stations = lock(&self.stations);
        for event in translate(record, state).into_iter().map(Arc::new) {
            let watchers = stations.get(&node).into_iter().flat_map(|station| &station.watchers);
            watchers.for_each(|watcher| watcher.offer(&event));
        }
    }

    pub(super) fn perform(
        &self,
        dir: &RunDir,
        subject: Subject,
        action: SentinelAction,
        link: Link,
    ) -> Result<Task, Error> {
        let mut stations = lock(&self.stations);
        let (work, stop) = match action {
            SentinelAction::Load => return self.load(dir, subject, link),
            SentinelAction::Drain => {
                let Station { watchers, stop } = stations.entry(link.node).or_default();
                (watchers.iter().map(Watcher::drain).collect::<JoinSet<()>>(), stop.clone())
            }
            SentinelAction::Unload => {
                let Station { watchers, stop } = stations.remove(&link.node).unwrap_or_default();
                (watchers.into_iter().map(Watcher::unload).collect(), stop)
            }
        };
        Ok(Box::pin(async move {
            let mut work = std::pin::pin!(work.join_all());
            if link.cancel.run_until_cancelled(&mut work).await.is_none() {
                stop.cancel();
                work.await;
            }
            Ok(if stop.is_cancelled() { ActionOutcome::Cancelled } else { ActionOutcome::Watched })
        }))
    }

    fn begin_translation(&mut self, state: &State, id: NodeId) -> NodeId {
        let node = state.node(id);
        let agent = state.step(node).and_then(|step| step.agent());
        let is_watched = agent.is_some_and(|agent| !agent.sentinels.is_empty());
        if let Some(begin) = self.translator.filter(|_| is_watched) {
            self.translations.entry(id).or_insert_with(|| begin(state, node));
        }
        id
    }

    fn load(&self, dir: &RunDir, subject: Subject, link: Link) -> Result<Task, Error> {
        let Some(env) = self.access.clone() else {
            return Ok(Box::pin(async { Ok(ActionOutcome::Watched) }));
        };
        let (Subject { state, node, work_dir, .. }, step) = (subject, subject.step()?);
        let started = node.work.attempt.as_ref().map_or(node.started, |attempt| attempt.started);
        let post = Post {
            id: node.label.clone(),
            file_name: file_name_for(&node.label.replace('#', "-")),
            name: step.name.clone(),
            description: step.description.clone(),
            started: Timestamp::from_millisecond(started.wall_ms).unwrap_or_default(),
            places: Places { execution: dir.root().to_owned(), workspace: work_dir.to_owned() },
            catalog: Arc::new(Catalog::new(state.workflow().models.clone())),
            host: Arc::new(RunHost { env, link: link.clone(), permits: self.permits.clone() }),
        };
        let (sentinels, stations) = (subject.agent()?.sentinels.clone(), self.stations.clone());
        let has_events = self.translator.is_some();
        Ok(Box::pin(async move {
            let (mut station, mut outcome) = (Station::default(), ActionOutcome::Watched);
            for sentinel in &sentinels {
                let started = match has_events {
                    true => Watcher::start(sentinel, post.clone(), station.stop.clone()).await,
                    false => Err(NotLoaded::of(sentinel, "this program gives it no events".into())),
                };
                match started {
                    Ok(watcher) => station.watchers.push(watcher),
                    Err(NotLoaded { why, required: false }) => {
                        let text = format!("sentinel {} is not running: {why}", sentinel.id);
                        link.show(Activity::Notice { text }).await;
                    }
                    Err(NotLoaded { why, required: true }) => {
                        let message =
                            format!("the sentinel {} cannot be loaded: {why}", sentinel.id);
                        outcome =
                            ActionOutcome::Failed(Failure::fatal(FailureKind::Sentinel, message));
                        break;
                    }
                }
            }
            lock(&stations).insert(link.node, station);
            Ok(outcome)
        }))
    }
}
