//! The files that a recorded run began with.

use std::collections::BTreeMap;
use std::path::Path;

use lanework_engine::tasks::Terms;
use lanework_git::File;
use lanework_lanes::Repo;
use lanework_runtime::Error;
use serde_json::{Value, json};

use super::{Draft, Run, commit_id};
use crate::files;

const FOLDER: &str = "fixture";
const MAX_FILES: usize = 2000;
const MAX_BYTES: usize = 8 << 20;

type Fixture = BTreeMap<String, File>;

impl Draft {
    /// Adds the fixture and the case's keys for it, or else a note on what to add.
    pub(super) fn add_fixture(
        &mut self,
        run: &Run,
        case: &mut Value,
        to: &Path,
    ) -> Result<(), Error> {
        let shift = run.state.shifts().next().map(|(_, shift)| &*shift.terms);
        let base = run.log.tips.iter().find(|(node, _)| !run.state.node(*node).undone);
        let (fixture, holding) = if !run.launch.here {
            let name = run.launch.data.file_name().unwrap_or_default().to_string_lossy();
            let data = if run.launch.data.is_dir() { "data".into() } else { name };
            case["data"] = json!(data);
            (self::data(run, &data, to)?, format!("the run's data as `{data}`"))
        } else if let (Some(terms), Some((_, base))) = (shift, base) {
            case["git"] = json!(terms.target);
            (self.committed(run, terms, base, to)?, format!("the files of commit {base}"))
        } else {
            if let Ok(repo) = Repo::open(&run.launch.cwd, &run.around.env) {
                case["git"] = json!(repo.current_branch()?.as_deref().unwrap_or("main"));
            }
            (first_snapshot(run, to)?, "the files that the workflow needs".into())
        };
        match fixture {
            None => self.notes.push(format!(
                "the case has no fixture, because the run's files are gone, unknown, or over \
                 {MAX_FILES} files or {} MiB. Put {holding} in a folder, and name it with `fixture:`",
                MAX_BYTES >> 20
            )),
            Some(fixture) => {
                if !fixture.is_empty() {
                    case["fixture"] = FOLDER.into();
                }
                for (path, file) in fixture {
                    let path = format!("{FOLDER}/{path}");
                    let bytes = self.secrets.bytes(&path, &file.bytes);
                    self.folder.add(path, File { bytes, ..file });
                }
            }
        }
        Ok(())
    }

    fn committed(
        &mut self,
        run: &Run,
        terms: &Terms,
        base: &str,
        recording: &Path,
    ) -> Result<Option<Fixture>, Error> {
        let Ok(repo) = run.repo(&terms.repository) else { return Ok(None) };
        let base = base.parse()?;
        let Ok(paths) = repo.files(&base) else { return Ok(None) };
        let lacks = |part: &&String| !paths.iter().any(|path| Path::new(path).starts_with(part));
        if let Some(board) = terms.board_paths.first().filter(lacks) {
            self.notes.push(format!(
                "the board was not committed: copy {board} into the fixture, with its tasks not yet done"
            ));
        }
        if terms.github_label.is_some() {
            self.notes.push("the tasks were GitHub's issues, which a case cannot reach".into());
        }
        let paths =
            paths.into_iter().filter(|it| !terms.repository.join(it).starts_with(recording));
        let Some(mut fixture) = gather(paths, |path| files::committed(repo, &base, path))? else {
            return Ok(None);
        };
        // These are read from the checkout, so they need not have been committed.
        let inputs = &run.launch.flags.overrides.inputs;
        let named =
            ["spec", "charter"].into_iter().filter_map(|it| inputs.get(it).map(String::as_str));
        for path in named.chain(["LOOP.md"]) {
            let Ok(whole) = run.launch.cwd.join(path).canonicalize() else { continue };
            if let Some(path) = whole.strip_prefix(&terms.repository).ok().and_then(Path::to_str)
                && let Some(file) = files::read(&whole)?
            {
                fixture.entry(path.into()).or_insert(file);
            }
        }
        Ok(Some(fixture))
    }
}

/// The run's data as it is now, since no copy is kept.
fn data(run: &Run, name: &str, recording: &Path) -> Result<Option<Fixture>, Error> {
    let data = &run.launch.data;
    if !data.is_dir() {
        return Ok(gather([name.to_owned()], |_| files::read(data))?.filter(|it| !it.is_empty()));
    }
    let ours = [recording, run.dir.root(), run.around.home()?.root()].map(Path::to_owned);
    let Some(found) = gather(files::listed(data, &ours)?, |path| files::read(&data.join(path)))?
    else {
        return Ok(None);
    };
    let placeholder = found.is_empty().then(|| (".gitkeep".to_owned(), files::plain("")));
    let all = found.into_iter().chain(placeholder);
    Ok(Some(all.map(|(path, file)| (format!("{name}/{path}"), file)).collect()))
}

fn first_snapshot(run: &Run, recording: &Path) -> Result<Option<Fixture>, Error> {
    let first = run.snapshots().next().or(run.log.snapshots.first());
    let Some(first) = first else { return Ok(None) };
    let viewer = run.viewer()?;
    let stored = viewer.files(&commit_id(&first.commit)?)?;
    let paths = stored.keys().filter(|path| !run.launch.cwd.join(path).starts_with(recording));
    gather(paths.cloned(), |path| Ok(Some(viewer.read(stored[path])?)))
}

/// `None` if it is too much for a fixture.
fn gather(
    paths: impl IntoIterator<Item = String>,
    read: impl Fn(&str) -> Result<Option<File>, Error>,
) -> Result<Option<Fixture>, Error> {
    let (mut fixture, mut bytes) = (Fixture::new(), 0);
    for path in paths {
        let Some(file) = read(&path)? else { continue };
        bytes += file.bytes.len();
        fixture.insert(path, file);
        if bytes > MAX_BYTES || fixture.len() > MAX_FILES {
            return Ok(None);
        }
    }
    Ok(Some(fixture))
}
