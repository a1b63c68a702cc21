//! Lanes on workers, through a real Temporal server.

pub mod faults;
pub mod on_claude;
pub mod refusals;
pub mod working;

use lanework_testkit::{Running, Temporal, World, wait_for};

pub fn is_available() -> bool {
    cfg!(feature = "cluster") && Temporal::program().is_some()
}

/// A committed board. Each agent's call adds `WORKER TASK ROLE` to `$OUT/places`.
fn board(w: &mut World, count: u32, roles: &str) -> Temporal {
    board_with(w, count, roles, |_| {})
}

fn board_with(w: &mut World, count: u32, roles: &str, prepare: impl FnOnce(&World)) -> Temporal {
    w.set("WORKER", "coordinator");
    w.out.write("places", "");
    w.board(count);
    w.crew(&format!("echo $WORKER $task $role >> \"$OUT/places\"\n{roles}"));
    prepare(w);
    w.commit_all();
    Temporal::start(w)
}

fn ready(worker: lanework_testkit::Invocation) -> Running {
    let worker = worker.spawn();
    wait_for("the worker", || worker.stdout().contains("takes orders"));
    worker
}

/// The worker of each call of one role for a task.
fn places(w: &World, task: &str, role: &str) -> Vec<String> {
    let places = w.out.read("places");
    let own = places.lines().filter_map(|line| line.strip_suffix(&format!(" {task} {role}")));
    own.map(String::from).collect()
}

#[track_caller]
fn assert_each_landed_once(w: &World, count: u32) {
    let mut landed = w.landed();
    landed.sort();
    assert_eq!(landed, Vec::from_iter((1..=count).map(|it| format!("TASK-{it}"))));
}

fn on_exchange(w: &World) -> String {
    w.git("--git-dir ../exchange.git for-each-ref --format=%(refname)")
}

fn wait_for_note(w: &World, task: &str, words: &str) {
    w.wait_for_status(words, |status| {
        status
            .tasks
            .iter()
            .any(|it| it.id == task && it.note.as_ref().is_some_and(|note| note.contains(words)))
    });
}
