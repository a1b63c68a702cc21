//! Bringing a change to files that their owner has edited meanwhile, and kills on the way.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use lanework_git::{CommitId, Place, is_resolved};

use crate::project::{Project, open};
use crate::world::ALL;

#[test]
fn the_owners_edits_are_never_overwritten() {
    let mut project = Project::new(
        "mkdir d ../safe; for f in edited deleted doomed same other d/x; do echo 1 > $f; done",
    );
    let base = project.snapshot();
    let script =
        "for f in edited deleted same d/x added folder hollow; do echo ours > $f; done; rm doomed";
    let tip = project.branch("", &base, script).tip;
    project.sh("for f in edited doomed other added; do echo theirs > $f; done; echo ours > same
        rm -r deleted d; ln -s ../safe d; mkdir -p folder hollow/empty; touch folder/f");
    let conflicts = project.store.apply(Place::Workspace, &base, &tip).unwrap();
    let paths: Vec<_> = conflicts.iter().map(|conflict| &conflict.path[..]).collect();
    assert_eq!(paths, ["doomed", "added", "d/x", "deleted", "edited", "folder"]);
    assert_eq!(
        project.sh("cat edited doomed other added | uniq; ls ../safe folder/f | grep -c ."),
        "theirs\n2"
    );
    let ours =
        "cat same hollow d.conflict-lanework/x *ed.conflict-lanework folder.conflict-lanework";
    assert_eq!(project.sh(&format!("{ours} | grep -c ours")), "7");
    assert!(!conflicts.iter().any(|conflict| is_resolved(&project.workspace, conflict)));

    let listing = project.listing(&project.workspace);
    assert_eq!(project.store.apply(Place::Workspace, &base, &tip).unwrap(), conflicts);
    assert_eq!(project.listing(&project.workspace), listing);
}

#[test]
fn a_private_file_stays_private_and_its_hard_links_unchanged() {
    let mut project =
        Project::new("echo 1 > a; chmod 600 a; ln a ../link; mkdir -p d/e; touch d/e/f");
    project.join(&["echo 2 > a; rm -r d"]);
    assert_eq!(project.sh("cat a ../link; ls -l a | cut -c-10; ls -A"), "2\n1\n-rw-------\na");
}

#[test]
fn a_file_applied_to_a_copy_counts_though_the_copy_ignores_it() {
    let mut project = Project::new("touch a");
    let base = project.snapshot();
    let tip = project.branch("", &base, "touch x.log").tip;
    project.branch("", &base, "echo '*.log' > .gitignore");
    assert_eq!(project.store.apply(Place::Copy(&project.copy), &base, &tip).unwrap(), []);
    project.reopen();
    let after = project.snapshot_copy();
    assert_eq!(project.names(&after), ".gitignore a x.log");
}

#[test]
fn a_killed_apply_or_fill_can_be_repeated() {
    const NAME: &str = "applying::a_killed_apply_or_fill_can_be_repeated";
    if let (Some(root), Ok(ids)) =
        (env::var_os("LANEWORK_TEST_ROOT"), env::var("LANEWORK_TEST_IDS"))
    {
        let ids: Vec<CommitId> = ids.split(' ').map(|id| id.parse().unwrap()).collect();
        let root = Path::new(&root);
        let mut store = open(root, &root.join("top"));
        store.fill_copy(&root.join("copies/0"), &ids[0], &ALL).unwrap();
        println!("\nstarted");
        store.fill_copy(&root.join("copies/0"), &ids[1], &ALL).unwrap();
        store.apply(Place::Workspace, &ids[0], &ids[1]).unwrap();
        return;
    }
    let files = "for n in $(seq 10); do echo $n$W > $D/$n; echo $n$W > $n; done";
    let mut project = Project::new(&format!("git init -q; mkdir d; touch e; D=d; {files}"));
    let mut from = project.snapshot();
    let mut to =
        project.branch("", &from, &format!("rm -r d e; mkdir e; touch d; D=e W=x; {files}")).tip;
    let mut dice = fastrand::Rng::with_seed(1);
    for _ in 0..30 {
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--exact", NAME, "--nocapture"])
            .env("LANEWORK_TEST_ROOT", project.root.path())
            .env("LANEWORK_TEST_IDS", format!("{from} {to}"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "started"));
        thread::sleep(Duration::from_micros(dice.u64(..25_000)));
        child.kill().unwrap();
        child.wait().unwrap();
        project.reopen();
        assert_eq!(project.store.apply(Place::Workspace, &from, &to).unwrap(), []);
        let work = project.fill(&to);
        project.sh(&format!("diff -r -x .git . '{}'", work.display()));
        let now = project.snapshot();
        assert_eq!(project.store.changed_paths(&to, &now).unwrap(), [""; 0]);
        (from, to) = (to, from);
    }
}
