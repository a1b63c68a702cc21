//! The board, a task's evidence, and the lanes over time.

use lanework_runtime::TaskState;
use lanework_testkit::{assert_has, json};
use lanework_views::{BoardQuery, LogQuery, RowKind, TimelineQuery};

use super::{around, board, each, tree, view};

#[test]
fn a_task_has_each_round_with_its_proof_gates_findings_and_edits() {
    let roles = "worker() { spend 0.1; touch try-$try; build; }
        reviewer() { if [ $try = 1 ]; then reject Flaw nowhere.txt; else pass; fi; }";
    let w = board(1, roles, |w| {
        w.gate("echo gate at $stage; [ -e try-2 -o ! -e try-1 -o $stage = lane ]")
    });
    w.work("").exits(0);
    let view = view(&w);
    let task = view.task(&around(&w), "TASK-1").unwrap().unwrap();
    assert_has(&task.brief.source, &["Add the file TASK-1.txt."]);
    assert_eq!((task.card.round, task.card.proved, task.card.state), (2, true, TaskState::Landed));
    assert_has(
        &each(&task.diff.files.items, "path").to_string(),
        &["TASK-1.txt", "try-1", "try-2"],
    );

    let [first, second] = &task.rounds.items[..] else { panic!("{:?}", task.rounds) };
    assert_eq!(each(&first.agents, "role"), json!(["worker", "reviewer"]));
    let (proof, finding) = (first.proof.as_ref().unwrap(), &first.reviews[0].findings.items[0]);
    assert_eq!(
        (proof.holds, proof.red.exit, &*proof.red.command),
        (true, Some(1), "test -e TASK-1.txt")
    );
    assert_eq!((&*finding.title, finding.missing, first.reviews[0].passed), ("Flaw", true, false));
    assert_eq!(first.setback.as_ref().unwrap().stage, "review");
    assert_eq!(each(&second.gates, "stage"), json!(["lane", "landing"]));
    let log = view.log(&second.gates[1].run.log, &LogQuery::default()).unwrap().unwrap();
    assert_has(&log.text, &["gate at landing"]);

    let repair = second.agents[0].node;
    assert_eq!(each(view.diff(&around(&w), repair).unwrap().files.items, "path"), json!(["try-2"]));
    let prompt = view.step(repair).unwrap().unwrap().calls.items[0].prompt.clone().unwrap();
    assert_has(&prompt.text, &["Flaw"]);
    assert_eq!(each(view.spend().parts, "label"), json!(["Job 1"]));
    assert!(view.task(&around(&w), "TASK-9").unwrap().is_none());
    w.lanework("logs --step TASK-1").exits(0).says("Flaw").never_says("composing a batch");
}

#[test]
fn a_live_board_shows_lanes_and_the_timeline_keeps_them() {
    let roles = r#"worker() { touch "$OUT/$task"; await go; build; }"#;
    let w = board(3, roles, |w| w.task(3, "dependencies: [TASK-1]"));
    let running = w.work("--lanes 2").spawn();
    w.wait_for_file("TASK-1");
    w.wait_for_file("TASK-2");
    let mut view = view(&w);
    let cards = view.board(&BoardQuery::default()).tasks.items;
    assert_eq!(each(&cards, "phase"), json!(["building", "building", null]));
    assert_eq!(
        (each(&cards, "lane"), &cards[2].after[..]),
        (json!([1, 2, null]), &["TASK-1".to_owned()][..])
    );
    let work = tree(&view).children.items.into_iter().find(|it| it.planned == Some(3)).unwrap();
    assert_eq!(each(work.children.items, "state"), json!(["running", "running", "pending"]));

    w.out.write("go", "");
    running.exits(0);
    assert!(view.refresh().unwrap());
    let query = BoardQuery { state: Some(TaskState::Landed), offset: 1, limit: Some(1) };
    let page = view.board(&query);
    assert_eq!(
        (each(page.tasks.items, "id"), page.tasks.left_out, page.counts.landed),
        (json!(["TASK-2"]), 2, 3)
    );

    let timeline = view.timeline(&TimelineQuery::default());
    let rows = &timeline.rows.items;
    assert_eq!(rows.iter().filter(|row| row.kind == RowKind::Lane).count(), 2);
    assert_has(&each(rows, "label").to_string(), &["Lane 2", "Review", "Gate", "Queue"]);
    assert_eq!(each(&rows[0].spans[..4], "kind"), json!(["prepare", "build", "proof", "gate"]));
    assert!(rows.iter().all(|row| row.spans.is_sorted_by(|a, b| a.end <= b.start)));
    assert_eq!(each(timeline.marks.items, "kind"), json!(["landed", "landed", "landed"]));
}

#[test]
fn a_tasks_question_names_it_once_on_the_timeline_and_in_a_notice() {
    let roles = r#"worker() {
        result '{"status": "blocked", "summary": "Which unit?", "check": null, "tests": []}'; }"#;
    let w = board(1, roles, |_| ());
    w.work("--notify").arg(r#"echo "$LANEWORK_NOTICE_TEXT" >> "$OUT/told""#).exits(3);
    let marks = view(&w).timeline(&TimelineQuery::default()).marks.items;
    assert!(marks[0].label.starts_with("TASK-1 (Job 1) is blocked"), "{}", marks[0].label);
    assert_has(&w.out.read("told"), &["has a question: TASK-1 (Job 1) is blocked"]);
}
