//! Where a run keeps each of its files. Everything is relative to one folder, which may be moved.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use lanework_engine::{Node, NodeKind, State};
use serde::{Deserialize, Serialize};

use crate::files::{self, file_name_for};
use crate::{Error, Launch, Reader, lock};

/// A run's folder, which Hankweave calls an execution.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunDir {
    root: PathBuf,
}

/// Enough about a run to find it without opening its journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    pub id: String,
    pub cwd: PathBuf,
    pub workflow: PathBuf,
    pub data: PathBuf,
    pub rehearsed: bool,
    #[serde(default)]
    pub inputs: BTreeMap<String, String>,
    /// A fork is never the run that a repeated command means.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forked_from: Option<String>,
}

impl Card {
    pub(crate) fn of(launch: &Launch) -> Card {
        Card {
            id: launch.run.clone(),
            cwd: launch.cwd.clone(),
            workflow: launch.workflow.clone(),
            data: launch.data.clone(),
            rehearsed: launch.is_rehearsal(),
            inputs: launch.flags.overrides.inputs.clone(),
            forked_from: launch.origin.as_ref().map(|origin| origin.run.clone()),
        }
    }
}

impl RunDir {
    pub fn at(root: PathBuf) -> RunDir {
        RunDir { root }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The run's own workspace, unless it works [`here`](Launch::here).
    pub fn workspace(&self) -> PathBuf {
        self.root.join("agentRoot")
    }

    pub fn archives(&self) -> PathBuf {
        self.root.join("rigArchive")
    }

    /// The folder of files in Hankweave's formats.
    pub fn hankweave(&self) -> PathBuf {
        self.root.join(".hankweave")
    }

    /// The git directory of the run's checkpoints.
    pub fn checkpoints(&self) -> PathBuf {
        self.hankweave().join("checkpoints/.hankweavecheckpoints")
    }

    pub fn journal(&self) -> PathBuf {
        self.own().join("journal.db")
    }

    /// What is known of how far the run has been sent to a webhook, say, or a collector.
    pub fn sent(&self, name: &str) -> PathBuf {
        self.own().join("sent").join(name)
    }

    /// Why the last notice that could not be delivered was not.
    pub fn undelivered(&self) -> PathBuf {
        self.own().join("undelivered")
    }

    /// What the run's first screen shows. It is derived from the journal, and no decision reads it.
    pub fn overview(&self) -> PathBuf {
        self.own().join("overview.json")
    }

    /// Where a log that the journal names is now. The run may have been moved or forked since.
    pub fn log_named(&self, recorded: &Path) -> Option<PathBuf> {
        Some(self.logs().join(recorded.file_name()?))
    }

    /// The harness's files for the call that `node` started last.
    pub fn call(&self, node: &Node) -> PathBuf {
        self.calls().join(format!("{}.{}", Self::step_name(node), node.work.calls_started))
    }

    /// The agent's raw output in the call that `node` started last, if it left any.
    pub fn transcript(&self, node: &Node) -> PathBuf {
        self.call(node).join(lanework_agents::TRANSCRIPT_FILE)
    }

    /// Where the files that `node` archives go. Rigs read them back, so this is Hankweave's layout.
    pub fn archive(&self, state: &State, node: &Node) -> PathBuf {
        let mut folders = Vec::new();
        for step in state.lineage(node).filter(|outer| outer.step_id().is_some()) {
            let id = file_name_for(step.step_id().unwrap_or_default());
            let round = state
                .lineage(node)
                .find(|inner| inner.parent == Some(step.id))
                .map(|inner| &inner.kind);
            folders.push(match (round, state.iteration(step)) {
                (Some(NodeKind::Round(index)), _) => format!("{id}-{index}"),
                _ if !step.children.is_empty() => format!("{id}-loop"),
                (_, Some((_, index))) => format!("{id}-{index}"),
                _ => id,
            });
        }
        folders.iter().rev().fold(self.archives(), |path, folder| path.join(folder))
    }

    /// `None` if no run was ever created here. The journal is the authority: a run must not vanish,
    /// and be paid for again, because its card has.
    pub fn card(&self) -> Option<Card> {
        let stored =
            fs::read(self.card_file()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        stored.or_else(|| Some(Card::of(Reader::folded(self).ok()?.launch().ok()?)))
    }

    /// Whether a runtime owns the run right now.
    pub fn is_live(&self) -> bool {
        lock::is_held(&self.lock_file())
    }

    pub(crate) fn write_card(&self, card: &Card) -> Result<(), Error> {
        let path = self.card_file();
        let json = serde_json::to_vec_pretty(card)
            .map_err(|error| Error::io("write", &path)(error.into()))?;
        files::place(&path, |partial| {
            let synced =
                fs::write(partial, json).and_then(|()| fs::File::open(partial)?.sync_all());
            synced.map_err(Error::io("write", &path))
        })
    }

    pub(crate) fn own(&self) -> PathBuf {
        self.root.join(".lanework")
    }

    pub(crate) fn lock_file(&self) -> PathBuf {
        self.own().join("owner.lock")
    }

    /// All that the commands of one of a step's actions printed.
    pub(crate) fn command_log(&self, node: &Node, purpose: &str) -> PathBuf {
        self.logs().join(format!("{}.{purpose}.log", Self::step_name(node)))
    }

    pub(crate) fn calls(&self) -> PathBuf {
        self.own().join("calls")
    }

    /// Where the archives go that the run's rollback with this number undoes.
    pub(crate) fn undone_archives(&self, rollback: u32) -> PathBuf {
        self.own().join(format!("undone/{rollback}"))
    }

    pub(crate) fn logs(&self) -> PathBuf {
        self.own().join("logs")
    }

    /// Where the agents' own programs store the conversations of blind steps, by node.
    pub(crate) fn private_conversations(&self) -> PathBuf {
        self.own().join("conversations")
    }

    /// What a sandbox shows in place of a file that it hides.
    pub(crate) fn blank_file(&self) -> PathBuf {
        self.own().join("blank")
    }

    pub(crate) fn private_copies(&self) -> PathBuf {
        self.own().join("copies")
    }

    pub(crate) fn private_copy(&self, slot: u32) -> PathBuf {
        self.private_copies().join(slot.to_string())
    }

    /// Where the repository of the copy that `node` holds goes, if it has commits of its own.
    pub(crate) fn kept_repository(&self, node: &Node) -> PathBuf {
        self.own().join(format!("commits/{}-{}.git", node.id, files::timestamp()))
    }

    /// Where the append of a `write` step began.
    pub(crate) fn append_mark(&self, node: &Node) -> PathBuf {
        self.own().join(format!("appends/{}", node.id))
    }

    /// A file for each lane that was made again and is yet to be set up.
    pub(crate) fn lost_lanes(&self) -> PathBuf {
        self.own().join("lost-lanes")
    }

    /// What a landing that is under way means to do to the user's checkout.
    pub(crate) fn landing_intent(&self) -> PathBuf {
        self.own().join("landing")
    }

    fn card_file(&self) -> PathBuf {
        self.own().join("run.json")
    }

    fn step_name(node: &Node) -> String {
        format!("{}-{}", node.id, file_name_for(&node.label))
    }
}
