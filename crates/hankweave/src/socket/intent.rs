//! What a command means for the run as it stands.

use lanework_engine::{CheckpointKind, Ending, Errand, Node, Order, State};
use lanework_runtime::{Point, Rollback};

use super::command::{Command, Target};
use super::{Reply, Request, Want};
use crate::history::History;
use crate::marks::Mark;
use crate::shapes::{Object, object};
use crate::translate::Translator;

/// What the run's owner is to do.
pub enum Intent {
    Job(Job),
    Shutdown { at_once: bool, reason: Option<String> },
}

/// A rollback, if there is one, and then orders for the session that follows or is under way.
pub struct Job {
    pub rollback: Option<Rollback>,
    pub orders: Vec<Order>,
}

/// Answers `request`, unless there is something to do. The log has `log_length` bytes.
pub(crate) fn interpret(
    request: &Request,
    view: &Translator,
    state: &State,
    log_length: u64,
) -> Option<Intent> {
    let command = match &request.want {
        Want::Greeting(offset) => {
            // Or else the client has `server.idle` coming from the log.
            greet(request, view, state, *offset == log_length);
            return None;
        }
        Want::Command(command) => command,
    };
    let run = Run { history: view.history(), state };
    let planned = match command {
        Command::Shutdown { reason } | Command::ForceShutdown { reason } => {
            let at_once = matches!(command, Command::ForceShutdown { .. });
            return Some(Intent::Shutdown { at_once, reason: reason.clone() });
        }
        Command::Checkpoints { run_id } => run.checkpoints(run_id.as_deref()).map(|data| {
            request.reply(Reply { kind: "checkpoint.list", data });
            None
        }),
        command => run.plan(command).map(Some),
    };
    planned.inspect_err(|why| request.refuse(why)).ok()?.map(Intent::Job)
}

fn greet(request: &Request, view: &Translator, state: &State, has_missed_the_lull: bool) {
    if !state.is_idle() && state.ending().is_none() {
        return;
    }
    let last = Run { history: view.history(), state }.tried().last();
    if let Some(node) = last.filter(|node| !state.has_finished(node)) {
        let data = object! {
            "codonId": node.label,
            "codonName": state.step(node).map(|step| &step.name),
            "message": format!("{} was begun, and has not finished", node.label),
        };
        request.reply(Reply { kind: "incomplete.codon", data });
    }
    if has_missed_the_lull {
        request.reply(Reply { kind: "server.idle", data: view.lull().announced(state) });
    }
}

#[derive(Clone, Copy)]
struct Run<'a> {
    history: &'a History,
    state: &'a State,
}

impl<'a> Run<'a> {
    fn plan(self, command: &Command) -> Result<Job, String> {
        let state = self.state;
        let running = || state.running_agent().map(|node| node.id).ok_or("no codon is running");
        match command {
            Command::Skip => Ok(orders([Order::Skip { node: running()? }])),
            Command::ForceStop { reason } => {
                Ok(orders([Order::ForceStop { node: running()?, reason: reason.clone() }]))
            }
            _ if state.ending().is_none() && !state.awaits_order() => {
                Err("a codon is running; wait for it, or send codon.skip or codon.forceStop".into())
            }
            Command::Next => self.next(),
            Command::Redo => Ok(again(self.tried().last().ok_or("no codon has been tried")?)),
            Command::Start { codon_id, skip_pre_commands } => {
                let mut job = self.start(codon_id)?;
                if *skip_pre_commands {
                    job.orders.insert(0, Order::OmitRig { label: codon_id.clone() });
                }
                Ok(job)
            }
            Command::ToCheckpoint { checkpoint_sha, auto_restart } => {
                self.back_to(self.by_prefix(checkpoint_sha)?, *auto_restart)
            }
            Command::ToCodon { codon_id, checkpoint_type, auto_restart } => {
                self.back_to(self.by_codon(codon_id, *checkpoint_type)?, *auto_restart)
            }
            Command::ToLastSuccess { auto_restart } => self.back_to_success(*auto_restart),
            _ => Err("this command does not change the run".into()),
        }
    }

    fn next(self) -> Result<Job, String> {
        let go = Order::Go { to: None };
        match self.state.ending() {
            Some(Ending::Done) => {
                Err("all codons have finished; roll back to run one again".into())
            }
            Some(Ending::Failed { step, .. }) => {
                Ok(orders([Order::PassOver { label: step.clone() }, go]))
            }
            _ => Ok(orders([go])),
        }
    }

    fn start(self, id: &str) -> Result<Job, String> {
        if let Some(node) = self.tried().find(|node| node.label == id) {
            return Ok(again(node));
        }
        let step = self.history.plan.step_of(id).filter(|_| self.state.root().outcome.is_none());
        let step = step.ok_or_else(|| {
            format!("no codon `{id}` is still to run; state.json lists the executionPlan")
        })?;
        Ok(orders([Order::Go { to: Some(step.to_owned()) }]))
    }

