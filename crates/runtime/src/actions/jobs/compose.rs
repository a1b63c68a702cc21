//! Makes the chain of commits that a batch would land as.

use std::path::PathBuf;
use std::sync::LazyLock;

use lanework_engine::tasks::{Composed, Hurdle, JobEnd, Piece, Return, Shift};
use lanework_engine::{NodeId, State};
use lanework_lanes::{Committed, Oid, Transplanted};
use lanework_types::text;
use regex::{Captures, Regex};

use super::trial::excerpt;
use super::{Bench, Work, Yard, board_time, commits, journaled};
use crate::Error;
use crate::actions::{Subject, misfit};

const MAX_SUMMARY_CHARS: usize = 4_000;

/// A queued task, as its commit and its board file will describe it.
pub(super) struct Entry {
    node: NodeId,
    pub(super) id: String,
    title: String,
    /// A hook has sent it back before.
    was_refused: bool,
    pub(super) summary: String,
    check: Option<String>,
    closes: Option<String>,
    pub(super) board_file: Option<PathBuf>,
    /// When it was queued rather than now, so that composing again gives the same tree.
    pub(super) time: String,
    base: Oid,
    candidate: Oid,
}

impl Entry {
    pub(super) fn of(state: &State, shift: &Shift, id: NodeId) -> Result<Entry, Error> {
        let node = state.node(id);
        let task = state.task(node).ok_or_else(|| misfit(node))?.1;
        let (ticket, report) =
            shift.ticket(&task.id).zip(task.report.as_ref()).ok_or_else(|| misfit(node))?;
        let (base, candidate) = commits(task)?;
        Ok(Entry {
            node: id,
            id: task.id.clone(),
            title: text::one_line(&report.subject().map_or(ticket.title.clone(), quieted), 200),
            was_refused: task.setbacks.iter().any(|setback| setback.stage == Hurdle::Hook),
            summary: text::inert(&text::excerpt(report.summary.trim(), MAX_SUMMARY_CHARS))
                .into_owned(),
            check: task.proof.as_ref().map(|proof| text::one_line(&proof.red.command, 300)),
            closes: ticket.closes.clone(),
            board_file: ticket.path.clone(),
            time: board_time(task.queued_wall_ms),
            base,
            candidate,
        })
    }

