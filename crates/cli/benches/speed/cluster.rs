//! How a board of waiting agents speeds up with workers, and how soon a killed worker's task goes on.

use lanework_testkit::{Running, Temporal, World, wait_for};

use crate::measure::{Pair, left_out, project, seconds, seconds_of};

const TASKS: u32 = 16;
const LANES_EACH: u32 = 2;
const WORKERS: u32 = 4;
/// All the machines share this one, so shorter waits would measure its cores.
const CREW: &str = "worker() { sleep 24; build; }\nreviewer() { sleep 6; pass; }";

pub fn measure() {
    if !cfg!(feature = "cluster") {
        return left_out("it needs `--features cluster`, and Temporal, which tools/test fetches");
    }
    Pair(seconds_with(WORKERS), seconds_with(1))
        .report(&format!("a board on {WORKERS} workers / on one"), Some(0.31));
    Pair(take_over(), 60.0)
        .report("from a worker's death until another has its task / a minute", Some(1.0));
}

fn cluster(tasks: u32, crew: &str) -> (World, Temporal) {
    let w = project(0);
    w.board(tasks);
    w.crew(crew);
    w.commit_all();
    let temporal = Temporal::start(&w);
    (w, temporal)
}

fn worker(w: &World, temporal: &Temporal, number: u32) -> Running {
    let worker = temporal.worker(w, &format!("worker-{number}"), LANES_EACH).spawn();
    wait_for("the worker", || worker.stdout().contains("takes orders"));
    worker
}

fn seconds_with(workers: u32) -> f64 {
    let (w, temporal) = cluster(TASKS, CREW);
    let _workers = Vec::from_iter((0..workers).map(|number| worker(&w, &temporal, number)));
    let seconds =
        seconds(w.work(&format!("--lanes {} {}", workers * LANES_EACH, temporal.flags())));
    assert_eq!(w.landed().len(), TASKS as usize);
    seconds
}

fn take_over() -> f64 {
    let (w, temporal) = cluster(1, "worker() { hang; }");
    let doomed = worker(&w, &temporal, 0);
    let _run = w.work(&temporal.flags()).spawn();
    w.wait_for_hang();
    let _heir = worker(&w, &temporal, 1);
    drop(doomed);
    seconds_of(|| w.wait_for_hang())
}
