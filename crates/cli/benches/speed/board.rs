//! Reading a large board, beside Backlog.md's own program.

use lanework_boards::{Board, Wanted};
use lanework_testkit::{find_program, in_repository};

use crate::measure::{Pair, left_out, project, seconds_of};

const TASKS: u32 = 5_000;

pub fn measure() {
    let backlog = in_repository("target/agents/node_modules/.bin/backlog");
    let Some(node) = find_program("node").filter(|_| backlog.exists()) else {
        return left_out("it needs Backlog.md, which tools/test fetches");
    };
    let w = project(0);
    let config = "project_name: Bench\ncheck_active_branches: false\nremote_operations: false\n";
    w.project.write("backlog/config.yml", config);
    w.task(1, "");
    for number in 2..=TASKS {
        let (after, priority) = (number / 2, ["high", "medium", "low"][number as usize % 3]);
        let fields =
            format!("labels: [cache, bug]\ndependencies: [TASK-{after}]\npriority: {priority}");
        w.task(number, &fields);
    }
    let ours = || {
        let board = Board::find(&w.project.0, None).unwrap().unwrap();
        let selection = board.select(&board.load().unwrap(), &Wanted::default()).unwrap();
        assert_eq!((selection.taken.len(), selection.problems.len()), (TASKS as usize, 0));
    };
    let theirs = || {
        let listed = w.program(&node).arg(&backlog).words("task list --plain").exits(0);
        assert_eq!(listed.stdout.matches("TASK-").count(), TASKS as usize);
    };
    Pair::median_of(5, || Pair(seconds_of(ours), seconds_of(theirs)))
        .report(&format!("loading and selecting {TASKS} tasks / `backlog task list`"), Some(0.05));
}
