//! Every task of a board, and every file that should have been one.

use std::collections::HashMap;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::thread;

use super::graph::Graph;
use super::task::{Document, Task};
use super::{Board, id};
use crate::error::{Fault, Problem, Result};
use crate::files;

const MIN_FILES_A_THREAD: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// In board order: by ordinal, then by id.
    pub tasks: Vec<Task>,
    pub problems: Vec<Problem>,
}

impl Board {
    /// Reads `tasks/` and `completed/`. It fails only if one of them cannot be listed.
    pub fn load(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        self.load_folder("tasks", &mut listing)?;
        let live = listing.tasks.len();
        self.load_folder("completed", &mut listing)?;
        listing.tasks[live..].iter_mut().for_each(|task| task.is_done = true);

        let Listing { tasks, problems } = &mut listing;
        let misnamed = |name| super::misnamed(&self.folder, name);
        problems.extend(["tasks", "completed"].into_iter().filter_map(misnamed));
        let milestones = self.milestone_titles();
        for task in tasks.iter_mut() {
            let title = task.milestone.as_ref().and_then(|id| milestones.get(&id.to_lowercase()));
            task.milestone_title = title.cloned();
        }
        let place = |task: &Task| task.ordinal.unwrap_or(f64::INFINITY);
        tasks.sort_by(|a, b| {
            place(a).total_cmp(&place(b)).then_with(|| id::order(&a.id).cmp(id::order(&b.id)))
        });
        for task in tasks.iter().filter(|task| task.status.is_empty() && !task.is_done) {
            let default = &self.config.default_status;
            problems
                .push(task.problem(format!("{} has no status; add `status: {default}`", task.id)));
        }
        for task in tasks.iter().filter(|task| !task.is_done) {
            let Some(meant) = self.config.mistaken_for(&task.status) else { continue };
            problems.push(task.problem(format!(
                "{}'s status `{}` differs from the board's `{meant}` in a dash; copy the board's",
                task.id, task.status
            )));
        }
        problems.extend(Graph::new(self, tasks, &[]).problems());
        Ok(listing)
    }

    pub(super) fn load_folder(&self, folder: &str, listing: &mut Listing) -> Result<()> {
        let paths = files::list(&self.folder.join(folder))?;
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let mut shares = paths.chunks(paths.len().div_ceil(cores).max(MIN_FILES_A_THREAD));
        let own = shares.next().unwrap_or_default();
        thread::scope(|scope| {
            let read = |share| move || self.load_files(folder, share);
            let begin =
                |share| thread::Builder::new().spawn_scoped(scope, read(share)).or(Err(share));
            let others: Vec<_> = shares.map(begin).collect();
            let others = others.into_iter().map(|begun| match begun {
                Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
                Err(share) => self.load_files(folder, share),
            });
            for part in [self.load_files(folder, own)].into_iter().chain(others) {
                listing.tasks.extend(part.tasks);
                listing.problems.extend(part.problems);
            }
        });
        Ok(())
    }

    fn load_files(&self, folder: &str, paths: &[PathBuf]) -> Listing {
        let (start, mut listing) = (format!("{}-", self.config.prefix), Listing::default());
        for path in paths {
            let name = files::name(path);
            let (task, text) = if name.starts_with(&start) && name.ends_with(".md") {
                match self.read_task(path) {
                    Ok((task, damage)) => {
                        listing
                            .problems
                            .extend(damage.map(|fault| task.problem(fault.to_string())));
                        listing.tasks.push(task);
                        continue;
                    }
                    Err(text) => (Some(self.id_in_name(&name)), text),
                }
            } else if self.looks_like_a_task(path) {
                let fix = format!("rename it to start with `{start}` and end with `.md`");
                (
                    Some(self.id_in_name(&name)),
                    format!("a task with this file name is not loaded; {fix}"),
                )
            } else if let count @ 1.. = self.tasks_below(path) {
                let fix = format!("move the {count} in this one up into {folder}/");
                (None, format!("tasks in subfolders are not loaded; {fix}"))
            } else {
                continue;
            };
            listing.problems.push(Problem { path: path.clone(), task, text });
        }
        listing
    }

    /// The task and any damage to its markers, or why there is no task.
    pub(super) fn read_task(
        &self,
        path: &Path,
    ) -> std::result::Result<(Task, Option<Fault>), String> {
        let bytes = files::read(path)
            .map_err(|error| format!("cannot be read: {error}; make it readable or remove it"))?;
        let parse = || {
            let document = Document::new(files::utf8(&bytes)?)?;
            let body = document.body();
            Ok((document.task(&body, path, &self.config)?, body.unbalanced()))
        };
        parse().map_err(|fault: Fault| fault.to_string())
    }

    fn id_in_name(&self, name: &str) -> String {
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        id::display(stem.split(' ').next().unwrap_or(stem), &self.config.prefix)
    }

    fn looks_like_a_task(&self, path: &Path) -> bool {
        let name = files::name(path).to_lowercase();
        let is_markdown = name.ends_with(".md") || name.ends_with(".markdown");
        let is_numbered = id::number(&name, &self.config.prefix).is_some();
        is_markdown && !name.starts_with('.') && (is_numbered || self.read_task(path).is_ok())
    }

    fn tasks_below(&self, folder: &Path) -> usize {
        let walk = ignore::WalkBuilder::new(folder).standard_filters(false).hidden(true).build();
        walk.flatten().filter(|entry| self.looks_like_a_task(entry.path())).count()
    }

    /// By lower-case id. A milestone that cannot be read only lacks its title.
    fn milestone_titles(&self) -> HashMap<String, String> {
        let title = |path: &Path| {
            let text = files::read_text(path).ok()?;
            let document = Document::new(&text).ok()?;
            Some((document.text_of("id").ok()?.to_lowercase(), document.title().ok()?))
        };
        let paths = files::list(&self.folder.join("milestones")).unwrap_or_default();
        paths.iter().filter_map(|path| title(path)).collect()
    }
}

impl Task {
    pub(super) fn problem(&self, text: String) -> Problem {
        Problem { path: self.path.clone(), task: Some(self.id.clone()), text }
    }
}
