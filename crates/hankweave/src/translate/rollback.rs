//! Going back, which closes one of Hankweave's runs and opens the next.
//!
//! That continuation exists before any session works in it, under the id that the session will have.

use std::path::Path;

use lanework_engine::{CheckpointKind, Node, PutBack, Rewind, Side};
use lanework_workflow::RigTask;
use serde_json::json;

use super::Pass;
use crate::marks::{Mark, type_name};
use crate::shapes::{Object, object};

/// A rollback whose files have yet to be put back.
pub(super) struct Going {
    rewind: Rewind,
    from_run: Option<String>,
    to: Destination,
}

struct Destination {
    codon_id: String,
    codon_name: String,
    kind: CheckpointKind,
    sha: Option<String>,
    /// The `source` of the continuation.
    source: Object,
}

impl<'a> Pass<'a> {
    pub(super) fn start_rollback(&mut self, rewind: &Rewind) {
        self.abandon_attempt();
        self.close_last_run();
        let (history, state) = (&self.view.history, self.state);
        let from_run = history.runs.last().map(|run| run.run_id.clone());
        let from_codon = history.line.last().map(|record| &state.node(record.node).label);
        let to = self.destination(rewind);
        let undone: Vec<_> = self.undone_codons(rewind).iter().map(|node| &node.label).collect();
        let data = object! {
            "fromRun": from_run,
            "fromCodon": from_codon.unwrap_or(&rewind.label),
            "toCodon": to.codon_id,
            "toCheckpoint": to.sha,
            "checkpointType": type_name(to.kind),
            "codonsToProcess": undone,
        };
        self.emit("rollback.started", data);

        let view = &mut *self.view;
        view.history.line.retain(|record| !state.node(record.node).undone);
        let marks = &mut view.history.marks;
        let goal = marks.iter().rposition(|mark| Some(&mark.checkpoint.commit) == to.sha.as_ref());
        for mark in &mut marks[goal.map_or(0, |goal| goal + 1)..] {
            mark.stands &= !state.node(mark.node).undone;
        }
        view.history.plan.forget_loops();
        (view.round, view.action, view.last_success) = (None, None, Some(to.source.clone()));
        view.going = Some(Going { rewind: rewind.clone(), from_run, to });
        state.root().children.iter().for_each(|&item| self.plan_loop(state.node(item)));
    }

    pub(super) fn finish_rollback(&mut self, beside: &[String]) {
        let Some(Going { rewind, from_run, to }) = self.view.going.take() else { return };
        let undone = self.undone_codons(&rewind);
        let total = undone.len() + 1;
        for (index, node) in undone.into_iter().enumerate() {
            self.progress(index + 1, total, format!("Undid {}", node.label));
            self.report_undone(node, &rewind);
        }
        let arrival = format!("Went back to {}", rewind.point());
        self.progress(total, total, arrival.clone());
        let data = object! {
            "codonId": to.codon_id,
            "codonName": to.codon_name,
            "checkpoint": to.sha,
            "checkpointType": type_name(to.kind),
            "message": arrival,
        };
        self.emit("rollback.codonCheckpoint", data);
        self.unarchive(&rewind, to.sha.as_deref(), beside);

        let errand = &rewind.errand;
        let is_retry = rewind.side == Side::Before && errand.restarts && errand.within.is_none();
        let reason = if is_retry { "retry" } else { "rollback" };
        let to_run = self.state.next_session().unwrap_or_default();
        let conditions = object! { "type": "continuation", "source": to.source, "reason": reason };
        self.open_run(to_run, conditions);
        self.view.awaits_session = true;
        let data = object! {
            "fromRun": from_run,
            "toRun": to_run,
            "checkpoint": to.sha,
            "codonId": to.codon_id,
            "codonName": to.codon_name,
            "checkpointType": type_name(to.kind),
            "autoRestart": errand.restarts,
        };
        self.emit("rollback.completed", data);
        self.snapshot(None);
    }

