//! `lanework watch`: what it shows of a run, and what its keys do to one.

pub mod on_the_terminal;

use lanework_testkit::{Terminal, World, assert_lacks, in_repository, json, wait_for};

tests! {
    a_live_board_is_followed_and_its_parked_task_answered,
    a_finished_task_shows_its_proof_findings_logs_and_diff,
    a_step_shows_its_result_prompt_transcript_and_diff,
    free_text_is_typed_and_pasted_and_the_run_resumed,
    a_question_that_closes_elsewhere_takes_no_answer,
    a_run_is_paused_resumed_with_a_new_cap_and_stopped,
    a_fork_is_watched_and_the_runs_are_switched_between,
    the_log_follows_until_it_is_scrolled_back,
}

const SMALLEST: (u16, u16) = (80, 24);

fn watch(w: &World, size: (u16, u16)) -> Terminal<'_> {
    let terminal = Terminal::of_size(w, size, "lanework watch");
    terminal.wait_for_line(&["q quit"]);
    wait_for("the run to be shown", || !terminal.screen().contains("Reading the run"));
    terminal
}

/// Presses `keys`, and waits for a line that has all of `parts`.
#[track_caller]
fn see(terminal: &Terminal, keys: &str, parts: &[&str]) -> String {
    terminal.press(keys);
    terminal.wait_for_line(parts)
}

/// Moves down to the row that has `text`, and opens it.
#[track_caller]
fn open(terminal: &Terminal, text: &str) {
    let mut selected = terminal.wait_for_line(&["▌"]);
    while !selected.contains(text) {
        terminal.press("Down");
        wait_for(text, || terminal.wait_for_line(&["▌"]) != selected);
        selected = terminal.wait_for_line(&["▌"]);
    }
    terminal.press("Enter");
}

fn a_live_board_is_followed_and_its_parked_task_answered(w: &mut World) {
    w.board(2);
    w.gate("[ $stage != landing ] || await land");
    w.commit_all();
    let build = |task: &str| {
        json!({"step": "worker", "task": task, "write": {task: "built"}, "cost_usd": 0.25,
            "result": {"status": "complete", "summary": "Built.", "check": format!("test -e {task}"), "tests": []}})
    };
    let replies = json!([build("TASK-1"),
        {"task": "TASK-2", "result": {"status": "failed", "summary": "No way.", "check": null, "tests": []}},
        {"step": "reviewer", "result": {"verdict": "PASS", "summary": "Sound.", "findings": []}}]);
    w.out.write("script.json", json!({ "replies": replies }).to_string());
    let run = w.lanework("work --max-cost 10 --rehearse").arg(w.out.path("script.json")).spawn();
    w.wait_for_status("the run to begin", |status| !status.tasks.is_empty());

    let terminal = watch(w, SMALLEST);
    terminal.wait_for_line(&["running", "rehearsed", "$0.25 of $10.00"]);
    terminal.wait_for_line(&["▌ ? TASK-2"]);
    terminal.wait_for_line(&["Landed", "0 of 2 on main"]);
    see(&terminal, "2", &["Parked  1"]);
    terminal.wait_for_line(&["? 1 to answer"]);
    see(&terminal, "a Enter", &["Choose one"]);
    see(&terminal, "Down Down", &["● skip"]);
    see(&terminal, "Enter", &["Skipped  1"]);
    see(&terminal, "1", &["Nothing needs you"]);
    w.out.write("land", "");
    terminal.wait_for_line(&["✓ done"]);
    terminal.wait_for_line(&["✓ TASK-1", "Job 1", &w.git("rev-parse HEAD")[..7], "$0.25"]);
    run.exits(0);
    assert_eq!(w.status().board(), ["TASK-1 landed", "TASK-2 skipped"]);
}

fn a_finished_task_shows_its_proof_findings_logs_and_diff(w: &mut World) {
    w.program("cp").arg("-R").arg(in_repository("examples/board/.")).arg(".").exits(0);
    w.commit_all();
    let gate = "--gate=sh test.sh && echo The gate $LANEWORK_STAGE passed";
    w.lanework("work TASK-3 --rehearse rehearsal.yaml").arg(gate).exits(0);
    let terminal = watch(w, (140, 50));
    terminal.wait_for_line(&["Nothing needs you", "Cost"]);
    open(&terminal, "TASK-3");
    terminal.wait_for_line(&["Round 1", "failed at the review"]);
    terminal.wait_for_line(&["major", "Minutes and seconds are not padded"]);
    terminal.wait_for_line(&["✓ red before", "sh test.sh tests/clock.sh", "exit 1"]);
    open(&terminal, "lane gate");
    terminal.wait_for_line(&["The gate lane passed"]);
    see(&terminal, "BSpace Right", &["Acceptance"]);
    see(&terminal, "Right", &["+ printf '%d:%02d:%02d"]);
}

