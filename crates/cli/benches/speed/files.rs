//! Checkpoints, lanes, steps and tasks in a repository of 100,000 files.

use std::collections::BTreeMap;
use std::time::SystemTime;

use lanework_git::{NewCommit, Selection, Store};
use lanework_lanes::{Direct, Kit, Repo};
use lanework_testkit::{Invocation, World};

use crate::measure::{Pair, install, median, project, seconds, seconds_of};
use crate::tasks::{CREW, work};

const FILES: usize = 100_000;
const TURNS: usize = 9;
const COMMIT: &str = "git add -A; git commit -qm step";

struct All;

impl Selection for All {
    fn includes(&self, _: &str) -> bool {
        true
    }

    fn may_include_under(&self, _: &str) -> bool {
        true
    }
}

pub fn measure() {
    let w = project(FILES);
    w.shell("git config --global gc.auto 0; git init -qb main").exits(0);
    let first_commit = seconds(w.shell(COMMIT));
    seconds(w.shell("git gc -q; sync"));
    let commit = checkpoints(&w, first_commit);
    steps(&w, first_commit, commit);
    let worktree = seconds(w.shell("git worktree add -q ../linked"));
    lanes(&w, worktree);
    tasks(&w, worktree);
}

/// Returns what git takes to commit one changed file.
fn checkpoints(w: &World, first_commit: f64) -> f64 {
    let mut store = Store::open(&w.root.path("store"), &w.project.0).unwrap();
    let mut commit =
        NewCommit { reference: "refs/heads/run".into(), parent: None, message: "step".into() };
    let mut checkpoint =
        || seconds_of(|| commit.parent = Some(store.checkpoint(&All, &commit).unwrap()));
    Pair(checkpoint(), first_commit).report("the first checkpoint / git's first commit", None);
    let pair = Pair::median_of(2 * TURNS + 1, || {
        w.project.write("log", fastrand::u64(..).to_string());
        Pair(checkpoint(), seconds(w.shell(COMMIT)))
    });
    pair.report("a checkpoint of one changed file / git add and commit", Some(0.5));
    pair.1
}

fn steps(w: &World, first_commit: f64, commit: f64) {
    install(w, "step", r#"date +%s.%N | tee log >> "$OUT/times""#);
    w.workflow(&format!("steps: [{{id: all, loop: {TURNS}, steps: [{{id: one, agent: Edit.}}]}}]"));
    let (first, each) = paced(w, w.lanework("run workflow.yaml --agent exec:step --sandbox off"));
    Pair(first, first_commit)
        .report("launch to the first agent in the checkout / git's first commit", None);
    Pair(each, commit).report("a step in the checkout / git add and commit", None);
}

fn lanes(w: &World, worktree: f64) {
    let env = BTreeMap::from([
        ("PATH".into(), w.root.path("bin").into()),
        ("HOME".into(), w.root.path("home").into()),
    ]);
    let (repo, lane) = (Repo::open(&w.project.0, &env).unwrap(), w.root.path("lane"));
    let mut tip = repo.resolve("HEAD").unwrap().commit;
    let mut check_out = || {
        let edit = ("log".into(), fastrand::u64(..).to_string().into());
        tip = repo.overlay(&tip, &tip, &[], &[edit]).unwrap().commit;
        seconds_of(|| repo.check_out(&lane, &tip, &tip, &Kit::default(), &Direct).unwrap())
    };
    Pair(check_out(), worktree).report("a new lane / git worktree add", None);
    Pair(median((0..TURNS).map(|_| check_out())), worktree)
        .report("a warm lane with one changed file / git worktree add", Some(0.1));
}

fn tasks(w: &World, worktree: f64) {
    let note_time = r#"[ "$LANEWORK_ROLE" != worker ] || date +%s.%N >> "$OUT/times""#;
    install(w, "crew", &format!("{note_time}\n{CREW}"));
    let count = TURNS as u32;
    w.board(count);
    (2..=count).for_each(|it| w.task(it, &format!("dependencies: [TASK-{}]", it - 1)));
    w.commit_all();
    let (_, each) = paced(w, work(w, 1));
    assert_eq!(w.landed().len(), TURNS);
    Pair(each, worktree).report("a whole task in warm lanes / git worktree add", None);
}

/// The seconds until an agent first notes the time, and the median between one note and the next.
fn paced(w: &World, run: Invocation) -> (f64, f64) {
    w.out.write("times", "");
    let start = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    seconds(run);
    let times: Vec<f64> = w.out.read("times").lines().map(|it| it.parse().unwrap()).collect();
    (times[0] - start, median(times.windows(2).map(|pair| pair[1] - pair[0])))
}
