//! A `write` step.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use lanework_engine::ActionOutcome;
use lanework_workflow::StepKind;

use super::checkpoint::Rescuer;
use super::{Subject, Task, Tools, blocking, lock, misfit};
use crate::{Error, files};

pub(super) fn file(tools: Arc<Tools>, subject: Subject) -> Result<Task, Error> {
    let StepKind::Write(write) = &subject.step()?.kind else { return Err(misfit(subject.node)) };
    let (written, text) =
        (subject.render("path", &write.path)?, subject.render("`text`", &write.text)?);
    let (work_dir, appends) = (subject.work_dir.to_owned(), write.append);
    let mark = tools.dir.append_mark(subject.node);
    let rescue = Rescuer::new(&tools, subject, "before it wrote over them");
    Ok(Box::pin(blocking(move || {
        let path = confine(&work_dir, &written)?;
        let file = work_dir.join(&path);
        file.parent().map_or(Ok(()), files::create_dir)?;
        if appends {
            // Branches that share a workspace append one at a time.
            let _turn = lock(&tools.store);
            append_once(&file, text.as_bytes(), &mark)?;
        } else {
            let before = fs::metadata(&file).ok();
            if before.is_some() {
                rescue.save(&path)?;
            }
            replace(&file, text.as_bytes(), before.map(|found| found.permissions()))?;
        }
        Ok(ActionOutcome::Wrote { path })
    })))
}

/// `written` as a plain path under `work_dir`, with links followed. A template may have put an
/// agent's words in it, so it must not lead out, or into git's own files.
pub(super) fn confine(work_dir: &Path, written: &str) -> Result<String, Error> {
    let refuse = |why: &str| {
        Error::refused(
            format!("cannot write `{written}`: {why}"),
            "name a file inside the workspace",
        )
    };
    let root = work_dir.canonicalize().map_err(Error::io("find", work_dir))?;
    let resolved = crate::execution::resolve(&root.join(written));
    let path: PathBuf =
        resolved.strip_prefix(&root).map_err(|_| refuse("it is outside the workspace"))?.into();
    if path.components().any(|part| !matches!(part, Component::Normal(name) if name != ".git")) {
        return Err(refuse("it has `..` or `.git` in it"));
    }
    match resolved.symlink_metadata() {
        Ok(found) if !found.is_file() => Err(refuse("it is a folder, a broken link or a device")),
        _ => Ok(path.to_string_lossy().into_owned()),
    }
}

fn replace(file: &Path, text: &[u8], permissions: Option<fs::Permissions>) -> Result<(), Error> {
    files::place(file, |partial| {
        let write = || {
            let mut new = File::create(partial)?;
            permissions.map_or(Ok(()), |permissions| new.set_permissions(permissions))?;
            new.write_all(text).and_then(|()| new.sync_data())
        };
        write().map_err(Error::io("write", file))
    })
}

/// Notes in `mark` where the text begins before adding any of it, so that doing this again after a
/// crash adds only what is missing.
fn append_once(file: &Path, text: &[u8], mark: &Path) -> Result<(), Error> {
    let mut target = File::options()
        .create(true)
        .read(true)
        .append(true)
        .open(file)
        .map_err(Error::io("open", file))?;
    let begun_at = fs::read_to_string(mark).ok().and_then(|offset| offset.parse().ok());
    let done = begun_at
        .map(|offset| already_there(&mut target, offset, text))
        .transpose()
        .map_err(Error::io("read", file))?;
    let done = match done.flatten() {
        Some(done) => done,
        None => {
            let end = target.metadata().map_err(Error::io("read", file))?.len();
            mark.parent().map_or(Ok(()), files::create_dir)?;
            fs::write(mark, end.to_string())
                .and_then(|()| File::open(mark)?.sync_data())
                .map_err(Error::io("write", mark))?;
            0
        }
    };
    target
        .write_all(&text[done..])
        .and_then(|()| target.sync_data())
        .map_err(Error::io("write", file))
}

/// How much of `text` stands at `offset`, if some does and nothing else is in its way.
fn already_there(target: &mut File, offset: u64, text: &[u8]) -> io::Result<Option<usize>> {
    let mut found = Vec::new();
    target.seek(SeekFrom::Start(offset))?;
    Read::take(target, text.len() as u64).read_to_end(&mut found)?;
    Ok((!found.is_empty() && text.starts_with(&found)).then_some(found.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_append_that_was_cut_off_anywhere_is_finished_and_never_doubled() {
        let folder = tempfile::tempdir().unwrap();
        let (file, mark) = (folder.path().join("file"), folder.path().join("mark"));
        for (left, expected) in [
            ("old ", "old new"),
            ("old ne", "old new"),
            ("old new", "old new"),
            ("old new!", "old new!"),
            ("old user", "old usernew"),
            ("", "new"),
        ] {
            fs::write(&file, left).unwrap();
            fs::write(&mark, "4").unwrap();
            for _ in 0..2 {
                append_once(&file, b"new", &mark).unwrap();
                assert_eq!(fs::read_to_string(&file).unwrap(), expected, "from {left:?}");
            }
        }
    }

    #[test]
    fn a_path_cannot_leave_the_workspace() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("work");
        fs::create_dir_all(root.join("sub")).unwrap();
        std::os::unix::fs::symlink("..", root.join("up")).unwrap();
        std::os::unix::fs::symlink("../nowhere", root.join("broken")).unwrap();
        for path in ["../x", "/tmp/x", "up/x", "new/../../x", ".git/config", "sub", "", "broken"] {
            assert!(confine(&root, path).is_err(), "{path}");
        }
        assert_eq!(confine(&root, "./sub/../new/x.md").unwrap(), "new/x.md");
    }
}
