//! The first screen, from its file and from a fold.

use std::fs;

use lanework_runtime::{Home, RunDir, RunState, Status};
use lanework_testkit::{KILLED, Signal, Value, World, json, wait_for};
use lanework_views::{Overview, RunQuery, RunView, runs};
use lanework_workflow::schema::Schema;

use super::{board, dir, each, flow, view};

const ASKS: &str = "name: shipping
steps:
  - { id: a, agent: Do a }
  - { id: b, agent: Do b }
  - { id: ship, ask: 'Land **it**?', choices: [land, hold] }
  - { id: c, agent: Do c }";

fn stored(dir: &RunDir) -> Vec<u8> {
    fs::read(dir.overview()).unwrap()
}

/// The overview, which the file as it stands must give just as a fold does.
#[track_caller]
fn from_the_file(w: &World) -> Value {
    let dir = dir(w);
    let before = stored(&dir);
    let read = as_folded(w);
    assert!(stored(&dir) == before, "a reader had to store it again");
    read
}

#[track_caller]
fn as_folded(w: &World) -> Value {
    let (read, view) = (json!(Overview::read(&dir(w)).unwrap()), view(w));
    assert_eq!(read, json!(view.overview()));
    let status = w.lanework("status --json").exits(0).json();
    assert_eq!(json!(view.status()), status);
    for field in ["run", "state", "reason", "cost_usd", "elapsed_ms", "forked_from"] {
        assert_eq!(read[field], status[field], "{field}");
    }
    assert_eq!(read["series"].as_array().unwrap().last().unwrap()["cost_usd"], status["cost_usd"]);
    read
}

#[test]
fn the_file_follows_a_run_through_a_question_an_answer_at_rest_and_its_end() {
    let w = flow(ASKS, "spend 0.25");
    w.start("--max-cost 5").exits(3);
    let waiting = from_the_file(&w);
    assert_eq!(each(&waiting["questions"]["items"], "id"), json!(["ship"]));
    assert_eq!(
        waiting["questions"]["items"][0]["text"]["elements"][0]["children"][1]["type"],
        "strong"
    );
    assert_eq!(
        (&waiting["controls"], &waiting["max_cost_usd"]),
        (&json!(["resume", "fork"]), &json!(5.0))
    );

    let mut open = view(&w);
    assert!(!open.refresh().unwrap());
    w.lanework("answer ship land").exits(0);
    let answered = from_the_file(&w);
    assert_eq!(answered["questions"]["items"], json!([]));
    assert_eq!(each(&answered["needs"]["items"], "kind"), json!(["answered"]));
    assert!(open.refresh().unwrap());
    assert_eq!(json!(open.overview()), answered);

    w.lanework("resume").exits(0);
    let done = from_the_file(&w);
    assert_eq!(each(&done["series"], "cost_usd"), json!([0.0, 0.25, 0.5, 0.75]));
    assert_eq!((&done["steps"]["done"], &done["controls"]), (&json!(4), &json!(["fork"])));
    assert!(open.refresh().unwrap());
    assert_eq!(json!(open.overview()), done);
}

#[test]
fn a_reader_trusts_a_file_that_fits_and_replaces_any_other() {
    let w = flow(ASKS, "spend 0.25");
    w.start("").exits(3);
    let other = stored(&dir(&w));
    w.start("--start-new").exits(3);
    let (dir, expected) = (dir(&w), from_the_file(&w));
    let whole = String::from_utf8(stored(&dir)).unwrap();

    fs::write(dir.overview(), whole.replace("shipping", "marked")).unwrap();
    assert_eq!(Overview::read(&dir).unwrap().headline.name, "marked");

    let of_a_later_release = whole.replace("shipping", "marked").replacen("overview", "later", 1);
    for bad in [&b"\xff{"[..], b"", &whole.as_bytes()[..200], of_a_later_release.as_bytes(), &other]
    {
        fs::write(dir.overview(), bad).unwrap();
        assert_eq!(json!(Overview::read(&dir).unwrap()), expected);
        assert_eq!(stored(&dir), whole.as_bytes());
    }
    fs::remove_file(dir.overview()).unwrap();
    assert_eq!(as_folded(&w), expected);
}