    /// The codons that no rollback has undone, oldest first.
    fn tried(self) -> impl Iterator<Item = &'a Node> {
        self.state.subtree(self.state.root()).filter(move |node| self.state.is_agent(node))
    }

    /// Newest first.
    fn standing(self) -> impl Iterator<Item = &'a Mark> {
        self.history.marks.iter().rev().filter(|mark| mark.stands)
    }

    fn by_prefix(self, prefix: &str) -> Result<&'a Mark, String> {
        let wanted = prefix.to_ascii_lowercase();
        let fits = |mark: &&Mark| !wanted.is_empty() && mark.checkpoint.commit.starts_with(&wanted);
        let mut fitting: Vec<_> = self.standing().filter(fits).collect();
        if fitting.is_empty() {
            fitting.extend(self.history.marks.iter().filter(fits));
        }
        match fitting[..] {
            [] => Err(format!("no checkpoint starts with `{prefix}`")),
            [mark] => Ok(mark),
            _ => Err(format!("several checkpoints start with `{prefix}`")),
        }
    }

    fn by_codon(self, id: &str, target: Target) -> Result<&'a Mark, String> {
        let own = || self.standing().filter(|mark| mark.codon_id == id);
        let of_kind = |kind| own().find(|mark| mark.kind == kind);
        let rig = of_kind(CheckpointKind::RigSetup);
        let end = own().find(|mark| mark.kind != CheckpointKind::RigSetup);
        let found = match target {
            Target::RigSetup => rig,
            Target::Completed => of_kind(CheckpointKind::Completed),
            Target::Error => of_kind(CheckpointKind::Error),
            Target::Skipped => of_kind(CheckpointKind::Skipped),
            Target::Start => rig.or(end),
            Target::End => end.or(rig),
        };
        found.ok_or_else(|| format!("`{id}` has no such checkpoint; checkpoint.list has them all"))
    }

    fn back_to_success(self, restarts: bool) -> Result<Job, String> {
        let of_kind = |kind| self.standing().find(|mark| mark.kind == kind);
        match of_kind(CheckpointKind::Completed).or(of_kind(CheckpointKind::RigSetup)) {
            Some(mark) => self.back_to(mark, restarts),
            None => {
                let first = self.tried().next().ok_or("no codon has been tried")?;
                Ok(back(Point::Before(first.label.clone()), Errand { within: None, restarts }))
            }
        }
    }

    fn back_to(self, mark: &Mark, restarts: bool) -> Result<Job, String> {
        let (node, label) = (self.state.node(mark.node), mark.codon_id.clone());
        let left_as = node.work.attempt.as_ref().and_then(|last| last.checkpoint.as_ref());
        if !node.undone && self.state.has_finished(node) && left_as == Some(&mark.checkpoint) {
            return Ok(back(Point::After(label), Errand { within: None, restarts }));
        }
        if !self.tried().any(|codon| codon.label == label) {
            return Err(format!("an earlier rollback undid {label}, which has not run since"));
        }
        let within = Some((mark.kind, mark.checkpoint.clone()));
        Ok(back(Point::Before(label), Errand { within, restarts }))
    }

    fn checkpoints(self, run_id: Option<&str>) -> Result<Object, String> {
        let History { runs, marks, .. } = self.history;
        let named = |id| {
            let index = runs.iter().position(|run| run.run_id == id);
            index.ok_or_else(|| format!("there is no run `{id}`; state.json lists them"))
        };
        let only = run_id.map(named).transpose()?;
        let run = only.map(|index| &runs[index]).or(runs.last());
        let marks = marks.iter().rev().filter(|mark| only.is_none_or(|only| only == mark.run));
        Ok(object! {
            "runId": run.map(|run| &run.run_id),
            "currentBranch": run.map(|run| &run.git_branch),
            "checkpoints": marks.map(Mark::listed).collect::<Vec<_>>(),
        })
    }
}

fn orders(orders: impl Into<Vec<Order>>) -> Job {
    Job { rollback: None, orders: orders.into() }
}

fn back(to: Point, errand: Errand) -> Job {
    let orders = Vec::from_iter(errand.restarts.then_some(Order::Go { to: None }));
    let rollback = Rollback { errand: Some(errand), ..Rollback::new(to, false, false) };
    Job { rollback: Some(rollback), orders }
}

/// Runs a codon once more, on the files as they are.
fn again(codon: &Node) -> Job {
    let mut job = back(Point::Before(codon.label.clone()), Errand { within: None, restarts: true });
    job.rollback.iter_mut().for_each(|rollback| rollback.keep_files = true);
    job
}
