//! A spec, joined with what an earlier run left beside it.

use std::cmp::Reverse;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::Document;
use super::earlier::{self, Entry};
use super::edges::{self, Source};
use super::identity::{Identity, identify};
use super::name::Name;
use super::{Kind, key, one_line};
use crate::error::{Error, Fault, Result};
use crate::files;

/// Journals store this and templates read it, so it only ever gains fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spec {
    /// Relative to the repository, if it is inside.
    pub path: String,
    /// The first H1 as plain text, or else the slug.
    pub title: String,
    /// `## Goal`, or a PRD's overview and goals.
    pub goal: String,
    /// The whole file.
    pub text: String,
    /// The Success Metrics section, if there is one.
    pub metrics: String,
    pub branch: String,
    pub slug: String,
    /// Each as `owner/repo#N`.
    pub issues: Vec<String>,
    /// The spec's in order, then those that only the state file has. Never the gate.
    pub tasks: Vec<SpecTask>,
    /// An `> after:` line or the state file says what waits for what.
    pub has_graph: bool,
    /// How many gates earlier runs failed.
    pub gate_iterations: u32,
    /// The state file says so, and no task is left.
    pub is_complete: bool,
    /// For the user: what looks amiss, and what a takeover repaired.
    pub notes: Vec<String>,
    pub state_path: String,
    pub progress_path: String,
    /// The state file as it was found.
    pub earlier_state: Option<Value>,
    pub earlier_progress: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SpecTask {
    pub id: String,
    pub title: String,
    /// The description with its criteria.
    pub brief: String,
    /// `FEAT` or `DOC`.
    pub kind: String,
    pub after: Vec<String>,
    pub skills: Vec<String>,
    pub role_hint: Option<String>,
    pub done: bool,
    /// What earlier reviews found.
    pub findings: Vec<String>,
    /// Its commit is on the branch, but no review has passed it.
    pub unreviewed: bool,
}

impl Spec {
    /// The spec at the absolute `path`, for the repository at `top`.
    pub fn read(top: &Path, path: &Path) -> Result<Spec> {
        let text = files::read_text(path)?;
        let in_spec = |fault: Fault| fault.in_file(path);
        let document = Document::parse(&text).map_err(in_spec)?;
        let name = Name::of(path);
        name.check().map_err(in_spec)?;

        let state_path = path.with_file_name(name.state_file());
        let in_state = |fault: Fault| fault.in_file(&state_path);
        let state_text = read_if_present(&state_path)?;
        let earlier_state =
            state_text.as_deref().map(earlier::parse).transpose().map_err(in_state)?;
        let state = earlier_state.as_ref().unwrap_or(&Value::Null);
        let gate_iterations = earlier::count(&state["gate_iterations"]).unwrap_or(0);
        let (entries, repairs) = Entry::repaired(state);
        let mut notes = [document.notes, repairs].concat();

        let identities = identify(&document.steps, &entries, name.slug(), gate_iterations > 0);
        let steps = document.steps.iter().zip(identities);
        let mut sources: Vec<_> = steps
            .map(|(step, Identity { id, entry })| Source { id, step: Some(step), entry })
            .collect();
        for entry in entries.iter().filter(|entry| entry.kind() != Kind::Gate) {
            if sources.iter().all(|source| source.id != entry.id()) {
                sources.push(Source { id: entry.id().to_owned(), step: None, entry: Some(entry) });
            }
        }
        if earlier_state.is_some() {
            notes.extend(sources.iter().filter_map(difference));
        }

        let edges = edges::link(&sources, &mut notes).map_err(in_spec)?;
        if let Some(cycle) = edges::cycle(&edges) {
            return Err(edges::cycle_in_spec(&sources, &cycle).map(in_spec).unwrap_or_else(|| {
                let line = earlier::line_of(&state_text.unwrap_or_default(), &sources[cycle[0]].id);
                let ids = cycle.iter().map(|&at| sources[at].id.clone());
                in_state(Fault::new(line, edges::describe(ids, "a `blocked_by`")))
            }));
        }
        let ids = |edges: Vec<usize>| edges.iter().map(|&at| sources[at].id.clone()).collect();
        let tasks = sources.iter().zip(edges).map(|(s, edges)| task(s, ids(edges), name.is_old));
        let tasks: Vec<_> = tasks.collect();

        let stored_issues = earlier::source_issues(state);
        let shown = relative(top, path);
        let beside = |name: String| shown.with_file_name(name).display().to_string();
        let progress = read_if_present(&path.with_file_name(name.progress_file()))?;
        Ok(Spec {
            path: shown.display().to_string(),
            title: document.title.unwrap_or_else(|| name.slug().to_owned()),
            goal: document.goal,
            text,
            metrics: document.metrics,
            branch: name.branch.clone(),
            slug: name.slug().to_owned(),
            issues: if stored_issues.is_empty() { document.issues } else { stored_issues },
            has_graph: document.steps.iter().any(|step| step.after.is_some())
                || sources.iter().any(|source| source.entry.and_then(Entry::blocked_by).is_some()),
            gate_iterations,
            is_complete: earlier::says_complete(state) && tasks.iter().all(|task| task.done),
            tasks,
            notes,
            state_path: beside(name.state_file()),
            progress_path: beside(name.progress_file()),
            earlier_state,
            earlier_progress: progress.unwrap_or_default(),
        })
    }
}

