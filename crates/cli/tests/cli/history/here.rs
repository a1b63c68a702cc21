//! Rollback in a folder that is the user's.

use lanework_testkit::{KILLED, Signal, World};

use super::{flow, log};

const TWO_STEPS: &str = "steps: [{id: a, agent: A.}, {id: b, agent: B.}]";

fn ran(stub: &str) -> World {
    let w = flow(TWO_STEPS, stub);
    w.project.write("theirs", "one\n");
    w.project.write(".gitignore", ".env\n");
    w.project.write(".env", "private\n");
    w.commit_all();
    w.start("").exits(0);
    w
}

#[test]
fn only_the_runs_own_changes_are_undone() {
    let w = ran("echo $step >> log; [ $step = a ] || { rm theirs; echo new > made; }");
    w.project.write("mine", "mine\n");
    w.git("add mine");
    w.lanework("rollback --to a").exits(0);
    assert_eq!((log(&w), w.project.read("theirs")), (vec!["a".into()], "one\n".into()));
    assert_eq!(w.git("status --porcelain"), "A  mine\n?? log\n");
}

#[test]
fn a_file_that_was_edited_since_is_refused() {
    let w = ran("echo $step >> log; echo $step > other");
    w.project.write("log", "a\nb\nmine\n");
    let before = w.project.files();
    w.lanework("rollback --to a").exits(1).says("edited after the run changed them: log\n");
    assert_eq!((w.project.files(), &w.status().state[..]), (before, "done"));
    w.lanework("rollback --to a --force").exits(0);
    assert_eq!((log(&w), w.project.read("other")), (vec!["a".into()], "a\n".into()));
    w.checkpoints("show refs/lanework/rollback/1/before:log").says("mine");
}

#[test]
fn an_edit_between_two_steps_is_the_users_too() {
    let yaml = "steps: [{id: a, agent: A.}, {id: q, ask: 'On?'}, {id: b, agent: B.}]";
    let w = flow(yaml, "echo $step >> log");
    w.start("").exits(3);
    w.project.write("log", "a\nmine\n");
    w.lanework("answer q yes").exits(0);
    w.lanework("resume").exits(0);
    w.lanework("rollback --before a").exits(1).says("log");
    w.lanework("rollback --to a").exits(0);
    assert_eq!(log(&w), ["a", "mine"]);
}

#[test]
fn a_file_that_a_step_only_exposed_stays() {
    let w = ran("[ $step = a ] || : > .gitignore");
    w.lanework("rollback --to a").exits(0);
    assert_eq!(w.project.read(".gitignore") + &w.project.read(".env"), ".env\nprivate\n");
}

#[test]
fn an_ignored_file_that_a_write_step_wrote_goes_back() {
    let step = |id| format!("{{id: {id}, write: notes.log, text: {id}, append: true}}");
    let w = flow(&format!("steps: [{}, {}]", step("a"), step("b")), "");
    w.project.write(".gitignore", "*.log\n");
    w.project.write("notes.log", "mine ");
    w.start("").exits(0);
    w.lanework("rollback --before a").exits(0);
    assert_eq!(w.project.read("notes.log"), "mine ");
}

#[test]
fn what_changed_around_a_crash_may_be_anyones() {
    let w = flow(TWO_STEPS, "echo $step >> log; [ $step = a ] || hang");
    let running = w.start("").spawn();
    w.wait_for_hang();
    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.lanework("rollback --to a").exits(1).says("while a step was cut off").says("log");
    w.lanework("rollback --to a --force").exits(0);
    assert_eq!(log(&w), ["a"]);
}

#[test]
fn a_folder_too_big_to_keep_is_still_worked_in() {
    let w = flow(TWO_STEPS, "echo $step >> log");
    w.project.write("big", vec![b'x'; 2 << 20]);
    w.start("").env("LANEWORK_HISTORY_MB", "lots").exits(1).says("not a whole number");
    w.start("").env("LANEWORK_HISTORY_MB", "1").exits(0).says("over 1 MB");
    w.lanework("rollback --to a").exits(1).says("no history").says("--keep-files");
    w.lanework("diff b").exits(1).says("no history");
    w.lanework("rollback --to a --keep-files").exits(0);
    w.lanework("resume").exits(0);
    assert_eq!(log(&w), ["a", "b", "b"]);
}

#[test]
fn an_ignored_file_that_a_step_only_added_to_git_stays() {
    let w = ran("[ $step = a ] || { git add -f .env; echo new > made; }");
    w.lanework("rollback --to a").exits(0);
    assert_eq!((w.project.read(".env"), w.project.has("made")), ("private\n".into(), false));
}

#[test]
fn a_file_of_the_users_in_the_way_of_one_that_returns_is_refused() {
    let w = ran(
        "if [ $step = a ]; then mkdir d; echo a > d/a; else rm -r d theirs; mkdir theirs; echo b > theirs/b; fi",
    );
    w.project.write("d", "mine\n");
    w.project.write("theirs/mine", "mine\n");
    let before = w.project.files();
    w.lanework("rollback --to a").exits(1).says("changed them: d, theirs/mine\n");
    assert_eq!(w.project.files(), before);
    w.lanework("rollback --to a --force").exits(0);
    assert_eq!(w.project.read("d/a") + &w.project.read("theirs"), "a\none\n");
    w.checkpoints("show refs/lanework/rollback/1/before:theirs/mine").says("mine");
}

#[test]
fn a_command_that_was_to_run_once_is_named_when_it_is_undone() {
    let w = flow("steps: [{id: a, run: 'true'}, {id: publish, run: 'true', once: true}]", "");
    w.start("").exits(0);
    w.lanework("rollback --before a").exits(0).says("despite `once: true`: publish\n");
}
