//! What a task costs from lane to landing, beside a shell that only makes a worktree and merges it,
//! and how close a board's wall time comes to its critical path.

use std::time::Instant;

use lanework_testkit::{Invocation, World};

const FILES: usize = 200;
const TASKS: u32 = 40;
const LANES: u32 = 4;
const CHAINS: u32 = 8;
const CHAIN_LENGTH: u32 = 3;
const BUILD_SECONDS: u32 = 6;

/// It does less than the test crew, so that the orchestration is what is measured.
const CREW: &str = r#"#!/bin/sh
case $LANEWORK_ROLE in
reviewer) echo '{"verdict": "PASS", "summary": "", "findings": []}' ;;
*) [ -z "$PAUSE" ] || sleep "$PAUSE"
   : > "$LANEWORK_TASK"
   echo "{\"status\": \"complete\", \"summary\": \"\", \"check\": \"test -e $LANEWORK_TASK\", \"tests\": []}" ;;
esac > "$LANEWORK_RESULT"
"#;

fn main() {
    let mut ratios = [(); 3].map(|()| worked() / by_shell());
    ratios.sort_by(f64::total_cmp);
    println!(
        "{:6.2}  a landed task / a shell's worktree and merge (target: at most 1.5)",
        ratios[1]
    );

    let (w, count) = (world(), CHAINS * CHAIN_LENGTH);
    w.board(count);
    (CHAINS + 1..=count)
        .for_each(|it| w.task(it, &format!("dependencies: [TASK-{}]", it - CHAINS)));
    w.commit_all();
    let wall = seconds(work(&w, CHAINS).env("PAUSE", BUILD_SECONDS.to_string()));
    assert_eq!(w.landed().len(), count as usize);
    let ratio = wall / f64::from(CHAIN_LENGTH * BUILD_SECONDS);
    println!("{ratio:6.2}  wall time / the critical path (target: at most 1.15)");
}

fn world() -> World {
    let w = World::new(env!("CARGO_BIN_EXE_lanework"));
    for number in 0..FILES {
        w.project.write(&format!("src/{number}.txt"), format!("{number}\n").repeat(300));
    }
    w.root.write("crew.sh", CREW);
    w.program("install").words("../crew.sh ../bin/crew").exits(0);
    w
}

fn work(w: &World, lanes: u32) -> Invocation {
    w.lanework(&format!("work --agent exec:crew --sandbox off --lanes {lanes}"))
}

fn worked() -> f64 {
    let w = world();
    w.board(TASKS);
    w.commit_all();
    let seconds = seconds(work(&w, LANES));
    assert_eq!(w.landed().len(), TASKS as usize);
    seconds
}

fn by_shell() -> f64 {
    let w = world();
    w.commit_all();
    let seconds = seconds(w.shell(&format!(
        r#"set -e
        for n in $(seq {TASKS}); do
            git worktree add -q -b task$n ../task$n main
            (cd ../task$n; LANEWORK_TASK=T$n LANEWORK_RESULT=/dev/null crew; git add -A; git commit -qm $n) &
            [ $((n % {LANES})) != 0 ] || wait
        done
        for n in $(seq {TASKS}); do git merge -q --no-edit task$n; git worktree remove ../task$n; done"#
    )));
    assert!(w.project.has("T1") && w.project.has(&format!("T{TASKS}")));
    seconds
}

fn seconds(invocation: Invocation) -> f64 {
    let start = Instant::now();
    invocation.exits(0);
    start.elapsed().as_secs_f64()
}