    fn message(&self) -> String {
        // An agent's words must not end the message early, claim a task or disown one.
        let defuse = |line: &str| {
            let is_live = ["---", "#", "task:", "this reverts commit"]
                .iter()
                .any(|start| line.to_lowercase().starts_with(start));
            format!("{}{line}\n", if is_live { "> " } else { "" })
        };
        let summary: String = quieted(&self.summary).lines().map(defuse).collect();
        let proof = match &self.check {
            Some(check) => format!("Red without this change and green with it: {check}\n"),
            None => "No check proves this change.\n".into(),
        };
        let subject = if self.title.is_empty() { &self.id } else { &self.title };
        let closes =
            self.closes.as_ref().map(|issue| format!("Closes {issue}\n")).unwrap_or_default();
        let parts =
            [format!("{subject}\n"), summary, proof, closes, format!("Task: {}\n", self.id)];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

/// An agent's `words`, without what would have a forge close an issue or skip CI.
fn quieted(words: &str) -> String {
    static LIVE: LazyLock<Regex> = LazyLock::new(|| {
        let closing =
            r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:\S*#|gh-|\S+/issues/)[0-9]";
        Regex::new(&format!(
            r"(?i){closing}|\[(?:(?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]"
        ))
        .expect("the pattern is fixed")
    });
    LIVE.replace_all(words, |found: &Captures| found[0].replacen(char::is_whitespace, " (see) ", 1))
        .into_owned()
}

pub(super) fn batch(yard: Yard, subject: Subject, tasks: &[NodeId]) -> Result<Work, Error> {
    let shift = subject.shift()?;
    let entries = tasks.iter().map(|&id| Entry::of(subject.state, shift, id));
    let entries = entries.collect::<Result<Vec<_>, _>>()?;
    Ok(yard.only_git(move |bench| {
        let (repo, terms, local) = (bench.repo(), &bench.yard.terms, bench.target_tip()?);
        let onto = match terms.push {
            true => repo.catch_up(&terms.target, &local.commit, bench.programs)?,
            false => local.clone(),
        };
        let landed = repo.landed(&onto.commit)?;
        let mut composed = Composed {
            from: local.commit.to_string(),
            onto: journaled(&onto),
            ..Composed::default()
        };
        let mut head = onto.clone();
        for entry in entries {
            let Transplanted { tip, conflicts } =
                repo.transplant(&entry.base, &entry.candidate, &head.commit)?;
            // The ids of a list mean nothing outside their run, so there the change itself must be in.
            let twin = landed.get(&entry.id).filter(|_| {
                entry.board_file.is_some() || entry.closes.is_some() || tip.tree == head.tree
            });
            if let Some(commit) = twin {
                composed.returned.push((entry.node, Return::Contained(commit.to_string())));
                continue;
            }
            if !conflicts.is_empty() {
                if composed.pieces.is_empty() {
                    composed.returned.push((entry.node, Return::Conflict(conflicts)));
                }
                continue;
            }
            let marked = bench.marked_done(&entry, &head.commit, &tip.commit)?;
            let content = marked.as_ref().unwrap_or(&tip.commit);
            match repo.commit(
                &head.commit,
                content,
                &entry.message(),
                &bench.yard.lane,
                &bench.kit(),
                bench.programs,
            )? {
                Committed::Made(made) => {
                    composed.pieces.push(Piece {
                        task: entry.node,
                        tip: journaled(&made),
                        with_board: marked.is_some(),
                    });
                    head = made;
                }
                Committed::Refused { output } => {
                    if entry.was_refused {
                        bench.refuse_hopeless_hooks(&entry, &head.commit)?;
                    }
                    composed.returned.push((entry.node, Return::Refused(excerpt(output.trim()).0)))
                }
            }
        }
        repo.pin(&bench.yard.refs.batch(), &head.commit)?;
        Ok(JobEnd::Composed(composed))
    }))
}

impl Bench<'_> {
    /// Its builder has had one try at the subject. If the hooks refuse that with no change at all,
    /// more rounds would only cost money.
    fn refuse_hopeless_hooks(&self, entry: &Entry, head: &Oid) -> Result<(), Error> {
        let (lane, message) = (&self.yard.lane, entry.message());
        match self.repo().commit(head, head, &message, lane, &self.kit(), self.programs)? {
            Committed::Made(_) => Ok(()),
            Committed::Refused { output } => Err(Error::refused(
                format!(
                    "your commit hooks refuse even an empty commit with the subject `{}`:\n{}",
                    entry.title,
                    excerpt(output.trim()).0
                ),
                "mend the hook, which runs in a checkout of only the committed files, or retitle the task; then resume",
            )),
        }
    }

    /// `content` with the task done on the board. `None` if that must be done in place instead.
    fn marked_done(&self, entry: &Entry, onto: &Oid, content: &Oid) -> Result<Option<Oid>, Error> {
        let (repo, project) = (self.repo(), self.project);
        let Some((board, file)) = project.board.as_ref().zip(entry.board_file.as_ref()) else {
            return Ok(None);
        };
        let Some(path) = project.inside(file).filter(|_| !file.is_symlink()) else {
            return Ok(None);
        };
        if !repo.is_pristine(onto, &path)? {
            return Ok(None);
        }
        let before = repo.read(onto, &path)?.unwrap_or_default();
        let Ok(after) = board.finished(file, &before, &entry.summary, &entry.time) else {
            return Ok(None);
        };
        Ok(Some(repo.overlay(content, content, &[], &[(path, after)])?.commit))
    }
}
