//! How a board of waiting agents speeds up with workers, and how soon a killed worker's task goes on.

use std::time::Instant;

use lanework_testkit::{Running, Temporal, World, wait_for};

const TASKS: u32 = 16;
const LANES_EACH: u32 = 2;
const WORKERS: u32 = 4;
/// All the machines share this one, so shorter waits would measure its cores.
const CREW: &str = "worker() { sleep 24; build; }\nreviewer() { sleep 6; pass; }";

fn main() {
    let speed_up = seconds_with(1) / seconds_with(WORKERS);
    println!("{speed_up:6.2}  {WORKERS} workers' speed / one's (target: at least 3.2)");
    println!(
        "{:6.2}  from a worker's death until another has its task / a minute (target: at most 1)",
        take_over() / 60.0
    );
}

fn cluster(tasks: u32, crew: &str) -> (World, Temporal) {
    let w = World::new(env!("CARGO_BIN_EXE_lanework"));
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
    let start = Instant::now();
    let mut run = w.work(&format!("--lanes {} {}", workers * LANES_EACH, temporal.flags())).spawn();
    while !run.has_ended() {
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    let seconds = start.elapsed().as_secs_f64();
    run.exits(0);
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
    let start = Instant::now();
    w.wait_for_hang();
    start.elapsed().as_secs_f64()
}
