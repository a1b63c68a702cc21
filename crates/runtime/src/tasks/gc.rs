//! Frees a repository's lanes and refs, wherever they hold nothing that would be lost.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use lanework_engine::{Ending, State};
use lanework_lanes::Repo;
use serde::Serialize;

use super::{Pool, Refs};
use crate::lock::Lock;
use crate::{Error, Home, Reader, Surroundings, files};

#[derive(Debug, Default, Serialize)]
pub struct Sweep {
    pub freed: Vec<Garbage>,
    pub kept: Vec<Kept>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Garbage {
    Lane(PathBuf),
    Ref(String),
}

#[derive(Debug, Serialize)]
pub struct Kept {
    #[serde(flatten)]
    pub what: Garbage,
    pub reason: String,
}

/// How the run that something belongs to stands.
enum Owner {
    Live,
    Unreadable,
    /// It cannot be resumed while the lock is held.
    Resumable(Box<State>, Lock),
    Done(Box<State>),
    Gone,
}

/// Works on the repository around the current directory. Unless it `removes`, it only looks.
pub async fn collect_garbage(around: &Surroundings, removes: bool) -> Result<Sweep, Error> {
    let (home, repo) = (around.home()?, Repo::open(&around.cwd, &around.env)?);
    let mut sweep = Sweep::default();
    let shelf = Pool::shelf(&home, &repo);
    if shelf.is_dir() {
        let (pools, _lock) = Pool::all(&shelf)?;
        for pool in pools {
            sweep.pool(&home, &pool, removes).await?;
        }
    }
    // Branches first, since the other refs tell whether one is as we left it.
    let pins = [Refs::HELD_ROOT, Refs::ROOT].into_iter().map(|root| {
        let run = |name: &str| name[root.len()..].split('/').next().unwrap_or_default().to_owned();
        Ok(repo.pins(root)?.into_iter().map(|(name, _)| (run(&name), name)).collect::<Vec<_>>())
    });
    let pins = pins.collect::<Result<Vec<_>, Error>>()?.concat();
    for of_one_run in pins.chunk_by(|(one, _), (other, _)| one == other) {
        let owner = owner(&home, &of_one_run[0].0).await?;
        for (run, name) in of_one_run {
            let by_hand = format!("; `git update-ref -d {name}` discards it");
            let reason = match &owner {
                Owner::Done(state)
                    if name.starts_with(Refs::HELD_ROOT)
                        && Refs::of(state, state.root()).held_was_changed(&repo)? =>
                {
                    Some("it has commits of yours".to_owned())
                }
                Owner::Done(state) if !holds_unlanded_work(state, name) => None,
                Owner::Done(_) => Some(format!("its work never landed{by_hand}")),
                Owner::Gone => {
                    Some("its run is not known here, so it may hold unlanded work".into())
                }
                Owner::Resumable(..) => Some(format!("run {run} is not done{by_hand}")),
                _ => Some(format!("run {run} is not done")),
            };
            if reason.is_none() && removes {
                repo.unpin(name)?;
            }
            sweep.note(Garbage::Ref(name.clone()), reason);
        }
    }
    Ok(sweep)
}

impl Sweep {
    async fn pool(&mut self, home: &Home, pool: &Pool, removes: bool) -> Result<(), Error> {
        let run = pool.owner().unwrap_or_default();
        let owner = owner(home, &run).await?;
        let entries = fs::read_dir(&pool.0).map_err(Error::io("list", &pool.0))?;
        let mut lanes: Vec<PathBuf> =
            entries.filter_map(|entry| Some(entry.ok()?.path())).collect();
        lanes.retain(|path| path.is_dir());
        lanes.sort();
        let kept_before = self.kept.len();
        for lane in lanes {
            let reason = match &owner {
                Owner::Live => Some(format!("run {run} is live")),
                Owner::Unreadable => Some(format!("the journal of run {run} cannot be read")),
                Owner::Resumable(state, _lock) => {
                    // A builder that a crash cut off has no note of its edits yet.
                    let tasks = state.open_nodes().filter_map(|node| state.task(node));
                    let mut busy = tasks.filter(|(node, task)| {
                        task.unsaved || state.flights().any(|(it, _)| it.parent == Some(node.id))
                    });
                    busy.find(|(_, task)| task.slot.is_some() && pool.lane(task.slot) == lane)
                        .map(|(_, task)| format!("it holds edits to {} from run {run}", task.id))
                }
                Owner::Done(_) | Owner::Gone => None,
            };
            if reason.is_none() && removes {
                files::remove(&lane)?;
            }
            self.note(Garbage::Lane(lane), reason);
        }
        let is_in_use =
            matches!(owner, Owner::Live | Owner::Unreadable) || self.kept.len() > kept_before;
        if removes && !is_in_use { files::remove(&pool.0) } else { Ok(()) }
    }

    fn note(&mut self, what: Garbage, kept_because: Option<String>) {
        match kept_because {
            Some(reason) => self.kept.push(Kept { what, reason }),
            None => self.freed.push(what),
        }
    }
}

async fn owner(home: &Home, run: &str) -> Result<Owner, Error> {
    let Some((_, dir)) = home.runs()?.find(|(card, _)| card.id == run) else {
        return Ok(Owner::Gone);
    };
    let Some(lock) = Lock::take(&dir.lock_file(), Duration::ZERO).await? else {
        return Ok(Owner::Live);
    };
    Ok(match Reader::folded(&dir).and_then(Reader::into_answered) {
        Ok(state) if state.ending() == Some(&Ending::Done) => Owner::Done(Box::new(state)),
        Ok(state) => Owner::Resumable(Box::new(state), lock),
        Err(_) => Owner::Unreadable,
    })
}

fn holds_unlanded_work(state: &State, name: &str) -> bool {
    state.shifts().any(|(node, shift)| {
        let refs = Refs::of(state, node);
        let mut tasks = shift.begun.keys().filter_map(|id| state.task_for(shift, id));
        tasks.any(|(_, task)| task.has_unlanded_work() && refs.task(&task.id) == name)
    })
}
