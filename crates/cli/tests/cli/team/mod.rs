//! `lanework team`.

mod building;
mod checks;
mod drafting;
mod graph;
mod state;

use lanework_testkit::{Invocation, Output, Value, World};

const SPEC: &str = "plans/feat-csv-session-spec.md";
const STATE: &str = "plans/feat-csv-team-state.json";
const PROGRESS: &str = "plans/feat-csv-progress.txt";
const BRANCH: &str = "feat-csv";
const ONE: &str = "FEAT-csv-01";
const TWO: &str = "FEAT-csv-02";
const DOC: &str = "DOC-csv-01";
const NONE: [&str; 0] = [];

/// A repository with a spec of these tasks, each a heading and any lines that go under it.
fn project(tasks: &[&str], roles: &str) -> World {
    let w = crate::world();
    w.gate("");
    w.loop_file("");
    w.project.write(".gitignore", "plans/\n");
    w.spec(SPEC, tasks);
    w.crew(roles);
    w.commit_all();
    w
}

fn attended(w: &World, flags: &str) -> Invocation {
    w.lanework("team --agent exec:stub").arg(SPEC).words(flags)
}

fn team(w: &World, flags: &str) -> Invocation {
    attended(w, flags).arg("--unattended")
}

/// The text of the one open question.
#[track_caller]
fn question(w: &World) -> String {
    let mut questions = w.status().questions;
    assert_eq!(questions.len(), 1, "{questions:?}");
    questions.remove(0).text
}

/// Answers the first open question, and resumes.
#[track_caller]
fn answer(w: &World, text: &str, code: i32) -> Output {
    w.lanework("answer").arg(&w.status().questions[0].id).arg(text).exits(0);
    w.lanework("resume").exits(code)
}

fn prompts(w: &World, role: &str) -> Vec<String> {
    w.calls().into_iter().filter(|call| call.role == role).map(|call| call.prompt).collect()
}

/// A task of the state file.
#[track_caller]
fn entry(w: &World, id: &str) -> Value {
    let state = w.project.json(STATE);
    let found = state["tasks"].as_array().unwrap().iter().find(|task| task["id"] == id);
    found.unwrap_or_else(|| panic!("no {id} in {state:#}")).clone()
}

/// Commits a file to the spec's branch, as the user would, and switches back.
fn commit_on_branch(w: &World, file: &str) {
    let switch = format!("git switch -q {BRANCH} 2>/dev/null || git switch -qc {BRANCH}");
    let commit = format!("touch {file} && git add {file} && git commit -qm {file}");
    w.shell(&format!("{switch} && {commit} && git switch -q main")).exits(0);
}