fn a_step_shows_its_result_prompt_transcript_and_diff(w: &mut World) {
    w.workflow(
        "
        workspace: fresh
        steps: [{ id: pick, agent: Pick a number., result: { type: object } }, { id: check, run: 'echo wrong; exit 4' }]",
    );
    w.stub(r#"echo seven > pick.txt; echo "I picked one"; result '{"n": 7}'"#);
    w.start("").exits(1);
    let terminal = watch(w, SMALLEST);
    terminal.wait_for_line(&["▌ ✗", "check"]);
    see(&terminal, "Enter", &["Standard output"]);
    see(&terminal, "3", &["▌ ✓ pick"]);
    see(&terminal, "Enter", &["\"n\": 7"]);
    see(&terminal, "Right", &["Pick a number."]);
    see(&terminal, "Right", &[":", "I picked one"]);
    see(&terminal, "Right", &["1 + seven"]);
    see(&terminal, "Escape", &["▌ ✓ pick"]);
    see(&terminal, "?", &["Drain: pause once"]);
}

fn free_text_is_typed_and_pasted_and_the_run_resumed(w: &mut World) {
    w.workflow("outputs: { why: '{{ steps.why.answer }}' }\nsteps: [{ id: why, ask: Why so? }]");
    w.lanework("run .").exits(3);
    let terminal = watch(w, SMALLEST);
    terminal.wait_for_line(&["▌ ? why", "Why so?"]);
    terminal.paste("q");
    see(&terminal, "Enter Enter", &["The answer is empty"]);
    terminal.press("q s x BSpace Space");
    terminal.paste("日本\nsecond line");
    see(&terminal, "Home >", &["› >qs 日本"]);
    see(&terminal, "Enter", &["r resume"]);
    terminal.wait_for_line(&["▌ !"]);
    see(&terminal, "Enter", &["Resume the run"]);
    see(&terminal, "Enter", &["✓ done"]);
    assert_eq!(w.status().outputs["why"], ">qs 日本\nsecond line");
}

fn a_question_that_closes_elsewhere_takes_no_answer(w: &mut World) {
    w.workflow("steps: [{ id: a, ask: First? }, { id: b, ask: Second? }]");
    w.lanework("run .").exits(3);
    let terminal = watch(w, SMALLEST);
    see(&terminal, "a", &["Answer a"]);
    w.lanework("answer a theirs").exits(0);
    w.lanework("resume").exits(3);
    terminal.wait_for_line(&["closed elsewhere"]);
    see(&terminal, "q Enter r", &["› qr"]);
    see(&terminal, "Escape", &["▌ ? b"]);
    assert_eq!(w.status().asking(), ["b"]);
}

fn a_run_is_paused_resumed_with_a_new_cap_and_stopped(w: &mut World) {
    w.workflow("steps: [{ id: first, agent: Go. }, { id: second, agent: Go. }]");
    w.stub("spend 0.5; await $step");
    w.start("--max-cost 2 --detach").exits(0);
    let terminal = watch(w, SMALLEST);
    terminal.wait_for_line(&["● first", "$0.50"]);
    see(&terminal, "s", &["Stop the run?"]);
    see(&terminal, "Enter p", &["● pausing"]);
    w.out.write("first", "");
    terminal.wait_for_line(&["paused", "$0.50 of $2.00"]);
    wait_for("the runtime to exit", || !w.survivors().iter().any(|it| it.1.contains("--detached")));
    see(&terminal, "r x Enter", &["number of dollars above zero"]);
    see(&terminal, "BSpace 7 Enter", &["running", "$1.00 of $7.00"]);
    terminal.wait_for_line(&["s stop"]);
    see(&terminal, "s y", &["■ stopped"]);
    assert_eq!(w.status().outline(), ["first done", "second failed"]);
}

fn a_fork_is_watched_and_the_runs_are_switched_between(w: &mut World) {
    w.workflow("workspace: fresh\nsteps: [{ id: first, agent: Go. }, { id: second, agent: Go. }]");
    w.stub("");
    w.start("").exits(0);
    let parent = w.status().run;
    let terminal = watch(w, (100, 30));
    see(&terminal, "3", &["▌ ✓ first"]);
    see(&terminal, "f 1", &["● Start just after it"]);
    terminal.press("Enter");
    w.wait_for_status("the fork", |status| status.run != parent);
    terminal.wait_for_line(&["5 Runs", &w.status().run]);
    terminal.wait_for_line(&["✓ done"]);
    assert_eq!(w.called(), ["first", "second", "second"]);
    see(&terminal, "5", &["done", &parent]);
    open(&terminal, &parent);
    terminal.wait_for_line(&["5 Runs", &parent]);
}

fn the_log_follows_until_it_is_scrolled_back(w: &mut World) {
    w.workflow(
        "
        steps:
          - { id: many, forEach: range(30), steps: [{ id: one, run: 'true' }] }
          - { id: early, agent: Go. }
          - { id: middle, agent: Go. }
          - { id: late, agent: Go. }",
    );
    w.stub("await $step; spend 1");
    w.start("--detach").exits(0);
    let terminal = watch(w, SMALLEST);
    see(&terminal, "4", &["following"]);
    w.out.write("early", "");
    terminal.wait_for_line(&["middle"]);
    see(&terminal, "Up", &["↓ more"]);
    w.out.write("middle", "");
    w.wait_for_calls(3);
    terminal.wait_for_line(&["running", "$2.00"]);
    assert_lacks(&terminal.screen(), &["late"]);
    see(&terminal, "G", &["late"]);
}
