//! What is told, and when.

use std::collections::BTreeMap;

use lanework_testkit::{KILLED, Signal, assert_has, assert_lacks, codon, json, repeat, wait_for};

use super::{ASKING, KEEP, ONE_AGENT, board, flow, kinds, text, told};

#[test]
fn a_question_is_told_once_and_its_notice_has_the_command_that_answers_it() {
    let w = flow(ASKING, "spend 0.25");
    w.start("--notify").arg(KEEP).exits(3).says("notices go to your notify command");
    w.lanework("resume").exits(3);
    let (run, notices) = (w.status().run, told(&w));
    let [asked] = &notices[..] else { panic!("{notices:#?}") };
    let question =
        json!({"id": "ship", "text": "Land it?", "choices": ["land", "hold"], "default": "hold"});
    let expected = json!({"kind": "question", "run": run, "name": "demo", "state": "waiting",
        "cost_usd": 0.25, "rehearsed": false, "question": question, "open_questions": 1, "task": null});
    expected.as_object().unwrap().iter().for_each(|(key, it)| assert_eq!(&asked[key], it, "{key}"));
    let next = asked["next"].as_str().unwrap();
    assert_has(
        text(asked),
        &["Run \"demo\" has a question", "Land it?", "land, hold", "$0.25", next],
    );

    w.shell(&next.replace("CHOICE", "land")).exits(0);
    w.lanework("resume").exits(0).says("already finished");
    let notices = told(&w);
    assert_eq!(kinds(&notices), ["question", "done"]);
    assert_eq!((&notices[1]["cost_usd"], &notices[1]["next"]), (&json!(0.5), &json!(null)));
    assert_ne!(notices[0]["id"], notices[1]["id"]);
}

#[test]
fn a_question_that_takes_its_default_is_not_told() {
    let w = flow(ASKING, "");
    w.start("--unattended --notify").arg(KEEP).exits(0);
    assert_eq!(kinds(&told(&w)), ["done"]);
}

#[test]
fn a_question_is_told_while_other_work_goes_on_and_so_is_the_end_of_that() {
    let both = "steps: [{ id: both, parallel: [{ id: a, agent: Work. }, { id: why, ask: Why? }] }]";
    let w = flow(both, "await notices");
    w.start("--notify").arg(KEEP).exits(3);
    let notices = told(&w);
    assert_eq!(kinds(&notices), ["question", "waiting"]);
    assert_eq!(notices[0]["state"], "running");
    assert_lacks(text(&notices[0]), &["resume"]);
}

#[test]
fn five_hundred_questions_at_once_are_one_notice() {
    let many = "steps: [{ id: all, forEach: range(500) | list, limit: 500, steps: [{ id: q, ask: Well? }] }]";
    let w = flow(many, "");
    w.start("--notify").arg(KEEP).exits(3);
    w.lanework("resume").exits(3);
    let notices = told(&w);
    assert_eq!((kinds(&notices), &notices[0]["open_questions"]), (vec!["question"], &json!(500)));
    assert_has(text(&notices[0]), &["'q[0]'", "499 other questions"]);
}

#[test]
fn a_parked_task_is_one_notice() {
    let w = board(1, "reviewer() { reject 'It is wrong'; }", "");
    w.work("--notify").arg(KEEP).exits(3);
    w.lanework("resume").exits(3);
    let notices = told(&w);
    assert_eq!(kinds(&notices), ["parked"]);
    assert_eq!(notices[0]["task"], json!({"id": "TASK-1", "title": "Job 1"}));
    assert_eq!(notices[0]["question"]["choices"], json!(["retry", "skip", "abort"]));
    assert_has(text(&notices[0]), &["TASK-1 (Job 1) is parked", "'TASK-1' CHOICE"]);
    assert_has(notices[0]["question"]["text"].as_str().unwrap(), &["It is wrong"]);
}

#[test]
fn a_spent_budget_is_told_once_for_each_time_that_it_is_spent() {
    let w = flow("steps: [{ id: l, loop: 9, steps: [{ id: a, agent: Work. }] }]", "spend 0.5");
    w.start("--max-cost 1 --notify").arg(KEEP).exits(3);
    w.lanework("resume").exits(3);
    assert_eq!(kinds(&told(&w)), ["budget"]);
    w.lanework("resume --max-cost 2").exits(3);
    let notices = told(&w);
    assert_eq!((kinds(&notices), &notices[1]["max_cost_usd"]), (vec!["budget"; 2], &json!(2.0)));
    assert_has(text(&notices[1]), &["out of budget", "--max-cost USD"]);
}

#[test]
fn a_board_with_too_little_left_for_a_task_has_spent_its_budget() {
    let w = board(4, "worker() { spend 0.3; build; }; reviewer() { spend 0.1; pass; }", "");
    w.work("--max-cost 1 --notify").arg(KEEP).exits(3);
    let notices = told(&w);
    assert_eq!(kinds(&notices), ["budget"]);
    assert_has(text(&notices[0]), &["$0.20 of the budget is left", "Landed 2 of 4 tasks"]);
}

