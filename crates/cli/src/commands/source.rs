//! Workflows that are not yet files on this machine: git URLs and bundles.

use std::path::{Path, PathBuf};

use lanework_bundles::{Address, Git, Pinned, Remote};
use lanework_runtime::{Error, FromBundle, Request, RunState, Status, Surroundings};
use lanework_workflow::Requirements;

use super::run::{agrees, can_ask};
use crate::args::SteerArgs;
use crate::show::{self, stranger};

/// Folders of the state directory.
const BUNDLES: &str = "bundles";
const REMOTES: &str = "remotes";

/// Points a request that is about to run at a local file. `false` if the user would rather not.
pub fn to_run(
    around: &Surroundings,
    request: &mut Request,
    steer: &SteerArgs,
) -> Result<bool, Error> {
    let Some(remote) = remote(around, request)? else {
        return unpack(around, request).map(|()| true);
    };
    if let Some(begun) = unfinished(around, request, &remote)? {
        request.workflow = begun;
        return to_resume(around, &request.workflow).map(|()| true);
    }
    let asks = can_ask(around, steer);
    let pinned = pin(around, request, &remote, asks)?;
    if remote.is_confirmed(&pinned) {
        return Ok(true);
    }
    let (mut overrides, env) = (request.flags.overrides.clone(), around.environment(&around.cwd));
    // The agreement also covers later runs, in which no flag replaces the workflow's own gate.
    overrides.tasks.gate = None;
    let loaded = lanework_workflow::load(&request.workflow, &overrides, &env, Requirements::Warn)
        .map_err(Error::Invalid)?;
    show::out(&stranger::introduction(&remote.address, &pinned, &loaded));
    if !steer.yes && !asks {
        return Err(Error::refused(
            format!("commit {:.12} of {} has not been confirmed", pinned.commit, remote.address),
            "read what it would run, then pass --yes or give the command at a terminal",
        ));
    }
    if !steer.yes && !agrees("Run it, with your permissions?") {
        show::out("Nothing was started.\n");
        return Ok(false);
    }
    remote.confirm(&pinned).map(|()| true).map_err(refusal)
}

/// The same for one that is only read.
pub fn to_inspect(around: &Surroundings, request: &mut Request) -> Result<(), Error> {
    let Some(remote) = remote(around, request)? else { return unpack(around, request) };
    let pinned = pin(around, request, &remote, false)?;
    if !remote.is_confirmed(&pinned) {
        request.placement.unvetted = true;
        show::note(
            "this commit has not been confirmed, so its agents are not started to check them",
        );
    }
    Ok(())
}

/// For a run that goes on with the files that it has, so that nothing else would look at them.
pub fn to_resume(around: &Surroundings, workflow: &Path) -> Result<(), Error> {
    let home = around.home()?;
    if lanework_bundles::is_edited_copy(workflow, &home.root().join(REMOTES)) {
        let folder = show::path(workflow.parent().unwrap_or(workflow));
        show::note(&format!(
            "{folder} is no longer what its commit holds, and is run as it is now"
        ));
    }
    if !lanework_bundles::is_changed_extraction(workflow, &home.root().join(BUNDLES)) {
        return Ok(());
    }
    Err(Error::refused(
        "the files that were unpacked from this run's bundle have been changed",
        "`lanework check BUNDLE` unpacks them again",
    ))
}

pub fn refusal(error: lanework_bundles::Error) -> Error {
    Error::refused(error.problem, error.fix)
}

/// A file that exists is never taken for a URL.
pub fn url(named: &Path) -> Option<&str> {
    named.to_str().filter(|text| Address::is_one(text) && !named.exists())
}

pub fn remote(around: &Surroundings, request: &Request) -> Result<Option<Remote>, Error> {
    let Some(url) = url(&request.workflow) else { return Ok(None) };
    let address = Address::parse(url).map_err(refusal)?;
    if lanework_bundles::is_bundle(&request.workflow) && !url.contains('#') {
        let problem = format!("{address} is a bundle, and only git repositories are fetched");
        return Err(Error::refused(problem, "download it, and name the file"));
    }
    Ok(Some(Remote::new(address, &cache(around, REMOTES)?)))
}

fn pin(
    around: &Surroundings,
    request: &mut Request,
    remote: &Remote,
    may_prompt: bool,
) -> Result<Pinned, Error> {
    let pinned = remote.pin(Git { env: &around.env, may_prompt }).map_err(refusal)?;
    show::note(&match &pinned.offline {
        Some(why) => format!("using the cached commit {:.12}, as if offline: {why}", pinned.commit),
        None => format!("{} is at commit {:.12}", remote.address, pinned.commit),
    });
    request.workflow = remote.file(&pinned);
    Ok(pinned)
}

/// The workflow of the run that this request would resume if its branch had not moved.
fn unfinished(
    around: &Surroundings,
    request: &Request,
    remote: &Remote,
) -> Result<Option<PathBuf>, Error> {
    if request.placement.start_new {
        return Ok(None);
    }
    let (flags, is_named) = (&request.flags, request.placement.execution.is_some());
    for (card, dir) in lanework_runtime::earlier_runs(around, request)? {
        let is_same =
            card.rehearsed == flags.is_rehearsal() && card.inputs == flags.overrides.inputs;
        let Some(commit) = remote.commit_of(&card.workflow).filter(|_| is_named || is_same) else {
            continue;
        };
        let is_done = Status::read(&dir).is_ok_and(|status| status.state == RunState::Done);
        if (is_done && !is_named) || !card.workflow.is_file() {
            break;
        }
        show::note(&format!(
            "run {} keeps commit {commit:.12} of {}; --start-new takes the latest",
            card.id, remote.address
        ));
        return Ok(Some(card.workflow));
    }
    Ok(None)
}

fn unpack(around: &Surroundings, request: &mut Request) -> Result<(), Error> {
    let path = around.cwd.join(&request.workflow);
    if !lanework_bundles::is_bundle(&path) || path.is_dir() {
        return Ok(());
    }
    let extracted = lanework_bundles::extract(&path, &cache(around, BUNDLES)?).map_err(refusal)?;
    if extracted.repaired {
        show::note("the bundle's unpacked files had been changed, and were unpacked again");
    }
    let path = path.canonicalize().unwrap_or(path).to_string_lossy().into_owned();
    request.flags.bundle = Some(FromBundle { path, hash: extracted.bundle_hash });
    request.workflow = extracted.workflow;
    Ok(())
}

fn cache(around: &Surroundings, name: &str) -> Result<PathBuf, Error> {
    let home = around.home()?;
    home.create().map(|()| home.root().join(name))
}
