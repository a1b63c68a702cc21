//! Slips that people make in their first hour, and what they are told.

use lanework_testkit::World;

use crate::world;

fn with_workflow(steps: &str) -> World {
    let w = world();
    w.project.write("workflow.yaml", format!("steps: [{steps}]"));
    w
}

#[test]
fn a_workflow_without_run_and_an_idea_without_draft() {
    let w = with_workflow("{ id: a, run: 'true' }");
    for line in ["workflow.yaml", "."] {
        w.lanework(line).exits(1).says("workflow.yaml, use `lanework run`");
    }
    w.lanework("data").exits(1).never_says("lanework run");
    w.lanework("team").arg("Export as CSV").exits(1).says("team --draft");
}

#[test]
fn data_that_no_step_would_see() {
    let w = with_workflow("{ id: a, run: 'true' }");
    w.lanework("run .").exits(0).never_says("no effect");
    w.lanework("run . data").exits(0).says("the data has no effect");
    let w = with_workflow("{ id: a, run: 'ls $D', env: { D: '{{ run.data }}' } }");
    w.lanework("run . data").exits(0).never_says("no effect");
}

#[test]
fn an_answer_for_a_run_that_is_not_the_newest() {
    let w = with_workflow("{ id: q, ask: 'Well?' }");
    w.lanework("run .").exits(3);
    let waiting = w.lanework("status --json").exits(0).json()["run"].as_str().unwrap().to_owned();
    w.project.write("other.yaml", "steps: [{ id: a, run: 'true' }]");
    w.lanework("run other.yaml").exits(0);
    w.lanework("answer q yes").exits(1).says(&format!("--run {waiting}"));
}

#[test]
fn a_dry_run_names_the_run_that_would_go_on_and_its_cap() {
    let w = world();
    w.example("board");
    w.commit_all();
    let work = |flags| w.lanework("work --rehearse rehearsal.yaml").words(flags);
    work("--max-cost 0.3").exits(3).says("--max-cost USD\n");
    let run = w.lanework("status --json").exits(0).json()["run"].clone();
    let preview = work("--dry-run --json").exits(0).json();
    assert_eq!((&preview["resumes"], preview["max_cost_usd"].as_f64()), (&run, Some(0.3)));
    work("--dry-run --max-cost 2").exits(0).says("budget: $2.00").says("is unfinished");
    work("--dry-run --start-new").exits(0).says("no cap").never_says("is unfinished");
}

#[test]
fn a_sound_file_on_a_machine_that_cannot_run_it() {
    let w = with_workflow("{ id: a, agent: Go }");
    w.lanework("check .").exits(0).says("not ready").says("Read the notes above");
    w.lanework("check . --agent exec:true").exits(0).never_says("Read the notes above");
}