#[test]
fn a_file_that_cannot_be_written_stops_nothing() {
    let w = flow(ASKS, "spend 0.25");
    w.start("").exits(3);
    let file = dir(&w).overview();
    fs::remove_file(&file).unwrap();
    fs::create_dir(&file).unwrap();
    w.lanework("answer ship land").exits(0);
    w.lanework("resume").exits(0).never_says("overview");
    assert_eq!(as_folded(&w)["state"], "done");
    let left = w.status().directory.names();
    assert!(!left.iter().any(|name| name.contains("overview")), "{left:?}");
}

#[test]
fn a_live_run_shows_what_is_running_and_a_killed_one_that_it_needs_resuming() {
    let w = flow(ASKS, r#"spend 0.25; [ $step.$n != b.1 ] || { echo Reading; hang; }"#);
    let running = w.start("").spawn();
    w.wait_for_hang();
    let dir = dir(&w);
    wait_for("the file to catch up", || {
        let Overview { running, headline, .. } = Overview::read(&dir).unwrap();
        headline.cost.0.usd.dollars() == 0.5 && running.items.iter().any(|it| it.activity.is_some())
    });
    let live = json!(Overview::read(&dir).unwrap());
    assert_eq!(live["controls"], json!(["pause", "drain", "stop"]));
    let at_work = &live["running"]["items"][0];
    assert_eq!((&at_work["name"], &at_work["activity"]), (&json!("b"), &json!("Reading")));

    running.signal(Signal::KILL);
    running.exits(KILLED);
    wait_for("the lock to go", || !dir.is_live());
    let crashed = json!(Overview::read(&dir).unwrap());
    assert_eq!((&crashed["state"], &crashed["running"]["items"]), (&json!("stopped"), &json!([])));
    assert_eq!(each(&crashed["needs"]["items"], "kind"), json!(["crashed"]));
    assert_eq!((&crashed["steps"]["unfinished"], &crashed["cost_usd"]), (&json!(1), &json!(0.5)));
    w.lanework("resume").exits(3);
    from_the_file(&w);
}

#[test]
fn after_a_crash_at_any_point_the_file_says_how_far_behind_it_is_until_a_view_mends_it() {
    let mut lagged = false;
    for point in [5, 8, 11, 14] {
        let w = flow(ASKS, "spend 0.25");
        w.start("").env("LANEWORK_CRASH_AT", point.to_string()).exits(KILLED);
        let dir = dir(&w);
        wait_for("the lock to go", || !dir.is_live());
        let first = Overview::read(&dir).unwrap();
        assert_eq!(first.state, RunState::Stopped);
        assert_eq!(first.cursor + first.behind, RunView::open(&dir).unwrap().cursor());
        lagged |= first.behind > 0;
        assert_eq!(from_the_file(&w)["behind"], 0);
    }
    assert!(lagged);
}

#[test]
fn a_rollback_and_a_fork_leave_no_stale_screen() {
    let w = flow(ASKS, "spend 0.25");
    w.start("").exits(3);
    w.lanework("rollback --to a").exits(0);
    let back = as_folded(&w);
    assert_eq!((&back["steps"]["done"], &back["cost_usd"]), (&json!(1), &json!(0.5)));
    assert_eq!(back["questions"]["items"], json!([]));
    w.lanework("resume").exits(3);
    assert_eq!(from_the_file(&w)["cost_usd"], 0.75);

    w.lanework("fork --at a").exits(3);
    let fork = from_the_file(&w);
    assert_eq!(fork["forked_from"], back["run"]);
    assert_eq!(each(&fork["series"], "cost_usd"), json!([0.0, 0.25]));
}

#[test]
fn a_failure_and_a_spent_budget_are_needs() {
    let w = flow(ASKS, "spend 0.25; [ $step = a ]");
    w.start("--max-cost 0.25").exits(3);
    assert_eq!(each(&from_the_file(&w)["needs"]["items"], "kind"), json!(["budget"]));
    w.lanework("resume --max-cost 9").exits(1);
    let need = &from_the_file(&w)["needs"]["items"][0];
    assert_eq!(
        (&need["kind"], &need["node"]),
        (&json!("failure"), &json!(super::node(&view(&w), "b")))
    );
}

#[test]
fn long_lists_are_cut_and_answers_let_other_questions_in() {
    let w = flow(
        "steps:
          - { id: turns, loop: 130, steps: [{ id: a, agent: Do a }] }
          - { id: all, forEach: range(25) | list, limit: 25, steps: [{ id: q, ask: 'Why {{ item }}?' }] }",
        "spend 0.01",
    );
    w.start("--sandbox off").exits(3);
    let cut = from_the_file(&w);
    assert_eq!(cut["questions"]["left_out"], 5);
    assert!((30..=120).contains(&cut["series"].as_array().unwrap().len()));
    assert_eq!(cut["recent"].as_array().unwrap().len(), 12);
    w.lanework("answer q[0] because").exits(0);
    let questions = &as_folded(&w)["questions"];
    assert_eq!(
        (&questions["left_out"], &questions["items"][19]["id"]),
        (&json!(4), &json!("q[20]"))
    );
}

#[test]
fn a_board_run_says_what_landed_and_what_is_parked_in_json_that_meets_its_schemas() {
    let w =
        board(2, "reviewer() { if [ $task = TASK-1 ]; then reject Flaw; else pass; fi; }", |_| {});
    w.work("").exits(3);
    let shown = from_the_file(&w);
    let landed = &shown["landed"]["items"][0];
    assert_eq!((&landed["title"], &landed["proved"]), (&json!("Job 2"), &json!(true)));
    assert_eq!(landed["commit"], w.git("rev-parse HEAD").trim());
    assert_eq!(each(&shown["needs"]["items"], "task"), json!(["TASK-1"]));
    assert_eq!((&shown["tasks"]["parked"], &shown["controls"]), (&json!(1), &json!(["resume"])));

    let generator =
        || schemars::generate::SchemaSettings::default().for_serialize().into_generator();
    let status =
        (generator().into_root_schema_for::<Status>(), w.lanework("status --json").exits(0).json());
    for (schema, value) in [status, (generator().into_root_schema_for::<Overview>(), shown)] {
        let mut schema = schema.to_value();
        schema["additionalProperties"] = json!(false);
        Schema::new(&schema).unwrap().check(&value).unwrap();
    }
    w.lanework("answer TASK-1 skip").exits(0);
    assert_eq!(each(&from_the_file(&w)["needs"]["items"], "kind"), json!(["answered"]));
}

#[test]
fn runs_come_newest_first_in_pages_and_a_damaged_one_is_a_row() {
    let w = flow(ASKS, "spend 0.25");
    let start = |_| {
        w.start("--start-new").exits(3);
        w.status()
    };
    let started: Vec<_> = (0..3).map(start).collect();
    started[0].directory.write(".lanework/journal.db", "not a journal");
    let list = |cwd, query| runs(&Home::at(w.state.0.clone()), cwd, &query).unwrap();

    let first = list(&w.project.0, RunQuery { limit: Some(2), ..RunQuery::default() });
    assert_eq!(each(&first.runs, "run"), json!([started[2].run, started[1].run]));
    let row = &first.runs[0];
    assert_eq!((row.here, row.open_questions, row.cost.0.usd.dollars()), (true, 1, 0.5));
    let second = list(&w.out.0, RunQuery { before: first.next, ..RunQuery::default() });
    let [row] = &second.runs[..] else { panic!("{second:?}") };
    assert_eq!((row.state, row.here, &second.next), (None, false, &None));
    assert!(row.problem.as_ref().unwrap().contains("damaged"));
    assert!(list(&w.out.0, RunQuery { here: true, ..RunQuery::default() }).runs.is_empty());
}
