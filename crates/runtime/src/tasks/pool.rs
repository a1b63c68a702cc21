//! The folders that hold lanes. A repository has a numbered set of pools in the state directory. A run
//! has one to itself until it is done, and the next run finds its build caches warm.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use lanework_lanes::Repo;

use crate::{Error, Home, RunDir, files};

#[derive(Clone)]
pub(crate) struct Pool(pub(crate) PathBuf);

impl Pool {
    /// The folder of all of a repository's pools.
    pub(super) fn shelf(home: &Home, repo: &Repo) -> PathBuf {
        let name = repo.top().file_name().unwrap_or_default().to_string_lossy();
        let name = files::file_name_for(lanework_types::text::head(&name, 40));
        let digest = blake3::hash(repo.common_dir().as_os_str().as_encoded_bytes());
        let root = crate::execution::resolve(&home.lanes_folder());
        root.join(format!("{name}-{}", &digest.to_hex()[..12]))
    }

    /// The pools on a shelf, which no other process claims or frees while the file is open.
    pub(super) fn all(shelf: &Path) -> Result<(Vec<Pool>, File), Error> {
        let path = shelf.join("lock");
        let lock = File::options().create(true).append(true).open(&path);
        let lock = lock.and_then(|file| file.lock().map(|()| file));
        let lock = lock.map_err(Error::io("lock", &path))?;
        let entries = fs::read_dir(shelf).map_err(Error::io("list", shelf))?;
        let number = |entry: fs::DirEntry| entry.file_name().to_str()?.parse::<u32>().ok();
        let mut numbers: Vec<u32> = entries.filter_map(|entry| number(entry.ok()?)).collect();
        numbers.sort_unstable();
        Ok((numbers.into_iter().map(|it| Pool(shelf.join(it.to_string()))).collect(), lock))
    }

    /// The pool that `run` has, or else a free one.
    pub(crate) fn claim(home: &Home, repo: &Repo, run: &str) -> Result<Pool, Error> {
        let shelf = Pool::shelf(home, repo);
        files::create_dir(&shelf)?;
        let (pools, _lock) = Pool::all(&shelf)?;
        if let Some(own) = pools.iter().find(|pool| pool.owner().as_deref() == Some(run)) {
            return Ok(own.clone());
        }
        let mut numbered = (0u32..).map(|number| Pool(shelf.join(number.to_string())));
        let free = pools.into_iter().chain(&mut numbered).find(|pool| pool.owner().is_none());
        let pool = free.unwrap_or(Pool(shelf));
        files::create_dir(&pool.0)?;
        files::write_atomically(&pool.owner_file(), run.as_bytes())?;
        Ok(pool)
    }

    /// The pool at `path`, if `run` still has it. A repository that has moved has another shelf, but
    /// its run's edits are on the old one.
    pub(crate) fn still_owned(home: &Home, path: &Path, run: &str) -> Option<Pool> {
        let pool = Pool(path.to_owned());
        let is_ours = path.starts_with(crate::execution::resolve(&home.lanes_folder()));
        (is_ours && pool.owner().as_deref() == Some(run)).then_some(pool)
    }

    /// The runs that are working in `repo` now.
    pub(super) fn live_owners(home: &Home, repo: &Repo) -> Vec<String> {
        let pools = Pool::all(&Pool::shelf(home, repo)).map(|(pools, _lock)| pools);
        let owners = pools.into_iter().flatten().filter_map(|pool| pool.owner());
        owners.filter(|run| RunDir::at(home.runs_folder().join(run)).is_live()).collect()
    }

    /// Lets other runs have it, if `run` has it.
    pub(crate) fn release(&self, run: &str) -> Result<(), Error> {
        if self.owner().as_deref() == Some(run) {
            files::remove(&self.owner_file())
        } else {
            Ok(())
        }
    }

    pub(super) fn owner(&self) -> Option<String> {
        fs::read_to_string(self.owner_file()).ok()
    }

    /// A task's folder, or with `None` the one for landings, in which no agent ever works.
    pub(crate) fn lane(&self, slot: Option<u32>) -> PathBuf {
        self.0.join(slot.map_or("landing".into(), |slot| format!("lane-{slot}")))
    }

    /// Shared by all of the repository's runs.
    pub(crate) fn mutex(&self, name: &str) -> PathBuf {
        self.0.with_file_name(format!("mutex-{}", files::file_name_for(name)))
    }

    fn owner_file(&self) -> PathBuf {
        self.0.join("owner")
    }
}
