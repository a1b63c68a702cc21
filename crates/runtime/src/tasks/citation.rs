//! Whether the place that a finding cites exists.

use lanework_engine::tasks::Finding;
use lanework_lanes::{Oid, Repo};

pub(crate) enum Cited {
    Nothing,
    Absent,
    File(Vec<u8>),
}

impl Cited {
    /// In the first of `commits` that has it, since a finding may be about a file that is deleted.
    pub(crate) fn look_up(repo: &Repo, commits: [&Oid; 2], path: Option<&str>) -> Cited {
        let Some(path) = path.map(str::trim).filter(|path| !path.is_empty()) else {
            return Cited::Nothing;
        };
        let path = path.trim_start_matches("./");
        let content = commits.into_iter().find_map(|at| repo.read(at, path).ok()?);
        content.map_or(Cited::Absent, Cited::File)
    }

    pub(crate) fn lacks(&self, finding: &Finding) -> bool {
        let line = finding.line.as_ref().and_then(|line| line.as_f64()).unwrap_or(0.0);
        match self {
            Cited::Nothing => false,
            Cited::Absent => true,
            Cited::File(content) => {
                line > content.split_inclusive(|&byte| byte == b'\n').count().max(1) as f64
            }
        }
    }

    pub(crate) fn text(&self) -> String {
        match self {
            Cited::File(content) => String::from_utf8_lossy(content).into_owned(),
            Cited::Nothing | Cited::Absent => String::new(),
        }
    }
}
