//! A child process lands, or fills a lane, and is killed.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use lanework_lanes::{Direct, Kit, Landing, Oid, Repo};

use crate::world::{World, environment};

tests![
    a_landing_killed_at_any_instant_is_finished,
    a_landing_killed_before_its_ref_moves_keeps_later_edits,
    a_half_landing_gives_way_to_a_later_edit,
    a_half_landing_is_undone_if_the_branch_moved,
    recovery_leaves_a_foreign_lock,
    a_filter_that_outlives_the_kill_does_no_harm,
    a_half_made_lane_is_never_taken_for_work,
];

pub const VICTIM: &str = "LANEWORK_TEST_VICTIM";

pub fn victim(root: &Path) {
    let repo = Repo::open(&root.join("repo"), &environment(root)).unwrap();
    let [from, to] = ["from", "to"].map(|name| repo.tip(name).unwrap().unwrap().commit);
    repo.preflight("main", false, &Direct).unwrap();
    println!();
    if env::args().any(|arg| arg == "land") {
        repo.land("main", &from, &to, &root.join("intent"), &Direct).unwrap();
    } else {
        repo.check_out(&root.join("lane"), &to, &to, &Kit::default(), &Direct).unwrap();
    }
}

/// Runs the victim until `is_time`, which is told how long it has been at work. Returns that time.
fn kill(w: &World, job: &str, is_time: impl Fn(Duration) -> bool) -> Duration {
    let mut command = Command::new(env::current_exe().unwrap());
    let mut child =
        command.arg(job).env(VICTIM, w.root.path()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let start = Instant::now();
    while !is_time(start.elapsed()) && child.try_wait().unwrap().is_none() {}
    child.kill().unwrap();
    child.wait().unwrap();
    start.elapsed()
}

/// A landing that changes f100 to f199, removes a folder, and swaps a file and a folder.
fn prepare(w: &World) -> (Repo, Oid, Oid) {
    w.commit("for n in $(seq 100 199); do echo old > f$n; done; mkdir gone folder; touch gone/x folder/x file");
    let (repo, from, to) = w.candidate(
        "for f in f1*; do echo new > $f; done; rm -r gone folder file; mkdir file; touch file/x folder added",
    );
    w.sh(&format!("git branch from {from}; git branch to {to}"));
    (repo, from, to)
}

fn rewind(w: &World, repo: &Repo) {
    repo.recover(&w.intent, &Direct).unwrap();
    w.sh("git reset -q --hard from; git clean -qfd; echo mine > README; echo staged > src/b; git add src/b");
}

const OWN_EDITS: &str = " M README\nM  src/b";

/// Leaves some of the files landed, and the rest not.
fn kill_halfway(w: &World, repo: &Repo) {
    let is_new = |name: &str| fs::read(w.top.join(name)).is_ok_and(|content| content == b"new\n");
    for _ in 0..100 {
        rewind(w, repo);
        kill(w, "land", |_| is_new("f110"));
        if is_new("f110") && !is_new("f199") {
            return;
        }
    }
    panic!("the landing always got away");
}

fn a_landing_killed_at_any_instant_is_finished(w: &World) {
    let (repo, from, to) = prepare(w);
    let (whole, mut dice) = (kill(w, "land", |_| false), fastrand::Rng::with_seed(1));
    let mut cut_short = 0;
    for round in 0.. {
        if cut_short == 25 {
            break;
        }
        assert!(round < 1000, "the landing always got away");
        rewind(w, &repo);
        // The second kill is likely to hit the recovery.
        for _ in 0..=round % 2 {
            let delay = whole.mul_f64(dice.f64());
            kill(w, "land", |elapsed| elapsed >= delay);
        }
        cut_short += usize::from(w.intent.exists());
        repo.recover(&w.intent, &Direct).unwrap();
        assert_eq!(w.status(), OWN_EDITS);
        w.assert_tidy();
        assert_eq!(w.land(&repo, &from, &to), Landing::Landed);
        assert_eq!((w.status(), w.id("main")), (OWN_EDITS.to_owned(), to.clone()));
    }
}

fn a_landing_killed_before_its_ref_moves_keeps_later_edits(w: &World) {
    let (repo, from, to) = prepare(w);
    rewind(w, &repo);
    // Opening a pipe blocks, and the reflog comes between the index and the ref.
    w.sh("rm .git/logs/refs/heads/main; mkfifo .git/logs/refs/heads/main");
    let log = w.top.join(".git/logs/HEAD");
    let length = || log.metadata().unwrap().len();
    let before = length();
    kill(w, "land", |_| length() > before);
    w.sh("rm .git/logs/refs/heads/main; echo old > f100; echo mine > f101");
    assert_eq!(w.id("main"), from);
    repo.recover(&w.intent, &Direct).unwrap();
    assert_eq!((w.id("main"), w.id("HEAD@{1}")), (to, from));
    assert_eq!(w.sh("git diff --name-only; cat f100 f101"), "README\nf100\nf101\nold\nmine");
    w.assert_tidy();
}

fn a_half_landing_gives_way_to_a_later_edit(w: &World) {
    let (repo, from, to) = prepare(w);
    kill_halfway(w, &repo);
    w.sh("echo mine >> f100; echo mine >> f199");
    let Landing::Blocked(obstacle) = w.land(&repo, &from, &to) else { panic!("not blocked") };
    assert_eq!(obstacle.paths, ["f100", "f199"]);
    assert_eq!(w.status(), " M README\n M f100\n M f199\nM  src/b");
    assert_eq!(w.sh("cat f100 f199"), "new\nmine\nold\nmine");
    w.assert_tidy();
}

fn a_half_landing_is_undone_if_the_branch_moved(w: &World) {
    let (repo, from, to) = prepare(w);
    kill_halfway(w, &repo);
    w.sh("find .git -name '*.lock' -delete; git commit -qm Mine f100");
    assert_eq!(w.land(&repo, &from, &to), Landing::Moved);
    assert_eq!((w.status(), w.sh("cat f100 f101")), (OWN_EDITS.into(), "new\nold".into()));
    w.assert_tidy();
}

fn recovery_leaves_a_foreign_lock(w: &World) {
    let (repo, from, to) = prepare(w);
    kill_halfway(w, &repo);
    w.sh("rm .git/index.lock; touch .git/index.lock");
    assert!(matches!(w.land(&repo, &from, &to), Landing::Blocked(_)));
    w.sh("rm .git/index.lock");
    repo.recover(&w.intent, &Direct).unwrap();
    assert_eq!((w.status(), w.id("main")), (OWN_EDITS.to_owned(), to));
}

fn a_filter_that_outlives_the_kill_does_no_harm(w: &World) {
    let (repo, _, to) = prepare(w);
    w.sh("echo 'f150 filter=slow' > .git/info/attributes
        git config filter.slow.smudge 'if mkdir ~/held; then
            for n in $(seq 600); do test -e ~/go && break; sleep 0.1; done; echo stale; touch ~/gone; else cat; fi'");
    kill(w, "land", |_| w.root.path().join("held").exists());
    repo.recover(&w.intent, &Direct).unwrap();
    w.sh("echo mine >> f150; touch ~/go; for n in $(seq 600); do test -e ~/gone && break; sleep 0.1; done; sleep 0.2");
    assert_eq!(
        (w.sh("cat f150; git status --porcelain"), w.id("main")),
        ("new\nmine\n M f150".into(), to)
    );
}

fn a_half_made_lane_is_never_taken_for_work(w: &World) {
    let (repo, from, to) = prepare(w);
    w.check_out(&repo, &from, &from);
    let (whole, mut dice) = (kill(w, "fill", |_| false), fastrand::Rng::with_seed(2));
    for _ in 0..20 {
        w.check_out(&repo, &from, &from);
        assert_eq!(w.agent("git status --porcelain"), "");
        let delay = whole.mul_f64(dice.f64());
        kill(w, "fill", |elapsed| elapsed >= delay);
        if repo.mend(&w.lane).unwrap() {
            assert!(
                [&from, &to].iter().any(|files| repo.drift(&w.lane, files).unwrap().is_empty())
            );
        }
    }
}