#[test]
fn each_way_of_ending_is_told() {
    let stub = "case $step$n in a1) echo Broken >&2; exit 1 ;; a2) hang ;; a3) touch $OUT/hanging; await go ;; esac";
    let w = flow("steps: [{ id: a, agent: Work. }, { id: b, agent: Work. }]", stub);
    w.start("--notify").arg(KEEP).exits(1);

    let running = w.lanework("resume").spawn();
    w.wait_for_hang();
    w.lanework("stop").exits(0);
    running.exits(3);

    let running = w.lanework("resume").spawn();
    w.wait_for_hang();
    let pausing = w.lanework("pause").spawn();
    wait_for("the pause", || running.stdout().contains("pausing"));
    w.out.write("go", "");
    running.exits(3);
    pausing.exits(0);

    w.lanework("resume").exits(0);
    let notices = told(&w);
    assert_eq!(kinds(&notices), ["failed", "stopped", "paused", "done"]);
    assert_has(text(&notices[0]), &["a failed", "Broken", "lanework resume --run"]);
}

#[test]
fn a_journal_that_cannot_be_written_is_told_as_an_error() {
    let mut w = flow("", "");
    w.set("LANEWORK_NOTIFY", KEEP);
    w.hank([repeat("many", 200, [codon("a", json!({}))], json!({}))]);
    w.shell("ulimit -f 1100; exec lanework hank.json data --agent exec:stub").exits(1);
    let notices = told(&w);
    assert_eq!(kinds(&notices), ["error"]);
    assert_has(text(&notices[0]), &["cannot write", "lanework resume --run"]);
}

#[test]
fn no_kill_loses_a_notice_or_gives_it_another_id() {
    for point in 1.. {
        let mut w = flow("steps: [{ id: ship, ask: Land it? }]", "");
        w.set("LANEWORK_NOTIFY", KEEP);
        let cut = w.start("").env("LANEWORK_CRASH_AT", point.to_string()).output().code;
        w.start("").exits(3);
        w.lanework("answer ship yes").exits(0);
        let cut_again =
            w.lanework("resume").env("LANEWORK_CRASH_AT", point.to_string()).output().code;
        w.lanework("resume").exits(0);
        let by_id = BTreeMap::from_iter(told(&w).into_iter().map(|it| (it["id"].to_string(), it)));
        let notices = Vec::from_iter(by_id.into_values());
        let mut kinds = kinds(&notices);
        kinds.sort();
        assert_eq!(kinds, ["done", "question"], "point {point}");
        if cut != KILLED && cut_again != KILLED {
            return assert!(point > 4);
        }
    }
}

#[test]
fn an_ending_that_is_told_late_says_that_the_run_has_gone_on() {
    let w = flow(ONE_AGENT, "[ $n != 1 ]");
    let running = w.start("--notify").arg("touch $OUT/hanging; sleep 300").spawn();
    w.wait_for_hang();
    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.assert_nothing_survives();
    w.lanework("resume --notify").arg(KEEP).exits(0);
    let notices = told(&w);
    assert_eq!(kinds(&notices), ["failed", "done"]);
    assert!(text(&notices[0]).contains("resumed since") && notices[0]["next"].is_null());
}

#[test]
fn someone_new_is_not_told_of_earlier_sessions() {
    let w = flow(ONE_AGENT, "[ $n != 1 ]");
    w.start("").exits(1);
    assert!(!w.status().directory.has(".lanework/sent") && !w.state.has("recipients"));
    w.lanework("resume --notify").arg(KEEP).exits(0);
    assert_eq!(kinds(&told(&w)), ["done"]);
}

#[test]
fn what_an_agent_wrote_can_ping_nobody_drive_no_terminal_and_run_nothing() {
    let asks = r#"steps: [{ id: a, agent: Work. }, { id: q, ask: "{{ steps.a.text }}" }]"#;
    let w = flow(
        asks,
        r#"printf '<!channel> @here [a](b) \033[2J \302\233 $(touch ran) "; touch ran; "'"#,
    );
    let command = format!(r#"{KEEP}; env | grep ^LANEWORK_NOTICE_ > "$OUT/env"; pwd > "$OUT/cwd""#);
    w.start("--notify").arg(command).exits(3);
    let notice = told(&w).remove(0);
    assert_lacks(text(&notice), &["<!", "@here", "](", "\n"]);
    assert_has(text(&notice), &["‹!channel›", "␛[2J", "$(touch ran)"]);
    assert_lacks(&w.out.read("notices"), &["\\u001b", "\x1b", "\u{9b}"]);
    let (said, run) = (format!("_TEXT={}\n", text(&notice)), format!("_RUN={}\n", w.status().run));
    assert_has(&w.out.read("env"), &[&said, &run, "_KIND=question\n", "_QUESTION=q\n", "_TASK=\n"]);
    assert!(!w.project.has("ran") && w.out.read("cwd") == format!("{}\n", w.project));
}

#[test]
fn a_rehearsal_says_that_it_is_one() {
    let w = flow(ONE_AGENT, "");
    w.project.write("script.yaml", "replies: [{ say: Done., cost_usd: 2 }]");
    w.lanework("run workflow.yaml --rehearse script.yaml --notify").arg(KEEP).exits(0);
    let notice = told(&w).remove(0);
    assert_eq!(text(&notice), "Rehearsal \"demo\" is done. Rehearsed cost: $2.00.");
    assert_eq!(notice["rehearsed"], true);
}
