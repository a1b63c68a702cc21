//! What a task costs from lane to landing, and how close a board comes to its best schedule.

use lanework_testkit::{Invocation, World};

use crate::measure::{FEW_FILES, Pair, install, project, report, seconds, seconds_and_peak};

const TASKS: u32 = 40;
const LANES: u32 = 4;

/// It does less than the test crew, so that the orchestration is what is measured.
pub const CREW: &str = r#"case $LANEWORK_ROLE in
reviewer) echo '{"verdict": "PASS", "summary": "", "findings": []}' ;;
*) [ -z "$PAUSE" ] || sleep "$PAUSE"
   : > "$LANEWORK_TASK"
   echo "{\"status\": \"complete\", \"summary\": \"\", \"check\": \"test -e $LANEWORK_TASK\", \"tests\": []}" ;;
esac > "$LANEWORK_RESULT""#;

pub fn measure() {
    Pair::median_of(5, || Pair(worked(), by_shell())).each_of(TASKS).report(
        "a task proved, reviewed, gated and landed / a shell's worktree and merge",
        Some(1.0),
    );

    let (chains, length, pause) = (8, 3, 6);
    let (w, count) = (world(), chains * length);
    w.board(count);
    for number in chains + 1..=count {
        w.task(number, &format!("dependencies: [TASK-{}]", number - chains));
    }
    w.commit_all();
    let wall = seconds(work(&w, chains).env("PAUSE", pause.to_string()));
    assert_eq!(w.landed().len(), count as usize);
    Pair(wall, f64::from(length * pause))
        .report(&format!("{chains} chains of {length} tasks / their critical path"), Some(1.15));
}

pub fn measure_many_lanes() {
    let (tasks, lanes, pause) = (1_000, 64, 10);
    let w = world();
    w.board(tasks);
    w.commit_all();
    let (wall, peak) = seconds_and_peak(work(&w, lanes).env("PAUSE", pause.to_string()));
    assert_eq!(w.landed().len(), tasks as usize);
    Pair(wall, f64::from(tasks.div_ceil(lanes) * pause)).report(
        &format!("{tasks} tasks of {pause} s in {lanes} lanes / the best schedule"),
        Some(1.1),
    );
    report(peak, "MB at the peak of that run", Some(100.0));
}

fn world() -> World {
    let w = project(FEW_FILES);
    install(&w, "crew", CREW);
    w
}

pub fn work(w: &World, lanes: u32) -> Invocation {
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
