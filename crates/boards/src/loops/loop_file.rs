//! LOOP.md: how any run works a repository.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::keys::{Grammar, Keys};
use super::markdown::{self, Line, Section};
use super::{pattern, values};
use crate::error::{Error, Fault, Result};
use crate::files;

const DEFAULT_CI_MAX_MINUTES: u32 = 30;
const DEFAULT_GITHUB_LABEL: &str = "lanework";
pub(super) const TIERS: &[&str] = &["routine", "guarded"];

pub(super) const GRAMMAR: Grammar = Grammar {
    known: &[
        "tier",
        "gate",
        "ci-required",
        "grafana-stack",
        "release-on-push",
        "deploy-on-push",
        "ci-status",
        "ci-max-minutes",
        "guarded-paths",
        "baseline-red",
        "gate-files",
        "setup",
        "copy-files",
        "review-command",
        "tracker",
        "tracker-label",
        "landing",
        "reviewer",
        "review",
        "landing-branch",
        "deploy-paths",
        "deploy-verify",
        "receiver",
    ],
    continues: false,
    elsewhere: &[(&["priorities", "exclude", "lanes", "budget"], "move it to a charter")],
};

/// Keys from later versions of the protocol.
const NOT_ACTED_ON: [&str; 7] = [
    "landing",
    "reviewer",
    "review",
    "landing-branch",
    "deploy-paths",
    "deploy-verify",
    "receiver",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopFile {
    /// `tier: guarded`.
    pub guarded: bool,
    pub gate: Option<String>,
    pub gate_files: Vec<String>,
    pub guarded_paths: Vec<String>,
    /// The task that mends a red base, and the reason.
    pub baseline_red: Option<(String, String)>,
    pub ci_status: Option<String>,
    pub ci_max_minutes: u32,
    /// The name and the command of each gate under `## Mutexes`.
    pub mutexes: Vec<(String, String)>,
    pub setup: Option<String>,
    /// `copy-files`: globs of ignored files that each lane needs.
    pub copy: Vec<String>,
    pub review_command: Option<String>,
    /// With `tracker: github`, the label of the issues that are the board: `tracker-label`.
    pub github_label: Option<String>,
    /// Everything but the title and the lines of known keys.
    pub prose: String,
    /// What the owner should hear of, though a run can go on. Each starts with the path and line.
    pub notes: Vec<String>,
}

/// What a repository without the file gets.
impl Default for LoopFile {
    fn default() -> LoopFile {
        LoopFile {
            guarded: false,
            gate: None,
            gate_files: Vec::new(),
            guarded_paths: Vec::new(),
            baseline_red: None,
            ci_status: None,
            ci_max_minutes: DEFAULT_CI_MAX_MINUTES,
            mutexes: Vec::new(),
            setup: None,
            copy: Vec::new(),
            review_command: None,
            github_label: None,
            prose: String::new(),
            notes: Vec::new(),
        }
    }
}

impl LoopFile {
    /// `None` if there is no such file. Only a bad value that a run needs is an error: the lint is
    /// stricter.
    pub fn read(path: &Path) -> Result<Option<LoopFile>> {
        match files::read_text(path) {
            Err(Error::Io { cause, .. })
                if cause.kind() == ErrorKind::NotFound && !path.is_symlink() =>
            {
                refuse_other_case(path).map(|()| None)
            }
            text => LoopFile::parse(path, &text?).map(Some).map_err(|fault| fault.in_file(path)),
        }
    }

    fn parse(path: &Path, text: &str) -> std::result::Result<LoopFile, Fault> {
        let lines = markdown::lines(text);
        let keys = Keys::new(&lines, &GRAMMAR);
        let command = |name| keys.given(name).map(|key| values::command(&key.value));
        let globs = |name| keys.parsed(name, values::globs).map(Option::unwrap_or_default);
        let is_guarded = |tier: &str| {
            let tier = tier.trim_matches('`').to_lowercase();
            values::one_of(&tier, TIERS).map(|()| tier == "guarded")
        };
        let mutex = |gate: std::result::Result<NamedGate, _>| gate.map(|g| (g.name, g.command));

        let title = lines.iter().find(|line| !line.text.trim().is_empty());
        let title = title.filter(|line| matches!(line.heading(), Some((1, _)))).map(|l| l.number);
        let is_prose = |line: &&Line| {
            Some(line.number) != title && keys.all.iter().all(|key| key.line != line.number)
        };
        let unused = NOT_ACTED_ON.iter().filter_map(|name| keys.given(name)).map(|key| {
            Fault::new(
                key.line,
                format!("this release does not act on `{}: {}`", key.name, key.value),
            )
        });
        let on_github = keys.parsed("tracker", values::is_github)?.unwrap_or(false);
        let label = keys.given("tracker-label");
        let idle_label = label.filter(|_| !on_github).map(|key| {
            Fault::new(key.line, "`tracker-label` does nothing without `tracker: github`")
        });
        let label = label.map_or(DEFAULT_GITHUB_LABEL, |key| key.value.trim_matches(['`', '"']));
        let notes = keys.slips.iter().cloned().chain(keys.placeholders());
        let notes = notes.chain(unused).chain(idle_label);
        Ok(LoopFile {
            guarded: keys.parsed("tier", is_guarded)?.unwrap_or(false),
            gate: command("gate"),
            gate_files: globs("gate-files")?,
            guarded_paths: globs("guarded-paths")?,
            baseline_red: keys.parsed("baseline-red", values::baseline_red)?,
            ci_status: keys.parsed("ci-status", values::ci_status)?,
            ci_max_minutes: keys
                .parsed("ci-max-minutes", values::positive)?
                .unwrap_or(DEFAULT_CI_MAX_MINUTES),
            mutexes: named_gates(&lines).map(mutex).collect::<std::result::Result<_, _>>()?,
            setup: command("setup"),
            copy: globs("copy-files")?,
            review_command: command("review-command"),
            github_label: on_github.then(|| label.to_owned()),
            prose: markdown::join(lines.iter().filter(is_prose)),
            notes: notes.map(|note| note.in_file(path).to_string()).collect(),
        })
    }
}

/// A `loop.md` is read where names ignore case, so its rules must not vanish where they do not.
fn refuse_other_case(path: &Path) -> Result<()> {
    let name = files::name(path);
    let is_meant = |other: &PathBuf| {
        files::name(other).eq_ignore_ascii_case(&name)
            && files::read_text(other)
                .is_ok_and(|text| pattern!(r"(?i)^\s*#\s*loop:").is_match(&text))
    };
    let beside = files::list(path.parent().unwrap_or(path)).unwrap_or_default();
    let Some(other) = beside.into_iter().find(is_meant) else { return Ok(()) };
    Err(Fault::new(1, format!("this is read only under the name {name}; rename it"))
        .in_file(&other))
}

pub(super) struct NamedGate {
    pub line: usize,
    pub name: String,
    pub command: String,
}

/// Each `- gate: name | command` under `## Mutexes`.
pub(super) fn named_gates<'a>(
    lines: &'a [Line<'a>],
) -> impl Iterator<Item = std::result::Result<NamedGate, Fault>> {
    let lines = Section::find(lines, "Mutexes").map_or(&[][..], |section| section.lines);
    lines.iter().filter_map(|line| {
        let item = line.item()?;
        let declared = &item[pattern!(r"(?i)^gate\s*:").find(item)?.end()..];
        let found = pattern!(r"^\s*([A-Za-z0-9][A-Za-z0-9._-]{0,127})\s*\|\s*(.*)$").captures(declared);
        let gate = found.map(|found| NamedGate {
            line: line.number,
            name: found[1].to_owned(),
            command: values::command(&found[2]),
        });
        let fix = "write this gate as `- gate: NAME | COMMAND`, with only letters, digits and ._- in the name";
        let gate = gate.filter(|gate| !gate.command.is_empty());
        // A capital may just start a sentence.
        let is_meant = gate.is_some() || item.starts_with("gate");
        is_meant.then(|| gate.ok_or_else(|| Fault::new(line.number, fix)))
    })
}