/// The spec says what a task is, and the state file how far it has come.
fn task(source: &Source, after: Vec<String>, is_old: bool) -> SpecTask {
    let blank = Entry::default();
    let entry = source.entry.unwrap_or(&blank);
    let (kind, title, brief) = match (source.step, entry.text("title")) {
        (Some(step), _) => (step.kind, step.title.as_str(), step.brief.as_str()),
        (None, "") => (entry.kind(), entry.id(), entry.brief()),
        (None, title) => (entry.kind(), title, entry.brief()),
    };
    let mut skills = entry.list("skills");
    skills.retain(|skill| key(skill) != "none");
    let role_hint = match entry.text("role_hint") {
        "" => is_old.then(|| kind.role_hint(title)),
        hint => Some(hint),
    };
    SpecTask {
        id: source.id.clone(),
        title: one_line(title),
        brief: brief.to_owned(),
        kind: kind.name().to_owned(),
        after,
        skills: source.step.and_then(|step| step.skills.clone()).unwrap_or(skills),
        role_hint: role_hint.map(str::to_owned),
        done: entry.is_done(),
        findings: entry.list("review_notes"),
        unreviewed: entry.is_unreviewed(),
    }
}

/// How the spec and the state file disagree about a task.
fn difference(Source { id, step, entry }: &Source) -> Option<String> {
    let stored = entry.map(|entry| one_line(entry.text("title"))).unwrap_or_default();
    match (step, entry) {
        (Some(step), None) => Some(format!("{id} ({}) is new since the state file", step.title)),
        (Some(step), Some(_)) if !stored.is_empty() && key(&stored) != key(&step.title) => {
            Some(format!("{id} ({}) is taken to be the state file's \"{stored}\"", step.title))
        }
        (None, Some(entry)) if !entry.is_done() => {
            Some(format!("{id} ({stored}) is only in the state file; remove it there to drop it"))
        }
        _ => None,
    }
}

fn read_if_present(path: &Path) -> Result<Option<String>> {
    match files::read_text(path) {
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map(Some),
    }
}

/// `path` from `top`, even where either is spelled through a link or a `..`.
fn relative(top: &Path, path: &Path) -> PathBuf {
    let spelled = || {
        let inside = path.strip_prefix(top).ok()?;
        inside.iter().all(|part| part != "..").then(|| inside.components().collect())
    };
    let real = || {
        let path = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
        Some(path.strip_prefix(top.canonicalize().ok()?).ok()?.to_owned())
    };
    spelled().or_else(real).unwrap_or_else(|| path.to_owned())
}

/// The specs in `plans/` that are not complete: unstarted ones first, then the newest.
///
/// A file that is named as a spec is listed even if it is faulty, so that reading it shows the fault.
pub fn unfinished_specs(top: &Path) -> Vec<PathBuf> {
    let mut paths = files::list(&top.join("plans")).unwrap_or_default();
    paths.retain(|path| {
        let is_markdown = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
        is_markdown
            && path.is_file()
            && Spec::read(top, path).map_or(Name::of(path).has_suffix, |spec| !spec.is_complete)
    });
    paths.sort_by_cached_key(|path| {
        let is_started = path.with_file_name(Name::of(path).state_file()).exists();
        (is_started, Reverse(path.metadata().and_then(|file| file.modified()).ok()))
    });
    paths
}
