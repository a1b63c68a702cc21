//! What each call did to which files.

use std::collections::{BTreeMap, BTreeSet};

use lanework_agents::rehearsal::FILE_BYTES;
use lanework_engine::Side;
use lanework_git::FileChange;
use lanework_lanes::Oid;
use lanework_runtime::Error;
use lanework_workflow::Access;

use super::log::Span;
use super::{Run, some_of};
use crate::files;

#[derive(Default)]
pub struct Edits {
    /// By take. A change from no content is played as a whole file.
    pub by_take: BTreeMap<usize, Vec<FileChange>>,
    /// The paths that lanes changed, and those that history has in the workspace.
    pub in_lanes: BTreeSet<String>,
    pub in_history: BTreeSet<String>,
    /// Those that it lacks, and that are as a call left them.
    pub loose: BTreeSet<String>,
    /// Those that were last changed between two steps, which a replay does not do.
    pub by_hand: BTreeSet<String>,
    pub notes: Vec<String>,
}

impl Edits {
    pub fn of(run: &Run) -> Result<Edits, Error> {
        let mut edits = Edits::default();
        // Nobody knows what made these, so a replay may not have them to patch.
        let gaps = run.log.gaps.iter().filter_map(|(from, to)| run.between(from, to).ok());
        let unexplained: Vec<String> = gaps.flatten().map(|change| change.path).collect();
        let mut unknown = BTreeSet::new();
        let mut by_hand = changed_between_steps(run);
        if !by_hand.is_empty() {
            edits.notes.push(format!(
                "these were changed between steps, and a replay has that only where a later call \
                 writes the file whole: {}",
                some_of(BTreeSet::from_iter(by_hand.iter().map(|(_, path)| path)))
            ));
        }
        for (index, take) in run.takes() {
            let node = run.state.node(take.node);
            let Some(span @ Span { to: Some(to), .. }) = &take.span else {
                let writes = run.state.step(node).and_then(|it| it.access()) != Some(Access::Read);
                let is_covered = run.takes().any(|(_, other)| {
                    other.node == take.node && other.span.as_ref().is_some_and(|it| it.to.is_some())
                });
                unknown.extend((writes && !is_covered).then(|| node.label.clone()));
                continue;
            };
            let mut changes = changes(run, span, to).map_err(|error| {
                let problem = format!("the edits of {} cannot be read: {error}", node.label);
                Error::refused(
                    problem,
                    "record a run before git or `lanework gc` frees its commits",
                )
            })?;
            let whole = span.lane.as_ref().map_or(&unexplained, |(_, conflicts)| conflicts);
            for change in &mut changes {
                let overtaken =
                    by_hand.extract_if(.., |(next, path)| *next <= index && *path == change.path);
                let is_whole = overtaken.count() > 0 || whole.contains(&change.path);
                if let (Some(before), true) = (&mut change.before, is_whole) {
                    before.bytes.clear();
                }
                if span.lane.is_some() {
                    edits.in_lanes.insert(change.path.clone());
                } else {
                    edits.in_history.insert(change.path.clone());
                }
            }
            edits.by_take.insert(index, changes);
        }
        if !unknown.is_empty() {
            edits.notes.push(format!(
                "the run has not saved the edits of {}, so some may be missing",
                some_of(unknown)
            ));
        }
        edits.by_hand = by_hand.into_iter().map(|(_, path)| path).collect();
        edits.add_loose(run, &unexplained)?;
        edits.drop_oversized();
        Ok(edits)
    }

    fn drop_oversized(&mut self) {
        let is_large =
            |it: &mut FileChange| it.after.as_ref().is_some_and(|it| it.bytes.len() > FILE_BYTES);
        let dropped =
            self.by_take.values_mut().flat_map(|changes| changes.extract_if(.., is_large));
        let dropped: BTreeSet<String> = dropped.map(|change| change.path).collect();
        for paths in [&mut self.in_lanes, &mut self.in_history, &mut self.loose] {
            paths.retain(|path| !dropped.contains(path));
        }
        if !dropped.is_empty() {
            let limit = FILE_BYTES >> 20;
            self.notes
                .push(format!("these are over {limit} MiB, and left out: {}", some_of(dropped)));
        }
    }
}

/// The files that changed while no step was at work, each with the first take to come after that.
/// Once tasks have begun, it is their landings that do so.
fn changed_between_steps(run: &Run) -> Vec<(usize, String)> {
    let tasks = run.state.shifts().next().map(|(node, _)| node.id);
    let (mut changed, mut at_work, mut last) = (Vec::new(), BTreeSet::new(), None::<&str>);
    for snapshot in run.snapshots().take_while(|it| tasks.is_none_or(|first| it.node < first)) {
        let earlier = last.replace(&snapshot.commit).filter(|_| at_work.is_empty());
        if let Some(Ok(changes)) = earlier.map(|it| run.between(it, &snapshot.commit)) {
            changed.extend(changes.into_iter().map(|change| (snapshot.next_take, change.path)));
        }
        match snapshot.side {
            Side::Before => at_work.insert(snapshot.node),
            Side::After => at_work.remove(&snapshot.node),
        };
    }
    changed
}

fn changes(run: &Run, span: &Span, to: &str) -> Result<Vec<FileChange>, Error> {
    let Some((repository, _)) = &span.lane else { return run.between(&span.from, to) };
    let (repo, from, to): (_, Oid, Oid) = (run.repo(repository)?, span.from.parse()?, to.parse()?);
    let change = |path: String| {
        let [before, after] = [&from, &to].map(|commit| files::committed(repo, commit, &path));
        Ok(FileChange { before: before?, after: after?, path })
    };
    repo.changed(&from, &to)?.into_iter().map(change).collect()
}
