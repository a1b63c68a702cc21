//! Loading and selecting 5,000 tasks, side by side with `backlog task list --plain`.
//!
//! The two take turns on one generated board, after a turn each to warm the page cache. The CLI's time
//! includes its start-up, which is also measured alone so that it can be taken out.

#[path = "../tests/boards/cli.rs"]
mod cli;

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use lanework_boards::{Board, Wanted};

const TASKS: usize = 5000;
const TURNS: usize = 5;
const TARGET_RATIO: f64 = 20.0;

fn main() -> ExitCode {
    if !cli::program().exists() {
        eprintln!("Backlog.md is not installed in target/agents. tools/test fetches it.");
        return ExitCode::FAILURE;
    }
    let project = tempfile::tempdir().unwrap();
    let top = project.path();
    generate(top);
    let ours = || {
        let board = Board::find(top, None).unwrap().unwrap();
        let selection = board.select(&board.load().unwrap(), &Wanted::default()).unwrap();
        assert_eq!((selection.taken.len(), selection.problems.len()), (TASKS, 0));
    };
    let theirs = || {
        let listed = cli::run(top, &["task", "list", "--plain"]).unwrap();
        assert_eq!(listed.matches("TASK-").count(), TASKS);
    };
    let start_up = || drop(cli::run(top, &["--version"]).unwrap());
    let turns: Vec<_> =
        (0..=TURNS).map(|_| [seconds(ours), seconds(theirs), seconds(start_up)]).collect();
    let [ours, theirs, start_up] =
        [0, 1, 2].map(|at| median(turns[1..].iter().map(|turn| turn[at])));

    let ratio = theirs / ours;
    println!("{TASKS} tasks, median of {TURNS} turns");
    println!("  find, load and select      {ours:.3} s");
    println!("  backlog task list --plain  {theirs:.3} s, of which {start_up:.3} s is start-up");
    println!(
        "  {ratio:.0} times faster ({:.0} without start-up); the target is {TARGET_RATIO}",
        (theirs - start_up) / ours
    );
    if ratio >= TARGET_RATIO { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn generate(top: &Path) {
    let tasks = top.join("backlog/tasks");
    fs::create_dir_all(&tasks).unwrap();
    let config = "project_name: Bench\ncheck_active_branches: false\nremote_operations: false\n";
    fs::write(top.join("backlog/config.yml"), config).unwrap();
    let description =
        "Entries outlive the time that the user gave them. Drop each when it is read.\n".repeat(6);
    for n in 1..=TASKS {
        let after = if n > 1 { format!("\n  - TASK-{}", n / 2) } else { " []".to_owned() };
        let priority = ["high", "medium", "low"][n % 3];
        let task = format!(
            "---\nid: TASK-{n}\ntitle: 'Cache: expire the entries of part {n}'\nstatus: To Do\nassignee: []\n\
             created_date: '2026-03-01 09:30'\nlabels:\n  - cache\n  - bug\ndependencies:{after}\n\
             priority: {priority}\nordinal: {n}000\n---\n\n## Description\n\n\
             <!-- SECTION:DESCRIPTION:BEGIN -->\n{description}<!-- SECTION:DESCRIPTION:END -->\n\n\
             ## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 An expired entry is fetched again\n\
             - [ ] #2 A fresh entry is kept\n<!-- AC:END -->\n"
        );
        fs::write(tasks.join(format!("task-{n} - Cache-expire-part-{n}.md")), task).unwrap();
    }
}

fn seconds(work: impl Fn()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn median(times: impl Iterator<Item = f64>) -> f64 {
    let mut times: Vec<f64> = times.collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
