//! A task's lane before and after its builder, and the proof of what that made.

use lanework_boards::PathSet;
use lanework_engine::tasks::{Candidate, Evidence, FollowUp, JobEnd, Proof, Report, Task};
use lanework_lanes::{Captured, Oid, Transplanted};
use lanework_types::{Activity, text};

use super::trial::Trial;
use super::{Bench, Work, Yard, board_time, commits, journaled, some_of};
use crate::Error;

/// How many of one result's follow-ups are filed.
const MAX_FOLLOW_UPS: usize = 5;

pub(super) fn prepare(yard: Yard, task: &Task, onto_tip: bool) -> Result<Work, Error> {
    let earlier = task.base.is_some().then(|| commits(task)).transpose()?;
    let has_work = task.has_unlanded_work();
    Ok(Box::pin(async move {
        let prepared = yard.git(move |bench| {
            let (repo, tip) = (bench.repo(), bench.target_tip()?);
            let (base, files, conflicts) = match earlier.filter(|_| has_work) {
                None => (tip.clone(), tip, Vec::new()),
                Some((base, files)) if onto_tip && base != tip.commit => {
                    let Transplanted { tip: moved, conflicts } =
                        repo.transplant(&base, &files, &tip.commit)?;
                    (tip, moved, conflicts)
                }
                Some((base, files)) => (
                    repo.resolve(&base.to_string())?,
                    repo.resolve(&files.to_string())?,
                    Vec::new(),
                ),
            };
            bench.check_out(&base.commit, &files.commit)?;
            Ok((
                JobEnd::Prepared { base: journaled(&base), files: journaled(&files), conflicts },
                files.commit,
            ))
        });
        let (prepared, start) = prepared.await?;
        // Nothing runs in a coordinator's lanes. Each worker sets up its own.
        if yard.tools.outpost.is_none() {
            yard.set_up_for_task(has_work, start).await?;
        }
        Ok(prepared)
    }))
}

pub(super) fn save(yard: Yard, task: &Task) -> Result<Work, Error> {
    let (id, (base, files)) = (task.id.clone(), commits(task)?);
    Ok(yard.only_git(move |bench| {
        Ok(JobEnd::Saved { files: journaled(&bench.pin_lane(&id, &base, &files)?.tip) })
    }))
}

pub(super) fn capture(yard: Yard, task: &Task, is_doc: bool) -> Result<Work, Error> {
    let (id, (base, files)) = (task.id.clone(), commits(task)?);
    let (report, conflicts) = (task.report.clone(), task.conflicts.clone());
    Ok(yard.only_git(move |bench| {
        let (repo, terms) = (bench.repo(), &bench.yard.terms);
        let Captured { tip, changed, dropped } = bench.pin_lane(&id, &base, &files)?;
        let named = report.as_ref().and_then(Report::red_commit);
        let red_commit = named.map(|it| repo.import(&bench.yard.lane, it)).transpose()?.flatten();
        if let Some(commit) = &red_commit {
            repo.pin(&bench.yard.refs.red_commit(&id), commit)?;
        }

        let guarded_set = PathSet::new(&terms.guarded_paths)?;
        let guarded_paths: Vec<String> =
            changed.iter().filter(|path| guarded_set.matches(path)).cloned().collect();
        let gate_files = bench.gate_files(&base, &tip.commit, &changed)?.paths();
        let guarded = [("gate files", gate_files), ("guarded paths", guarded_paths)]
            .into_iter()
            .filter(|(_, paths)| !paths.is_empty())
            .map(|(kind, paths)| format!("it changes {kind}: {}", some_of(&paths)))
            .chain(terms.guarded_tier.then(|| "LOOP.md has `tier: guarded`".into()));

        let mut unresolved = Vec::new();
        for path in conflicts {
            if markers(repo.read(&tip.commit, &path)?) > markers(repo.read(&base, &path)?) {
                unresolved.push(path);
            }
        }
        let mut notes = bench.file_follow_ups(&id, report.and_then(|it| it.follow_ups));
        let code: Vec<String> =
            changed.iter().filter(|path| is_doc && !is_prose(path)).cloned().collect();
        if !code.is_empty() {
            notes.push(format!(
                "as documentation it gets no review, yet it changes {}",
                some_of(&code)
            ));
        }
        if !dropped.is_empty() {
            notes.push(format!("its builder's edits to these were dropped: {}", some_of(&dropped)));
        }
        Ok(JobEnd::Captured(Candidate {
            tip: journaled(&tip),
            changed: changed.len(),
            guarded: guarded.collect(),
            unresolved,
            red_commit: red_commit.map(|commit| commit.to_string()),
            notes,
        }))
    }))
}

