//! A worker's side of a cluster: carries out orders in lanes of its own, with the code that a single
//! machine uses.
//!
//! ```text
//! workers/N/id               what tells it from other workers on a host of the same name
//! workers/N/mirrors/HASH/    one exchange's objects, and the lanes that borrow them
//! workers/N/runs/RUN/        harnesses' files and conversations, for a week after the run's last order
//! workers/N/unfinished/      a note of each call under way, for whoever starts after a crash
//! ```

mod amends;
mod courier;
mod lease;
mod line;
mod mirror;
mod places;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lanework_process::Supervisor;
use lanework_workflow::SandboxSettings;
use tokio_util::sync::CancellationToken;

use self::lease::Lease;
pub use self::line::Line;
use self::mirror::Mirror;
use super::Yard;
use super::parcels::Order;
use crate::actions::{Link, Tools};
use crate::confine::{Confinement, Means};
use crate::execution::resolve;
use crate::fleet::{self, Docket};
use crate::lock::Lock;
use crate::tasks::Refs;
use crate::{Error, Launch, RunDir, Sandbox, Surroundings, file_name_for, files};

const RUN_FILES_LIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub struct Workshop {
    name: String,
    root: PathBuf,
    around: Surroundings,
    lanes: u32,
    means: Means,
    settings: SandboxSettings,
    supervisor: Supervisor,
    mirrors: tokio::sync::Mutex<HashMap<String, Arc<Mirror>>>,
    _lock: Lock,
}

/// An order's account is on the exchange.
pub struct Receipt {
    pub lease: String,
    /// It was stopped before it had a result.
    pub was_cut_off: bool,
}

impl Workshop {
    /// Takes the first folder that no other worker on this machine has, so a restart finds its own.
    pub async fn open(
        around: &Surroundings,
        name: Option<String>,
        lanes: u32,
        sandbox: Option<Sandbox>,
    ) -> Result<Workshop, Error> {
        let (home, around) = (around.home()?, fleet::without_its_keys(around));
        home.create()?;
        let mut number = 0;
        let (root, _lock) = loop {
            let root = resolve(home.root()).join(format!("workers/{number}"));
            files::create_dir(&root)?;
            match Lock::take(&root.join("lock"), Duration::from_millis(200)).await? {
                Some(lock) => break (root, lock),
                None => number += 1,
            }
        };
        let id = fs::read_to_string(root.join("id"))
            .ok()
            .filter(|id| !id.is_empty())
            .unwrap_or_else(|| random(4));
        files::write_atomically(&root.join("id"), id.as_bytes())?;
        let supervisor = Supervisor::new(&format!(
            "worker-{id}-{}",
            &blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex()[..8]
        ));
        supervisor.sweep().await?;
        let settings = lanework_workflow::sandbox_settings(&around.environment(&around.cwd));
        Ok(Workshop {
            name: name.unwrap_or_else(|| format!("{}-{id}", host_name(&around))),
            settings: settings.map_err(Error::Invalid)?,
            means: Means::find(sandbox, &around, &root, &supervisor).await?,
            mirrors: Default::default(),
            root,
            around,
            lanes,
            supervisor,
            _lock,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn lanes(&self) -> u32 {
        self.lanes
    }

    /// Why agents are not confined, unless that was asked for.
    pub fn lack_of_sandbox(&self) -> Option<&str> {
        match &self.means {
            Means::Missing(why) => Some(why),
            _ => None,
        }
    }

    /// Carries an order out until it ends or `stop` is cancelled, and leaves its account on the exchange.
    /// Gives `None` if it has been withdrawn. An error is this machine's own.
    pub async fn carry_out(
        &self,
        docket: &Docket,
        line: &Line,
        stop: &CancellationToken,
    ) -> Result<Option<Receipt>, Error> {
        self.forget_old_runs();
        Lease::carry_out(self, docket, line, stop).await
    }

    pub async fn close(&self) {
        self.supervisor.shutdown().await;
    }

    async fn mirror(&self, docket: &Docket) -> Result<Arc<Mirror>, Error> {
        let key = blake3::hash(format!("{} {}", docket.object_format, docket.exchange).as_bytes());
        let (key, mut open) = (key.to_hex()[..12].to_owned(), self.mirrors.lock().await);
        if let Some(mirror) = open.get(&key) {
            return Ok(mirror.clone());
        }
        let mirror = Mirror::open(self, self.root.join("mirrors").join(&key), docket).await?;
        Ok(open.entry(key).or_insert(Arc::new(mirror)).clone())
    }

    fn run_dir(&self, run: &str) -> RunDir {
        RunDir::at(self.root.join("runs").join(file_name_for(run)))
    }

    /// What the jobs of a single machine work with, for `order` in the lane `slot`.
    fn yard(&self, mirror: &Mirror, order: &Order, slot: u32, link: Link) -> Result<Yard, Error> {
        let (dir, top) = (self.run_dir(&order.run), mirror.project.repo.top().to_owned());
        files::create_dir(&dir.logs())?;
        files::write_atomically(&dir.root().join("last-order"), b"")?;
        let (run, data) = (order.run.clone(), self.around.cwd.clone());
        let launch = Launch { run, cwd: top.clone(), data, here: true, ..Launch::default() };
        let (means, required) = (self.means.clone(), &order.required_env);
        let confinement =
            Confinement::with(means, &self.around, &dir, &launch, &self.settings, required, true)?;
        let supervisor = self.supervisor.clone();
        let tools =
            Tools::new(&self.around, &dir, &launch, supervisor, Default::default(), confinement)?;
        *crate::actions::lock(&tools.project) = Some(mirror.project.clone());
        let terms = lanework_engine::tasks::Terms {
            repository: top,
            pool: mirror.pool.0.clone(),
            ..order.terms.clone()
        };
        Ok(Yard {
            tools: Arc::new(tools),
            terms: Arc::new(terms),
            refs: Refs::of_run(&order.run),
            lane: mirror.pool.lane(Some(slot)),
            task: Some(order.task.clone()),
            log_stem: dir
                .logs()
                .join(std::path::Path::new(&order.log_name).file_name().unwrap_or_default()),
            timeout: Duration::from_millis(order.timeout_ms),
            is_bare: false,
            link,
        })
    }

    fn forget_old_runs(&self) {
        for run in fs::read_dir(self.root.join("runs")).into_iter().flatten().flatten() {
            let age =
                run.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
            if age.is_some_and(|age| age > RUN_FILES_LIFE) {
                // It costs only space.
                let _ = files::remove(&run.path());
            }
        }
    }
}

fn host_name(around: &Surroundings) -> String {
    let given = || Some(around.var("HOSTNAME")?.to_string_lossy().into_owned());
    let name =
        fs::read_to_string("/proc/sys/kernel/hostname").ok().or_else(given).unwrap_or_default();
    let name: String =
        name.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '-').take(24).collect();
    if name.is_empty() { "worker".into() } else { name }
}

fn random(length: usize) -> String {
    (0..length).map(|_| fastrand::digit(36)).collect()
}
