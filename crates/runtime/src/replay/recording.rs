//! The calls of each codon's last attempt, from Lanework's journal or from Hankweave's logs.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use lanework_agents::{Call, Ending, Host, Reply, Report, Take, read_claude_log};
use lanework_engine::{Action, ActionOutcome, CallEnding, Event, NodeId, Outcome, Turn};
use lanework_types::{Activity, Failure, FailureKind, Spend};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Entry, Error, Reader, Record, RunDir, file_name_for};

pub(super) enum Recording {
    /// By runtime id.
    Journal(BTreeMap<String, Vec<Take>>),
    /// The folders of Hankweave's runs, newest first.
    Logs(Vec<PathBuf>),
}

#[derive(Deserialize)]
struct StateFile {
    runs: Vec<Run>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    run_id: String,
}

impl Recording {
    pub(super) fn of(dir: &RunDir) -> Result<Recording, Error> {
        if dir.journal().is_file() {
            return from_journal(dir).map(Recording::Journal);
        }
        let StateFile { runs } = read_json(dir, "state.json")?;
        let folder = |run: &Run| dir.hankweave().join("runs").join(file_name_for(&run.run_id));
        Ok(Recording::Logs(runs.iter().map(folder).collect()))
    }

    /// The call at `index` of the step that makes `call`.
    pub(super) fn take(&self, call: &Call, index: usize, host: &Host) -> Result<Take, Failure> {
        let fail = |message| Failure::fatal(FailureKind::Agent, message);
        let found = match self {
            Recording::Journal(steps) => {
                steps.get(&call.step).and_then(|it| it.get(index)).cloned()
            }
            Recording::Logs(folders) => {
                let name = format!("{}-claude.log", file_name_for(&call.step.replace('#', "-")));
                let log = folders.iter().map(|folder| folder.join(&name)).find(|it| it.is_file());
                let read = |log: PathBuf| {
                    read_claude_log(&log, &host.catalog, &call.model)
                        .map_err(|cause| fail(format!("cannot read {}: {cause}", log.display())))
                };
                log.map(read).transpose()?.into_iter().flatten().nth(index)
            }
        };
        found.ok_or_else(|| {
            fail(format!("the execution has no record of call {} of `{}`", index + 1, call.step))
        })
    }
}

pub(super) fn read_json<T: DeserializeOwned>(dir: &RunDir, name: &str) -> Result<T, Error> {
    let path = dir.hankweave().join(name);
    let refuse = |why: String| {
        Error::refused(
            format!("{} is not an execution to replay: {why}", dir.root().display()),
            "name the folder that holds `.hankweave`; `lanework status` shows it as Run files",
        )
    };
    if !path.is_file() {
        return Err(refuse(format!("it has no .hankweave/{name}")));
    }
    let bytes = fs::read(&path).map_err(Error::io("read", &path))?;
    serde_json::from_slice(&bytes).map_err(|why| refuse(format!("in its {name}, {why}")))
}

/// An attempt's calls so far.
#[derive(Default)]
struct Attempt {
    takes: Vec<Take>,
    is_calling: bool,
    /// What the last take had cost when a limit cut it off. The call made again is part of it.
    carried: Spend,
}

fn from_journal(dir: &RunDir) -> Result<BTreeMap<String, Vec<Take>>, Error> {
    let mut attempts = BTreeMap::<NodeId, Attempt>::new();
    let mut reader = Reader::open(dir)?;
    reader.catch_up(|record, _| {
        follow(&mut attempts, record);
        Ok(())
    })?;
    let steps = attempts.into_iter().map(|(node, attempt)| (reader.state().node(node), attempt));
    let steps = steps.filter(|(node, _)| !node.undone).map(|(node, Attempt { mut takes, .. })| {
        // A budget or a skip ended it, and the run went on.
        if let (Some(Outcome::Done | Outcome::Skipped { .. }), Some(last)) =
            (&node.outcome, takes.last_mut())
            && !last.reply.context_exceeded
        {
            last.reply.ending = Ending::Success;
        }
        (node.label.clone(), takes)
    });
    Ok(steps.collect())
}

fn follow(attempts: &mut BTreeMap<NodeId, Attempt>, record: &Record) -> Option<()> {
    let (node, report) = match &record.entry {
        Entry::Event(Event::AttemptStarted { node, .. }) => {
            return attempts.insert(*node, Attempt::default()).map(drop);
        }
        Entry::Event(Event::ActionStarted { node, action }) => {
            let attempt = attempts.get_mut(node)?;
            attempt.is_calling = matches!(action, Action::Call(_));
            let Action::Call(turn) = action else { return None };
            if attempt.takes.is_empty() || matches!(turn, Turn::Extend(_)) {
                attempt.takes.push(Take::default());
            }
            attempt.carried = attempt.takes.last()?.reply.spend;
            return None;
        }
        Entry::Event(Event::ActionEnded { node, outcome: ActionOutcome::Called(end) }) => {
            let attempt = attempts.get_mut(node)?;
            let ending = match &end.ending {
                CallEnding::Success => Ending::Success,
                CallEnding::Failed(failure) => failure.clone().into(),
                CallEnding::Cancelled => Take::default().reply.ending,
            };
            attempt.takes.last_mut()?.reply = Reply {
                spend: attempt.carried + end.spend,
                context_exceeded: end.context_exceeded,
                exit: end.exit,
                ..Reply::empty(ending)
            };
            return None;
        }
        Entry::Event(Event::ConversationOpened { node, conversation, .. }) => {
            (node, Report::Started { conversation: conversation.clone(), pid: None })
        }
        Entry::Event(Event::Spent { node, total }) => {
            (node, Report::Spent(attempts.get(node)?.carried + *total))
        }
        // The new run reads the prompt itself, and has no sentinels.
        Entry::Activity {
            activity: Activity::Prompted { .. } | Activity::Sentinel { .. }, ..
        } => {
            return None;
        }
        Entry::Activity { node, activity } => (node, Report::Activity(activity.clone())),
        _ => return None,
    };
    let take = attempts.get_mut(node).filter(|it| it.is_calling)?.takes.last_mut()?;
    if let Report::Spent(total) = report {
        take.reply.spend = total;
    }
    take.reports.push((Some(record.at.wall_ms), report));
    None
}
