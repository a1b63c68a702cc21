//! GitHub, through the user's `gh`.

use std::io;
use std::path::Path;

use lanework_boards::lint::Finding;
use lanework_github::{Gh, Output, Repository};
use lanework_lanes::{Direct, Invocation, Programs, Repo};

use super::Project;
use crate::{Error, Surroundings};

pub(crate) struct GhVia<'a> {
    programs: &'a dyn Programs,
    around: Surroundings,
}

impl Gh for GhVia<'_> {
    fn run(&self, args: &[String], env: &[(&str, &str)], stdin: &[u8]) -> io::Result<Output> {
        let mut whole = self.around.env.clone();
        whole.extend(env.iter().map(|&(name, value)| (name.into(), value.into())));
        let lanework_lanes::Output { success, stdout, stderr } = self.programs.run(Invocation {
            program: "gh".into(),
            args: args.iter().map(Into::into).collect(),
            cwd: self.around.cwd.clone(),
            env: whole,
            stdin: stdin.to_vec(),
        })?;
        Ok(Output { success, stdout, stderr })
    }
}

impl Project {
    /// The repository on GitHub, which is asked for once, and the way to it.
    pub(crate) fn github<'a>(
        &self,
        programs: &'a dyn Programs,
    ) -> Result<(&Repository, GhVia<'a>), Error> {
        let around = Surroundings { cwd: self.repo.top().to_owned(), env: self.env.clone() };
        let gh = GhVia { programs, around };
        match self.github.get() {
            Some(known) => Ok((known, gh)),
            None => {
                let found = Repository::find(&gh)?;
                Ok((self.github.get_or_init(|| found), gh))
            }
        }
    }
}

/// The rules for a LOOP.md that ask GitHub about the repository at `around`.
pub fn lint_online(around: &Surroundings, file: &Path) -> Vec<Finding> {
    let repo = Repo::open(&around.cwd, &around.env).ok();
    let gh = GhVia { programs: &Direct, around: around.clone() };
    lanework_github::lint_loopmd(&gh, file, repo.as_ref().and_then(Repo::origin))
}
