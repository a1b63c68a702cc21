//! Snapshots and private copies of real repositories.

use std::fs;

use lanework_git::{Error, Place, Store};

use crate::project::{Project, request};
use crate::world::{ALL, Ending};

const HISTORY: &str = "mkdir -p sub/deep; echo 1 > a; echo 1 > gone; echo 1 > sub/deep/b
    ln -s a link; echo '*.log' > .gitignore; echo 1 > sub/kept.log; git add -f .; git commit -qm one
    git tag -am v1 v1; git branch old; echo 2 > a; echo 2 > sub/deep/b; git commit -qam two";
const EDITS: &str = "echo staged > a; git add a; echo more >> a; rm gone; echo n > new
    echo i > intended; git add -N intended; echo x > x.log";
const VIEW: &str = "git status --porcelain; git diff; git diff --cached; git grep -n .
    git log --format='%H %s' || true; git tag";
const FINGERPRINT: &str = "ls -lRi .git; find .git -type f -exec cksum {} +";

#[test]
fn git_shows_the_same_in_a_copy_of_every_kind_of_checkout() {
    for (workspace, script) in [
        ("top", format!("git init -q; {HISTORY}")),
        ("top", format!("git init -q; {HISTORY}; git gc -q; git update-index --split-index")),
        ("top", format!("git init -q; {HISTORY}; git update-index --index-version 4")),
        ("top", format!("git init -q --object-format=sha256; {HISTORY}")),
        ("top", format!("git init -q --ref-format=reftable || git init -q; {HISTORY}")),
        ("top", format!("git init -q; {HISTORY}; git sparse-checkout set --sparse-index x")),
        ("top", "git init -q; echo 1 > gone".into()),
        ("linked", format!("git init -q; {HISTORY}; git worktree add -q ../linked old")),
        (
            "a\n\"b",
            format!("git init -q; {HISTORY}; git clone -q --depth 1 file://$PWD '../a\n\"b'"),
        ),
        (
            "outer",
            format!(
                "git init -q; {HISTORY}; git clone -q . ../outer; cd ../outer
            git submodule -q add ~/top full; git submodule -q add ~/top hollow
            git commit -qm modules; git submodule -q deinit hollow"
            ),
        ),
    ] {
        let mut project = Project::at(workspace, &script);
        project.sh(EDITS);
        let (view, before) = (project.sh(VIEW), project.sh(FINGERPRINT));
        let base = project.snapshot();
        let work = project.fill(&base);
        assert_eq!(project.sh_in(&work, VIEW), view, "{script}");
        assert_eq!(project.sh_in(&work, "git remote; git stash list; git fsck --no-dangling"), "");
        assert_eq!(project.snapshot_copy(), base, "{script}");
        let commit = "echo own > own; git add -A; git commit -qm own; git tag own; git gc -q";
        assert_eq!(project.changed_by(&base, commit), "own");
        assert_eq!(project.sh(FINGERPRINT), before, "{script}");
    }
}

#[test]
fn each_snapshot_obeys_the_index_as_it_is_then() {
    let mut project = Project::new("git init -q; echo '*.log' > .gitignore; touch a.log b.log");
    for (script, names) in [
        ("git add -f a.log", ".gitignore a.log"),
        ("true", ".gitignore a.log"),
        ("git rm -q --cached a.log; git add -f b.log", ".gitignore b.log"),
        ("rm .git/index", ".gitignore"),
    ] {
        project.sh(script);
        let snapshot = project.snapshot();
        assert_eq!(project.names(&snapshot), names, "{script}");
    }
}

#[test]
fn a_subfolder_obeys_the_rules_above_it() {
    let mut project = Project::at(
        "top/sub",
        &format!(
            "git init -q; {HISTORY}; echo /sub/anchored >> .gitignore; git commit -qam rules
            echo private > .git/info/exclude; mkdir -p ~/.config/git; echo '*.swp' > ~/.config/git/ignore
            cd sub; printf '!wanted.swp\nbuild/\n' > .gitignore; mkdir build nested; git init -q nested
            touch anchored deep/anchored private a.swp wanted.swp x.log build/in build/out nested/n
            git add -f build/in"
        ),
    );
    let base = project.snapshot();
    let names = ".gitignore build/in deep/anchored deep/b kept.log nested/n wanted.swp";
    assert_eq!(project.names(&base), names);
    let work = project.fill(&base);
    assert_eq!(work, project.copy.join("sub"));
    let status = "git status --porcelain; git log --oneline";
    assert_eq!(project.sh_in(&work, status), project.sh(status));
    let script = "touch anchored private b.swp y.log build/other ../stray new; echo 2 > build/in";
    assert_eq!(project.changed_by(&base, script), "build/in new");
    project.fill(&base);
    assert!(!project.copy.join("stray").exists());
}