pub(super) fn prove(
    yard: Yard,
    base: Oid,
    files: Oid,
    check: String,
    tests: Vec<String>,
    red_commit: Option<Oid>,
) -> Work {
    Box::pin(async move {
        let (head, candidate) = (base.clone(), files.clone());
        let without = yard.git(move |bench| {
            let without = match red_commit {
                Some(commit) => commit,
                None => bench.repo().overlay(&head, &candidate, &tests, &[])?.commit,
            };
            bench.check_out(&head, &without).map(|()| without)
        });
        let without = without.await?;
        let trial =
            |purpose| Trial { command: text::head(&check, 30_000), purpose, ..Trial::default() };
        let mut red = yard.try_out(trial("red")).await?;
        // What the builder's own builds left behind may stand in for its change.
        if red.passed() && yard.scrub(&base, &without).await? && yard.set_up().await?.is_none() {
            red = yard.try_out(trial("clean-red")).await?;
        }
        let mut green = None;
        if red.refused() {
            yard.check_out(&base, &files).await?;
            green = Some(yard.try_out(trial("green")).await?);
        }
        Ok(JobEnd::Proved(Proof { red, green }))
    })
}

/// A path that an agent wrote, as git names it. `None` unless it is strictly inside the lane.
pub(super) fn in_lane(yard: &Yard, written: &str) -> Option<String> {
    let written = std::path::Path::new(written.trim());
    let relative = written.strip_prefix(&yard.lane).unwrap_or(written).to_str()?;
    let parts: Vec<&str> = relative.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let is_plain =
        |part: &&str| *part != ".." && !part.eq_ignore_ascii_case(".git") && !part.contains('\0');
    (!relative.starts_with('/') && !parts.is_empty() && parts.iter().all(is_plain))
        .then(|| parts.join("/"))
}

fn is_prose(path: &str) -> bool {
    const KINDS: [&str; 9] = ["md", "mdx", "rst", "adoc", "txt", "png", "jpg", "gif", "svg"];
    path.rsplit_once('.').is_some_and(|(_, kind)| KINDS.contains(&&*kind.to_lowercase()))
}

/// How many lines open or close a conflict.
fn markers(content: Option<Vec<u8>>) -> usize {
    let content = content.unwrap_or_default();
    let lines = content.split(|&byte| byte == b'\n');
    lines.filter(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ")).count()
}

impl Yard {
    /// Sets up a lane that has just been given the files of `start`.
    pub(super) async fn set_up_for_task(&self, has_work: bool, start: Oid) -> Result<(), Error> {
        let id = self.task.as_deref().unwrap_or_default();
        match self.set_up().await? {
            // The task's own edits may be the cause, and its builder can mend those.
            Some(run) if has_work => self.tell_of_failed_set_up(&run).await,
            Some(run) => {
                let problem = format!("the lane of {id} cannot be set up: {}", run.summary());
                return Err(Error::refused(
                    problem,
                    format!("see {}, then resume", run.log.display()),
                ));
            }
            None if has_work || self.terms.setup.is_none() => {}
            None => self.git(move |bench| bench.refuse_set_up_edits(&start)).await?,
        }
        Ok(())
    }

    pub(super) async fn tell_of_failed_set_up(&self, run: &Evidence) {
        let (summary, log) = (run.summary(), run.log.display());
        let text = format!("the set-up of its lane failed: {summary}; see {log}");
        self.link.show(Activity::Notice { text }).await;
    }
}

impl Bench<'_> {
    /// They would land as part of every task.
    fn refuse_set_up_edits(&self, files: &Oid) -> Result<(), Error> {
        match self.repo().drift(&self.yard.lane, files)? {
            edited if edited.is_empty() => Ok(()),
            edited => Err(Error::refused(
                format!(
                    "the set-up command changes files that git does not ignore: {}",
                    some_of(&edited)
                ),
                "have git ignore them, or use a command that leaves them alone, such as `npm ci`; then begin again with --start-new",
            )),
        }
    }

    fn pin_lane(&self, id: &str, base: &Oid, files: &Oid) -> Result<Captured, Error> {
        self.keep_lane(base, files)?;
        let captured = self.capture(base)?;
        self.repo().pin(&self.yard.refs.task(id), &captured.tip.commit)?;
        Ok(captured)
    }

    /// Gives a note for each. One that cannot be filed lives on in its note.
    pub(super) fn file_follow_ups(
        &self,
        task: &str,
        follow_ups: Option<Vec<FollowUp>>,
    ) -> Vec<String> {
        let now = board_time(jiff::Timestamp::now().as_millisecond());
        let note = |(index, FollowUp { title, description }): (usize, FollowUp)| {
            let (title, description) =
                (text::one_line(&title, 150), description.unwrap_or_default());
            let description = text::inert(text::head(&description, 10_000)).into_owned();
            let board = self.project.board.as_ref().filter(|_| index < MAX_FOLLOW_UPS);
            let body = format!("{description}\n\nFound during the work on {task}.");
            match board.map(|board| board.file_follow_up(&title, body.trim(), &now)) {
                Some(Ok(id)) => format!("a follow-up is filed as {id}, with needs-owner: {title}"),
                Some(Err(error)) => {
                    format!("a follow-up could not be filed ({error}): {title}: {description}")
                }
                None => format!("a follow-up: {title}: {description}"),
            }
        };
        let titled = follow_ups.into_iter().flatten().filter(|it| !it.title.trim().is_empty());
        titled.take(4 * MAX_FOLLOW_UPS).enumerate().map(note).collect()
    }
}
