//! A charter: the owner's intent for one run.

use std::path::{Path, PathBuf};

use super::keys::{Grammar, Keys};
use super::markdown::{self, Line, Section};
use super::selectors::{self, Selector};
use super::{codex, pattern, values};
use crate::error::{Error, Fault, Result};
use crate::files;

pub(super) const FIRST_WAVE: &str = "First wave";

pub(super) const GRAMMAR: Grammar = Grammar {
    known: &[
        "harness",
        "root",
        "aim",
        "overnight",
        "priorities",
        "exclude",
        "lanes",
        "gate",
        "gate-route",
        "standing",
        "budget",
        "host",
        "guarded-paths",
        "authority",
        "live",
    ],
    continues: true,
    elsewhere: &[(
        &["tier", "setup", "copy-files", "gate-files", "review-command", "baseline-red", "tracker"],
        "move it to LOOP.md",
    )],
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Charter {
    /// From the title, or else from the file's name.
    pub number: Option<u32>,
    /// Of the file's bytes.
    pub sha256: String,
    pub aim: String,
    pub overnight: String,
    pub authority: String,
    /// What is under `## Decisions already made`.
    pub decisions: String,
    pub lanes: Option<u32>,
    pub gate: Option<String>,
    /// `budget`, in Unix milliseconds.
    pub deadline_ms: Option<i64>,
    pub guarded_paths: Vec<String>,
    /// The text of the standing file, unless there is none or it is void.
    pub standing: Option<String>,
    /// What the owner should hear of, though a run can go on. Each starts with the path and line.
    pub notes: Vec<String>,
    pub(crate) path: PathBuf,
    /// Most urgent first. A task is in the first tier in which any selector picks it.
    pub priorities: Vec<Vec<Selector>>,
    pub exclusions: Vec<Selector>,
    /// Each `#12` in `exclude`, even among prose, where it would not be a task's id.
    pub excluded_issues: Vec<String>,
    pub first_wave: Vec<WaveRow>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaveRow {
    pub id: String,
    pub senior: bool,
    pub scope: Option<String>,
}

impl Charter {
    /// Only a bad value that a run needs is an error: the lint is stricter.
    pub fn read(path: &Path) -> Result<Charter> {
        let bytes = files::read(path).map_err(Error::io("read", path))?;
        Charter::from_bytes(path, &bytes)
    }

    /// As [`Charter::read`] would give it if the file at `path` held `text`.
    pub fn from_text(path: &Path, text: &str) -> Result<Charter> {
        Charter::from_bytes(path, text.as_bytes())
    }

    fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Charter> {
        let charter = Charter::parse(path, &files::decode(path, bytes)?);
        Ok(Charter {
            sha256: values::sha256(bytes),
            ..charter.map_err(|fault| fault.in_file(path))?
        })
    }

    fn parse(path: &Path, text: &str) -> std::result::Result<Charter, Fault> {
        let lines = markdown::lines(text);
        let keys = Keys::new(&lines, &GRAMMAR);
        let title = pattern!(r"^\s*#\s+Charter\b.*").find(text);
        if title.is_none() && keys.all.is_empty() {
            return Err(Fault::new(
                1,
                "this is not a charter, which starts with `# Charter: NAME loop1`",
            ));
        }
        let prose = |name| keys.given(name).map(|key| key.value.clone()).unwrap_or_default();
        let mut notes: Vec<Fault> = keys.slips.iter().cloned().chain(keys.placeholders()).collect();

        let standing = keys.parsed("standing", values::standing).unwrap_or_else(|void| {
            notes.push(Fault::new(
                void.line,
                format!("the standing grants are void: {}", void.text),
            ));
            None
        });
        let (priorities, unknown) = selectors::priorities(&prose("priorities"));
        if let Some(key) = keys.get("priorities").filter(|_| !unknown.is_empty()) {
            let fix = "use task ids, label:, milestone:, status:, priority: or type:";
            let text = format!("`{}` in `priorities` selects no task; {fix}", unknown.join(" "));
            notes.push(Fault::new(key.line, text));
        }
        if let Some(key) = keys.get("exclude").filter(|key| selectors::has_range(&key.value)) {
            notes.push(Fault::new(
                key.line,
                "a range does not exclude what is between its ends; list each id",
            ));
        }
        notes.sort_by_key(|note| note.line);
        let decisions = Section::find(&lines, "Decisions already made");
        let number = title.and_then(|title| codex::number_in(title.as_str()));
        Ok(Charter {
            number: number.or_else(|| codex::number_in(&files::name(path))),
            sha256: String::new(),
            aim: prose("aim"),
            overnight: prose("overnight"),
            authority: prose("authority"),
            decisions: decisions.map(|section| section.text()).unwrap_or_default(),
            lanes: keys.parsed("lanes", values::positive)?,
            gate: keys.given("gate").map(|key| values::command(&key.value)),
            deadline_ms: keys.parsed("budget", values::deadline)?,
            guarded_paths: keys.parsed("guarded-paths", values::globs)?.unwrap_or_default(),
            standing,
            notes: notes.into_iter().map(|note| note.in_file(path).to_string()).collect(),
            path: path.to_owned(),
            priorities,
            exclusions: selectors::exclusions(&prose("exclude")),
            excluded_issues: selectors::issues(&prose("exclude")),
            first_wave: first_wave(&lines),
        })
    }
}

fn first_wave(lines: &[Line]) -> Vec<WaveRow> {
    const COLUMNS: [&str; 4] = ["task", "scope", "route", "note"];
    let table = Section::find(lines, FIRST_WAVE).and_then(|section| section.table());
    let (header, rows) = table.unwrap_or_default();
    let named =
        COLUMNS.map(|name| header.iter().position(|cell| cell.to_lowercase().contains(name)));
    let places = if named[0].is_some() { named } else { [0, 1, 2, 3].map(Some) };
    let read = |row: &Vec<String>| {
        let [task, scope, route, note] = places.map(|at| row.get(at?).map(String::as_str));
        let said = [scope, note]
            .into_iter()
            .flatten()
            .filter(|cell| cell.contains(|c| !"-–—".contains(c)));
        let scope = said.collect::<Vec<_>>().join("\n");
        Some(WaveRow {
            id: selectors::leading_id(task?)?.to_owned(),
            senior: route.is_some_and(|route| pattern!(r"(?i)^\W*senior\b").is_match(route)),
            scope: Some(scope).filter(|scope| !scope.is_empty()),
        })
    };
    rows.iter().filter_map(read).collect()
}
