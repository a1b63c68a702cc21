//! Compares what a case expects with what its run did.

use std::collections::BTreeSet;

use lanework_agents::rehearsal::bare;
use lanework_engine::State;
use lanework_git::{File, FileKind};
use lanework_lanes::Repo;
use lanework_runtime::{Error, Reader, Status, TaskState};
use lanework_types::Usd;
use lanework_types::text::{excerpt, tail};
use serde_json::json;

use super::Miss;
use super::play::Played;
use super::scratch::Scratch;
use super::written::{Bounds, Expect, ExpectedFile, ExpectedState};
use crate::{files, path};

const SHOWN_CHARS: usize = 2000;

pub fn judge(expect: &Expect, played: &Played, scratch: &Scratch) -> Result<Vec<Miss>, Error> {
    let mut misses = Vec::new();
    let last_words = tail(played.output.trim(), SHOWN_CHARS);
    if let Some(code) = expect.exit.filter(|&code| played.exit.code() != Some(code.into())) {
        let actual = played.exit.code().map_or(played.exit.to_string(), |it| it.to_string());
        misses.push(Miss::new("exit", code, actual));
    }
    for text in expect.says.0.iter().filter(|&text| !played.output.contains(text)) {
        misses.push(Miss::new("says", text, last_words));
    }
    let Some(dir) = &played.run else {
        if !misses.is_empty() || needs_a_run(expect) {
            misses.push(Miss::new("run", "the workflow starts", last_words));
        }
        return Ok(misses);
    };
    let reader = Reader::folded(dir)?;
    let status = Status::of(dir, reader.launch()?, reader.state(), false);
    misses.extend(ending(expect, &status));
    misses.extend(steps(expect, reader.state()));
    for (state, ids) in [(TaskState::Landed, &expect.landed), (TaskState::Parked, &expect.parked)] {
        let actual = status.tasks.iter().filter(|task| task.state == state).map(|task| &task.id);
        let [expected, actual] = [ids.iter().flatten().collect(), actual.collect::<BTreeSet<_>>()];
        if ids.is_some() && expected != actual {
            misses.push(Miss::new(state.name(), list(expected), list(actual)));
        }
    }
    misses.extend(expect.cost_usd.as_ref().and_then(|it| cost(it.value.0, status.cost.0.usd)));

    let mut branch = None;
    if let Some(name) = &expect.branch {
        let repo = Repo::open(&scratch.around.cwd, &scratch.around.env)?;
        let Some(tip) = repo.tip(name)? else {
            misses.push(Miss::new("branch", name, "there is no such branch"));
            return Ok(misses);
        };
        branch = Some((repo, tip.commit));
    }
    for (path, expected) in &expect.files {
        let actual = match &branch {
            Some((repo, commit)) => files::committed(repo, commit, path)?,
            None => files::read(&status.workspace.join(path))?,
        };
        misses.extend(file(&format!("files: {path}"), &expected.value.0, actual));
    }
    Ok(misses)
}

/// A case may expect its workflow to be refused, by `exit` and `says` alone. An exit code by itself
/// would take any mistake in the workflow for the failure that it means.
fn needs_a_run(expect: &Expect) -> bool {
    let lists = [&expect.path, &expect.landed, &expect.parked];
    expect.says.0.is_empty()
        || expect.state.is_some()
        || expect.cost_usd.is_some()
        || expect.branch.is_some()
        || lists.iter().any(|it| it.is_some())
        || !(expect.calls.is_empty() && expect.files.is_empty())
}

fn ending(expect: &Expect, status: &Status) -> Option<Miss> {
    let expected = json!(expect.state.filter(|it| *it != ExpectedState::Any)?);
    let actual = json!(status.state);
    let (expected, actual) = (expected.as_str()?, actual.as_str()?);
    let why = match &status.questions[..] {
        [] => status.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default(),
        open => format!(": the case has no answer for {}", list(open.iter().map(|it| &it.id))),
    };
    (expected != actual).then(|| Miss::new("state", expected, format!("{actual}{why}")))
}