#[test]
fn without_a_repository_git_finds_none_above_the_copy() {
    // The second workspace lies in the outer repository too, but is ignored by it.
    for script in ["git init -q ../copies", "git init -q ..; echo /top > ../.gitignore"] {
        let mut project = Project::new(&format!("{script}; echo 1 > a"));
        let base = project.snapshot();
        let work = project.fill(&base);
        assert_eq!(project.sh_in(&work, "git rev-parse --show-toplevel"), work.to_str().unwrap());
        assert_eq!(project.listing(&work), "a");
        let error = project.store.fill_copy_at(&project.copy, "HEAD", &request()).unwrap_err();
        assert!(matches!(error, Error::NoRepository { .. }), "{error}");
    }
}

#[test]
fn without_git_a_copy_is_plain() {
    let mut project = Project::new("git init -q; echo 1 > a");
    let store = Store::open(&project.root.path().join("store"), &project.workspace).unwrap();
    project.store = store.with_environment([("PATH", "/nowhere")]);
    let base = project.snapshot();
    assert_eq!(project.changed_by(&base, "echo 2 > a"), "a");
    let error = project.store.fill_copy_at(&project.copy, "HEAD", &request()).unwrap_err();
    assert!(error.to_string().contains("git cannot be run"), "{error}");
}

#[test]
fn a_copy_is_mended_from_any_state() {
    let mut project =
        Project::new(&format!("git init -q; {HISTORY}; mkdir ../safe; touch ../safe/s"));
    let (base, view) = (project.snapshot(), project.sh(VIEW));
    let listing = project.listing(&project.workspace);
    for script in [
        "rm -rf .git",
        "git config user.name x; git commit -qm x --allow-empty; touch .git/index.lock; chmod 0 .git/refs",
        "rm -rf .git sub; ln -s ~/safe .git; ln -s ~/safe sub",
        "rm a; mkdir -p a/b junk/empty; touch a/b/c junk/j; mkfifo fifo; git init -q sub/inner",
        "mkdir junk; touch junk/j; chmod 0 a junk sub/deep; chmod 555 sub .",
        "chmod +x a; rm link; echo a > link; echo '*' > sub/.gitignore; touch sub/hidden",
        "cd ..; rm -rf 0; ln -s ~/safe 0",
        "cd ..; rm -rf 0",
    ] {
        for is_restarted in [false, true] {
            let work = project.fill(&base);
            project.sh_in(&work, script);
            if is_restarted {
                project.reopen();
            }
            project.fill(&base);
            assert_eq!(project.listing(&work), listing, "{script}");
            assert_eq!(project.sh_in(&work, VIEW), view, "{script}");
            let check = "test -w a; test ! -e .git/index.lock; git config user.name; ls ~/safe";
            assert_eq!(project.sh_in(&work, check), "u\ns");
            assert_eq!(project.snapshot_copy(), base);
        }
    }
}

#[test]
fn reuse_keeps_caches_and_rewrites_only_what_differs() {
    let mut project = Project::new("echo target > .gitignore; echo 1 > a; echo 1 > b");
    let base = project.snapshot();
    let script =
        "mkdir target .venv; touch target/t .venv/v; echo '*' > .venv/.gitignore; echo 2 > b
        touch -t 200001010000 a ../old";
    assert_eq!(project.changed_by(&base, script), "b");
    project.reopen();
    let work = project.fill(&base);
    assert_eq!(
        project.listing(&work),
        ".gitignore .venv .venv/.gitignore .venv/v a b target target/t"
    );
    assert_eq!(project.sh_in(&work, "cat b; find a -newer ../old"), "1");
}

#[test]
fn an_unchanged_place_writes_nothing() {
    let mut project = Project::new(&format!("git init -q; {HISTORY}"));
    let base = project.snapshot();
    let stored = "find objects refs -type f | xargs ls -i";
    let before = project.in_store(stored);
    for _ in 0..2 {
        assert_eq!(project.snapshot(), base);
        assert_eq!(project.branch("", &base, "touch a").tip, base);
        project.reopen();
    }
    assert_eq!(project.in_store(stored), before);
}