    fn destination(&self, rewind: &Rewind) -> Destination {
        let history = &self.view.history;
        let sha = rewind.checkpoint.as_ref().map(|checkpoint| &checkpoint.commit);
        let mark = history.marks.iter().rfind(|mark| Some(&mark.checkpoint.commit) == sha);
        let sha = sha.or(history.initial_checkpoint.as_ref()).cloned();
        let run = mark.map(|mark| &history.runs[mark.run]).or(history.runs.first());
        let after = mark.filter(|mark| mark.kind != CheckpointKind::RigSetup);
        let source = json!({
            "runId": run.map(|run| &run.run_id),
            "afterCodon": after.map(|mark| &mark.codon_id),
            "checkpointSha": sha,
        });
        Destination {
            codon_id: mark.map_or(&rewind.label, |mark| &mark.codon_id).clone(),
            codon_name: mark.map_or(&rewind.label, |mark| &mark.codon_name).clone(),
            kind: mark.map_or(CheckpointKind::Start, |mark| mark.kind),
            sha,
            source: source.as_object().cloned().unwrap_or_default(),
        }
    }

    /// Newest first.
    fn undone_codons(&self, rewind: &Rewind) -> Vec<&'a Node> {
        let state = self.state;
        let undone = rewind.undone.iter().flat_map(|&id| state.subtree(state.node(id)));
        let mut codons: Vec<_> = undone.filter(|node| state.is_agent(node)).collect();
        codons.sort_unstable_by_key(|node| std::cmp::Reverse(node.id));
        codons
    }

    fn progress(&mut self, step: usize, total: usize, message: String) {
        let data = object! { "currentStep": step, "totalSteps": total, "message": message };
        self.emit("rollback.progress", data);
    }

    fn report_undone(&mut self, node: &Node, rewind: &Rewind) {
        let marks = &self.view.history.marks;
        let last = marks[..marks.partition_point(|mark| mark.node <= node.id)].last();
        if let Some(Mark { codon_name, kind, checkpoint, .. }) =
            last.filter(|mark| mark.node == node.id)
        {
            let data = object! {
                "codonId": node.label,
                "codonName": codon_name,
                "checkpoint": checkpoint.commit,
                "checkpointType": type_name(*kind),
                "message": format!("Left the checkpoint of {} behind", node.label),
            };
            self.emit("rollback.codonCheckpoint", data);
        }
        let Some(step) = self.state.step(node) else { return };
        let rig = step.agent().and_then(|agent| agent.rig.as_ref()).into_iter().flatten();
        let removed: Vec<_> = rig
            .filter_map(|item| match &item.task {
                RigTask::Copy { to, .. } => Some(to),
                RigTask::Command { .. } => None,
            })
            .filter(|to| rewind.files.contains(&PutBack::Copied((*to).clone())))
            .collect();
        if !removed.is_empty() {
            let mut data = object! {
                "codonId": node.label,
                "codonName": step.name,
                "directories": removed,
                "status": "started",
            };
            self.emit("rollback.rigCleanup", &data);
            data.extend(object! { "status": "completed", "successfulCleanups": removed });
            self.emit("rollback.rigCleanup", data);
        }
    }

    fn unarchive(&mut self, rewind: &Rewind, sha: Option<&str>, beside: &[String]) {
        let (state, history) = (self.state, &mut self.view.history);
        let left = history.archived.extract_if(.., |entry| {
            state.node(entry.node).undone || rewind.reopened.contains(&entry.node)
        });
        let paths: Vec<String> = left.map(|entry| entry.path).collect();
        history.manifest_edits += 1;
        if paths.is_empty() || !rewind.files.iter().any(|it| matches!(it, PutBack::Archive(_))) {
            return;
        }
        let is_back = |path: &&String| !beside.iter().any(|left| Path::new(left).ends_with(path));
        let restored: Vec<_> = paths.iter().filter(is_back).collect();
        let failed = |path| object! { "path": path, "error": "something was in its place" };
        let failed: Vec<_> = beside.iter().map(failed).collect();
        let data = object! {
            "codonId": sha,
            "restoredPaths": restored,
            "failedPaths": (!failed.is_empty()).then_some(&failed),
            "status": if failed.is_empty() { "completed" } else { "partial" },
        };
        self.emit("rollback.archiveRestore", data);
    }
}
