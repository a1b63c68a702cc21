//! What a spec's file name says.

use std::path::Path;

use super::pattern;
use crate::error::Fault;
use crate::files;

pub struct Name {
    pub branch: String,
    /// It ends in `-prd.md`.
    pub is_old: bool,
    /// It ends in `-prd.md` or `-session-spec.md`.
    pub has_suffix: bool,
}

impl Name {
    pub fn of(path: &Path) -> Name {
        let name = files::name(path);
        let ending = pattern!(r"(?i)(?:(-prd)|(-session-spec))?\.(?:md|markdown|txt)$");
        let found = ending.captures(&name);
        let part = |group| found.as_ref().and_then(|found| found.get(group));
        Name {
            branch: name[..part(0).map_or(name.len(), |ending| ending.start())].to_owned(),
            is_old: part(1).is_some(),
            has_suffix: part(1).or(part(2)).is_some(),
        }
    }

    /// By the rules of `git check-ref-format --branch`.
    pub fn check(&self) -> Result<(), Fault> {
        let forbidden =
            pattern!(r"^(?:HEAD|@|)$|^[-.]|\.(?:lock)?$|\.\.|@\{|[\x00-\x20\x7f~^:?*\[\\]");
        if !forbidden.is_match(&self.branch) {
            return Ok(());
        }
        let words = self.branch.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty());
        let words = words.collect::<Vec<_>>().join("-").to_lowercase();
        let slug = if words.is_empty() { "NAME" } else { words.trim_start_matches("feat-") };
        let suffix = if self.is_old { "prd" } else { "session-spec" };
        let text = format!(
            "a spec's file name gives its branch, and git allows no branch `{}`; \
             rename the file, say to `feat-{slug}-{suffix}.md`",
            self.branch
        );
        Err(Fault::new(1, text))
    }

    pub fn slug(&self) -> &str {
        self.branch.strip_prefix("feat-").filter(|slug| !slug.is_empty()).unwrap_or(&self.branch)
    }

    pub fn state_file(&self) -> String {
        format!("{}-team-state.json", self.branch)
    }

    pub fn progress_file(&self) -> String {
        format!("{}-progress.txt", self.branch)
    }
}
