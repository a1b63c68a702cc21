//! Whether this machine can make a sandbox.

use std::path::Path;

use lanework_process::{Access, Command, Sandbox, Supervisor, find_program};

use super::guards::{self, Needs};
use super::places::Places;
use crate::{Error, Surroundings, home};

/// What a session has to confine its programs with.
#[derive(Clone)]
pub(crate) enum Means {
    /// With no rules yet.
    Sandbox(Sandbox),
    /// One was wanted, and this is why there is none.
    Missing(String),
    Off,
}

struct Lack {
    why: String,
    fix: &'static str,
}

impl Means {
    /// An error if a sandbox is required and cannot be had.
    pub(crate) async fn find(
        asked: Option<crate::Sandbox>,
        around: &Surroundings,
        cwd: &Path,
        supervisor: &Supervisor,
    ) -> Result<Means, Error> {
        if asked == Some(crate::Sandbox::Off) {
            return Ok(Means::Off);
        }
        match probe(around, cwd, supervisor).await {
            Ok(sandbox) => Ok(Means::Sandbox(sandbox)),
            Err(Lack { why, fix }) if asked == Some(crate::Sandbox::Require) => {
                Err(Error::refused(format!("--sandbox require cannot be met: {why}"), fix))
            }
            Err(lack) => Ok(Means::Missing(lack.why)),
        }
    }
}

/// Runs a command in a sandbox as a step would, and says what makes it.
pub async fn probe_sandbox(around: &Surroundings) -> Result<String, Error> {
    let supervisor = Supervisor::new(&home::new_run_id());
    let probed = probe(around, &around.cwd, &supervisor).await;
    supervisor.shutdown().await;
    probed
        .map(|_| "bubblewrap confines agents, checks and gates".into())
        .map_err(|Lack { why, fix }| Error::refused(why, fix))
}

async fn probe(
    around: &Surroundings,
    cwd: &Path,
    supervisor: &Supervisor,
) -> Result<Sandbox, Lack> {
    let lack = |why: &str, fix| Lack { why: why.to_owned(), fix };
    if !cfg!(target_os = "linux") {
        return Err(lack("it needs Linux", "run lanework in a Linux virtual machine"));
    }
    let bubblewrap = find_program("bwrap".as_ref(), around.var("PATH"))
        .ok_or_else(|| lack("bubblewrap is not installed", "install the package `bubblewrap`"))?;
    // Without its capabilities, root cannot work in another user's folder.
    let is_writable = rustix::fs::access(cwd, rustix::fs::Access::WRITE_OK).is_ok();
    let trial = Command::shell(if is_writable { "[ -w . ]" } else { ":" }, cwd, around.env.clone());
    let mut sandbox = Sandbox::new(around.cwd.join(bubblewrap));
    // What cannot be mounted over should show now, and not at the first step.
    let hidden = guards::in_force(&Places::new(around), &[], &Needs::default()).hidden;
    hidden.into_iter().for_each(|path| sandbox.rule(path, Access::Hidden));
    match sandbox.prove(supervisor, trial).await {
        Ok(true) => Ok(sandbox.without_rules()),
        Ok(false) | Err(lanework_process::Error::Spawn { .. }) => Err(lack(
            &format!(
                "{} is another user's, and root has no privileges in a sandbox",
                cwd.display()
            ),
            "run lanework as the user who owns it",
        )),
        Err(error) => Err(lack(
            &error.to_string(),
            "allow unprivileged user namespaces, on the host or in the container's security profile",
        )),
    }
}