#[test]
fn editing_the_rules_changes_no_other_file() {
    let mut project = Project::new("git init -q; echo target > .gitignore; mkdir d; touch d/a b");
    let base = project.snapshot();
    let hide =
        "printf 'd\nb\nmodules\n' >> .gitignore; mkdir modules target; touch modules/m target/old";
    assert_eq!(project.changed_by(&base, &format!("{hide}; sleep 0.05")), ".gitignore");
    let work = project.fill(&base);
    project.sh_in(&work, "test ! -e modules; rm .gitignore; touch target/new");
    project.reopen();
    let tip = project.snapshot_copy();
    assert_eq!(project.store.changed_paths(&base, &tip).unwrap(), [".gitignore", "target/new"]);
    let force = "test ! -e target/new || rm target/new; touch target/f; git add -f target/f";
    assert_eq!(project.changed_by(&base, force), "target/f");
}

#[test]
fn unselected_files_are_neither_copied_nor_missed() {
    let mut project = Project::new("git init -q; touch a.rs b.md; git add .; git commit -qm one");
    let base = project.store.snapshot(Place::Workspace, &Ending(".rs"), &request()).unwrap();
    let work = project.store.fill_copy(&project.copy, &base, &Ending(".rs")).unwrap();
    assert_eq!(project.sh_in(&work, "ls; git status --porcelain"), "a.rs");
}

#[test]
fn a_copy_can_be_of_a_revision() {
    let big = "mkdir sub; seq 300000 > sub/big";
    let partial = "git config uploadpack.allowFilter true; git clone -q --filter=blob:none file://$PWD ../part";
    for (workspace, format) in [("top", "sha1"), ("top/sub", "sha256"), ("part", "sha1")] {
        let script = format!("git init -q --object-format={format}; {big}; {HISTORY}; {partial}");
        let mut project = Project::at(workspace, &script);
        project.sh("touch untracked");
        let one = project.sh("git rev-parse v1^{commit}");
        for revision in ["v1", "HEAD~", ":/one", "HEAD", &one[..10]] {
            let (work, files) =
                project.store.fill_copy_at(&project.copy, revision, &request()).unwrap();
            let seen = "cd $(git rev-parse --show-toplevel); git status --porcelain; git log -1 --format=%s; cat sub/deep/b";
            assert_eq!(
                project.sh_in(&work, seen),
                if revision == "HEAD" { "two\n2" } else { "one\n1" }
            );
            assert_eq!(project.snapshot_copy(), files);
        }
        for revision in ["missing", "--all", "HEAD:a", "", "old..main", "^old", "a\0b"] {
            let error =
                project.store.fill_copy_at(&project.copy, revision, &request()).unwrap_err();
            assert!(matches!(error, Error::UnknownRevision { .. }), "{revision}: {error}");
        }
    }
}

#[test]
fn a_blind_copy_holds_only_what_was_picked() {
    let mut project = Project::new(&format!("git init -q; {HISTORY}; touch x.log"));
    let base = project.snapshot();
    project.branch("", &base, "mkdir out; touch out/left.log");
    let (work, files) = project
        .store
        .fill_copy_with(&project.copy, Place::Workspace, &Ending(".log"), &request())
        .unwrap();
    assert_eq!(project.listing(&work), "sub sub/kept.log x.log");
    assert_eq!(project.sh_in(&work, "git cat-file --batch-all-objects --batch-check; git tag"), "");
    assert_eq!(project.snapshot_copy(), files);
}

#[test]
fn a_copy_cannot_take_the_place_of_the_workspace() {
    let mut project = Project::new("touch a");
    let base = project.snapshot();
    let root = project.root.path().to_owned();
    for copy in [root.join("top"), root.join("top/.."), root.join("store")] {
        let error = project.store.fill_copy(&copy, &base, &ALL).unwrap_err();
        assert!(matches!(error, Error::CopyWouldErase { .. }), "{error}");
    }
}

#[test]
fn a_half_filled_copy_is_not_mistaken_for_deletions() {
    let mut project = Project::new("echo a > a; echo z > z");
    let base = project.snapshot();
    let work = project.fill(&base);
    let id = project.sh("git hash-object z");
    project.in_store(&format!("rm objects/{}/{}", &id[..2], &id[2..]));
    fs::remove_file(work.join("z")).unwrap();
    project.store.fill_copy(&project.copy, &base, &ALL).unwrap_err();
    let error = project.store.snapshot(Place::Copy(&project.copy), &ALL, &request()).unwrap_err();
    assert!(matches!(error, Error::NotACopy { .. }), "{error}");
}

#[test]
fn edits_count_whatever_became_of_the_copys_repository() {
    let mut project = Project::new(&format!("git init -q; {HISTORY}"));
    let base = project.snapshot();
    for damage in
        ["rm -rf .git", "echo junk > .git/index", ": > .git/index", "git rm -rq --cached ."]
    {
        assert_eq!(project.changed_by(&base, &format!("echo 3 > a; {damage}")), "a");
    }
}
