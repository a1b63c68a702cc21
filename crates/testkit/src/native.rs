//! Native workflows, and the repository that they work in.

use crate::{Invocation, World};

impl World {
    /// Writes the project's `workflow.yaml`.
    pub fn workflow(&self, yaml: &str) {
        self.project.write("workflow.yaml", yaml);
    }

    /// Runs the project's workflow on the [stub](Self::stub).
    pub fn start(&self, flags: &str) -> Invocation {
        self.lanework("run workflow.yaml --agent exec:stub").words(flags)
    }

    /// Commits all of the project, which it makes a repository if it is not one.
    pub fn commit_all(&self) {
        self.shell("git init -qb main && git add -A && git commit -qm files").exits(0);
    }

    /// What git prints in the project.
    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        self.program("git").words(arguments).exits(0).stdout
    }
}