fn steps(expect: &Expect, state: &State) -> Vec<Miss> {
    let taken = path::steps_taken(state);
    let actual: Vec<String> = taken.iter().copied().map(path::describe).collect();
    let other_path = expect.path.as_ref().filter(|it| !path::fits(it, &actual));
    let mut misses =
        Vec::from_iter(other_path.map(|it| Miss::new("path", list(it), list(&actual))));
    for (id, &expected) in &expect.calls {
        let is_named = |step: &str| step == id || bare(step) == id;
        let named = taken.iter().filter(|it| is_named(&it.label) || it.step_id() == Some(id));
        let actual: u32 = named.clone().map(|node| node.work.calls_answered).sum();
        if named.count() == 0 && !state.workflow().all_steps().any(|step| step.id == *id) {
            misses.push(Miss::new(format!("calls: {id}"), expected, "there is no such step"));
        } else if actual != expected {
            misses.push(Miss::new(format!("calls: {id}"), expected, actual));
        }
    }
    misses
}

fn cost(bounds: Bounds, actual: Usd) -> Option<Miss> {
    let (min, max) = (Usd::new(bounds.min.unwrap_or(0.0)), bounds.max.map(Usd::new));
    let expected = match max {
        Some(max) if max == min => min.dollars().to_string(),
        Some(max) => format!("{} to {}", min.dollars(), max.dollars()),
        None => format!("at least {}", min.dollars()),
    };
    let is_out = actual < min || max.is_some_and(|max| actual > max);
    is_out.then(|| Miss::new("cost_usd", expected, actual.dollars()))
}

fn file(what: &str, expected: &ExpectedFile, actual: Option<File>) -> Vec<Miss> {
    let File { bytes, kind } = match (actual, expected.absent == Some(true)) {
        (None, true) => return Vec::new(),
        (None, false) => return vec![Miss::new(what, "a file", "there is none")],
        (Some(_), true) => return vec![Miss::new(what, "no file", "there is one")],
        (Some(file), false) => file,
    };
    let text = String::from_utf8_lossy(&bytes);
    let link = (kind == FileKind::Link).then_some(&*text);
    if expected.link.as_deref() != link && (expected.link.is_some() || expected.absent.is_none()) {
        let [expected, actual] = [expected.link.as_deref(), link]
            .map(|it| it.map_or("a file".into(), |target| format!("a link to {target}")));
        return vec![Miss::new(what, expected, actual)];
    }
    let mut misses = Vec::new();
    if let Some(is) = expected.executable.filter(|&is| is != (kind == FileKind::Executable)) {
        misses.push(Miss::new(what, format!("executable: {is}"), format!("executable: {}", !is)));
    }
    for (parts, wanted, verb) in
        [(&expected.contains, true, "contains"), (&expected.lacks, false, "lacks")]
    {
        let wrong = parts.0.iter().filter(|&part| text.contains(part) != wanted);
        misses.extend(
            wrong.map(|part| Miss::new(what, format!("it {verb} {part:?}"), shown(&bytes))),
        );
    }
    if let Some(wanted) = expected.bytes.as_ref().filter(|&wanted| *wanted != bytes) {
        let texts = files::as_text(wanted).zip(files::as_text(&bytes));
        let diff = texts.filter(|(a, b)| a.len() + b.len() > 200).map(|(wanted, actual)| {
            let mut options = diffy::DiffOptions::new();
            options.set_original_filename("expected").set_modified_filename("actual");
            excerpt(&options.create_patch(wanted, actual).to_string(), SHOWN_CHARS).into_owned()
        });
        misses.push(Miss { diff, ..Miss::new(what, shown(wanted), shown(&bytes)) });
    }
    misses
}

fn shown(bytes: &[u8]) -> String {
    match files::as_text(bytes) {
        Some(text) => format!("{:?}", excerpt(text, 200)),
        None => format!("{} bytes that are not text", bytes.len()),
    }
}

fn list<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    format!("[{}]", items.into_iter().map(String::as_str).collect::<Vec<_>>().join(", "))
}
