//! What becomes of the ignored files that are made in a copy.

use lanework_git::{Branch, Place, Sealed, Strays};

use crate::project::{Project, request};
use crate::world::ALL;

const RULES: &str =
    "git init -q; printf '*.log\nout\nbig\nobj\ntarget\nnode_modules\n' > .gitignore";

pub fn seal_after(project: &mut Project, script: &str, written: &[&str]) -> Sealed {
    let base = project.snapshot();
    let work = project.fill(&base);
    project.sh_in(&work, script);
    let written: Vec<String> = written.iter().map(|&file| file.into()).collect();
    project.store.seal(&project.copy, &ALL, Some(&written), &request()).unwrap()
}

#[test]
fn they_are_saved_and_reach_no_later_use() {
    let mut project = Project::new(RULES);
    let script = "mkdir -p out/deep out/__pycache__ own; echo '*' > own/.gitignore
        touch a.log out/deep/r out/__pycache__/p own/o kept";
    let sealed = seal_after(&mut project, script, &[]);
    assert_eq!(project.names(&sealed.tip), ".gitignore kept");
    let saved = sealed.ignored.saved.unwrap();
    assert_eq!(saved.paths, ["a.log", "own/.gitignore", "own/o", "out/"]);
    assert_eq!(project.names(&saved.commit), "a.log out/deep/r own/.gitignore own/o");
    let held = project.in_store("git rev-parse refs/lanework/snapshots-ignored");
    assert_eq!(held, saved.commit.to_string());
    project.reopen();
    assert_eq!(seal_after(&mut project, "", &[]).ignored, Strays::default());
    assert_eq!(project.listing(&project.copy), ".gitignore out out/__pycache__ out/__pycache__/p");
}

#[test]
fn caches_are_kept_and_not_saved() {
    let mut project = Project::new(RULES);
    project.snapshot();
    let stored = "git for-each-ref";
    let before = project.in_store(stored);
    let script = "mkdir -p node_modules/m obj .venv/lib out/empty; echo '*' > .venv/.gitignore
        touch node_modules/m/i obj/CACHEDIR.TAG obj/o .venv/lib/v";
    assert_eq!(seal_after(&mut project, script, &[]).ignored, Strays::default());
    seal_after(&mut project, "ls node_modules/m/i obj/o .venv/lib/v", &[]);
    assert_eq!(project.in_store(stored), before);
}

#[test]
fn what_is_over_the_limits_is_named_and_the_rest_saved() {
    let mut project = Project::new(RULES);
    let script = "mkdir big out; touch out/r; cd big; seq 1001 | xargs touch
        dd if=/dev/zero of=../huge.log bs=1048576 seek=33 count=0";
    let ignored = seal_after(&mut project, script, &[]).ignored;
    assert_eq!(ignored.left_behind, ["huge.log", "big/"]);
    assert_eq!(project.names(&ignored.saved.unwrap().commit), "out/r");
}

#[test]
fn a_written_file_counts_even_in_a_cache_and_is_not_handed_on() {
    let mut project = Project::new(RULES);
    let script = "mkdir out target; touch out/w out/other target/w target/built";
    let sealed = seal_after(&mut project, script, &["out/w", "target/w"]);
    assert_eq!(project.names(&sealed.tip), ".gitignore out/w target/w");
    assert_eq!(sealed.ignored.saved.unwrap().paths, ["out/other"]);
    project.reopen();
    seal_after(&mut project, "", &[]);
    assert_eq!(project.listing(&project.copy), ".gitignore target target/built");
}

#[test]
fn appends_follow_what_the_workspace_holds() {
    let mut project = Project::new(&format!("{RULES}; echo old > a.log"));
    let (base, files) = (project.snapshot(), vec!["a.log".to_owned()]);
    let branches = ["same", "same", "last"].map(|line| Branch {
        tip: seal_after(&mut project, &format!("echo {line} >> a.log"), &["a.log"]).tip,
        name: line.into(),
        base: base.clone(),
        appended: files.clone(),
    });
    let onto = project.store.snapshot_with(Place::Workspace, &ALL, &files, &request()).unwrap();
    let merged = project.store.merge(&onto, &branches, &request()).unwrap();
    assert_eq!(project.store.apply(Place::Workspace, &onto, &merged.commit).unwrap(), []);
    assert_eq!(project.sh("cat a.log"), "old\nsame\nsame\nlast");
}
