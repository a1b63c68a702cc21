//! Answers and controls.

use lanework_testkit::{Signal, json};

use super::client::Ui;
use super::waiting;
use crate::world;

#[test]
fn an_answer_closes_its_question_once_and_a_resumed_run_outlives_the_server() {
    let w = waiting();
    let ui = Ui::start(&w);
    let run = format!("/api/runs/{}", w.status().run);
    let printed = || w.lanework("status --json").exits(0).json();
    assert_eq!(ui.get(&run), printed());

    let answer = |text: &str| {
        ui.post(&format!("{run}/answers"), json!({"question": "ship", "answer": text}))
    };
    answer("maybe").is(409).says("answer one of: land, hold");
    assert_eq!(answer("LAND").is(200).json()["answer"], "land");
    answer("hold").is(409).says("no open question");
    assert_eq!(ui.get(&run), printed());
    assert_eq!(ui.get(&format!("{run}/overview"))["questions"]["items"], json!([]));

    w.stub("await go");
    ui.post(&format!("{run}/control"), json!({"action": "resume"})).is(200);
    w.wait_for_calls(2);
    ui.post(&format!("{run}/control"), json!({"action": "resume"})).is(409);
    ui.process.signal(Signal::KILL);
    w.out.write("go", "");
    w.wait_for_status("the end", |status| status.state == "done");
    assert_eq!(w.called(), ["draft", "announce"]);
}

#[test]
fn a_live_run_is_paused_and_stopped() {
    let w = world();
    w.workflow("steps: [{ id: first, agent: One. }, { id: second, agent: Two. }]");
    w.stub("await $step");
    let running = w.start("").spawn();
    w.wait_for_calls(1);
    let ui = Ui::start(&w);
    let run = format!("/api/runs/{}", w.status().run);
    let order = |action: &str| ui.post(&format!("{run}/control"), json!({ "action": action }));

    order("pause").is(200);
    ui.follow(&format!("{run}/events"), &[]).until(|sent| sent.data["type"] == "stopping");
    w.out.write("first", "");
    running.exits(3);
    assert_eq!(ui.get(&run)["state"], "paused");
    order("stop").is(409).says("is not live");

    order("resume").is(200);
    w.wait_for_calls(2);
    order("stop").is(200);
    w.wait_for_status("the stop", |status| status.state == "stopped");
    assert_eq!(w.status().outline(), ["first done", "second failed"]);
}

#[test]
fn a_spent_budget_is_raised() {
    let w = world();
    w.workflow("steps: [{ id: first, agent: One. }, { id: second, agent: Two. }]");
    w.stub("spend 1");
    w.start("--max-cost 1").exits(3);
    let ui = Ui::start(&w);
    let run = format!("/api/runs/{}", w.status().run);
    assert_eq!(ui.get(&format!("{run}/overview"))["needs"]["items"][0]["kind"], "budget");
    let resume = |cap: f64| {
        ui.post(&format!("{run}/control"), json!({"action": "resume", "max_cost_usd": cap}))
    };
    resume(-1.0).is(409).says("allows nothing");
    ui.post(&format!("{run}/control"), json!({"action": "resume"})).is(409).says("a higher cap");
    resume(5.0).is(200);
    w.wait_for_status("the end", |status| status.state == "done");
    assert_eq!(ui.get(&run)["max_cost_usd"], 5.0);
}

#[test]
fn a_run_that_is_being_looked_at_is_forked() {
    let w = waiting();
    let parent = w.status().run;
    let ui = Ui::start(&w);
    let _following = ui.follow(&format!("/api/runs/{parent}/events"), &[]).backlog();
    w.lanework("answer ship land").exits(0);
    w.lanework("resume").exits(0);
    let fork = |step: &str| {
        ui.post(
            &format!("/api/runs/{parent}/control"),
            json!({"action": "fork", "step": step, "again": true}),
        )
    };
    fork("--help").is(409).says("--help");
    let forked = fork("announce").is(200).json();
    w.wait_for_status("the fork's end", |status| status.run != parent && status.state == "done");
    assert_eq!(forked["run"], w.status().run);
    assert_eq!(w.called(), ["draft", "announce", "announce"]);
    let runs = ui.get("/api/runs");
    assert_eq!([&runs["runs"][0]["forked_from"], &runs["runs"][1]["run"]], [&json!(parent); 2]);
}
