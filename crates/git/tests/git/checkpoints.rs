//! What a checkpoint holds.

use std::fs;
use std::path::PathBuf;

use lanework_git::{CommitId, Error, NewCommit, Selection, Store, list_files};
use rustix::fs::{Mode, OFlags, mkdirat, open, openat};

use crate::world::{ALL, BRANCH, Ending, RESCUE, World, commit};

#[test]
fn git_reads_the_history() {
    let mut world = World::new("");
    world.checkpoint(&ALL);
    world.sh(
        "mkdir d empty; echo 1 > d/a; echo 2 > d.b; chmod +x d.b; ln -s /etc link; mkfifo pipe",
    );
    world.checkpoint(&ALL);
    assert_eq!(world.sh("git ls-tree -r HEAD | cut -c-6 | xargs"), "100755 100644 120000");
    assert_eq!(world.sh("git show HEAD:link; git show HEAD:d/a"), "/etc1");
    world.sh("rm -r d");
    world.checkpoint(&ALL);
    let last = world.checkpoint(&ALL);
    assert_eq!(
        world.sh("git log --format=%s --name-status | xargs"),
        "step step D d/a step A d.b A d/a A link step"
    );
    assert_eq!(world.sh("git rev-parse HEAD").parse::<CommitId>().unwrap(), last);
    world.fsck();
}

#[test]
fn head_follows_branches_only() {
    let mut world = World::new("");
    for reference in [BRANCH, "refs/heads/next/run", RESCUE] {
        world.store.checkpoint(&ALL, &commit(reference, None)).unwrap();
    }
    assert_eq!(world.sh("git symbolic-ref HEAD"), "refs/heads/next/run");
}

#[test]
fn bad_requests_are_refused_and_odd_messages_are_kept() {
    let mut world = World::new("touch a");
    for reference in ["", "HEAD", "main", "refs/../config", "refs/heads/a b", "refs/heads/a.lock"] {
        let refused = world.store.checkpoint(&ALL, &commit(reference, None));
        assert!(matches!(refused, Err(Error::InvalidReference { .. })), "{reference}");
    }
    assert!("abc".parse::<CommitId>().is_err());
    let stranger = "1".repeat(40).parse().unwrap();
    let error = world.store.checkpoint(&ALL, &commit(BRANCH, Some(&stranger))).unwrap_err();
    assert!(error.to_string().contains("1111 cannot be read: it is missing"), "{error}");
    for (message, shown) in [("", ""), ("a\0b\n\ntree c\n", "a\u{fffd}b\n\ntree c")] {
        let odd = NewCommit { message: message.into(), ..commit(BRANCH, None) };
        let id = world.store.checkpoint(&ALL, &odd).unwrap();
        assert_eq!(world.sh("git log --format=%B"), shown);
        assert_eq!(world.restore(&id, &ALL).changed, 0);
    }
    world.fsck();
}

#[test]
fn only_ignore_files_inside_the_work_tree_count_and_they_are_live() {
    let mut world = World::new(
        r"mkdir -p build sub/build .git/info; echo '*' | tee ../.gitignore > .git/info/exclude
          printf '*.log\n/build/\n' > .gitignore; echo '!keep.log' > sub/.gitignore
          touch a.log keep.log build/x sub/a.log sub/keep.log sub/build/y",
    );
    world.checkpoint(&ALL);
    assert_eq!(world.names("HEAD"), ".gitignore sub/.gitignore sub/build/y sub/keep.log");
    world.sh("echo sub > .gitignore");
    assert_eq!(
        list_files(&world.work(), &Ending(".log")).unwrap(),
        ["a.log", "keep.log"].map(PathBuf::from)
    );
    world.checkpoint(&Ending(".log"));
    assert_eq!(world.names("HEAD"), "a.log keep.log");
    world.fsck();
}

#[test]
fn git_control_files_are_only_data() {
    let mut world = World::new(
        r#"mkdir -p repo/.git linked odd/.gitmodules; touch repo/.git/HEAD repo/a linked/.git .GIT 'git~1'
           touch odd/.gitmodules/b; ln -s a repo/.gitmodules
           printf '[submodule "../x"]\npath = -x\nurl = -x\n' > .gitmodules
           echo '* text eol=lf' > .gitattributes; printf 'a\r\nb' > crlf"#,
    );
    world.checkpoint(&ALL);
    assert_eq!(
        world.names("HEAD"),
        ".gitattributes .gitmodules crlf odd/.gitmodules/b repo/.gitmodules repo/a"
    );
    assert_eq!(world.sh("git cat-file blob HEAD:crlf"), "a\r\nb");
    world.fsck();
}

#[test]
fn unwanted_directories_are_not_entered() {
    struct Pruned;
    impl Selection for Pruned {
        fn includes(&self, file: &str) -> bool {
            assert!(!file.starts_with("a/skip/"));
            true
        }
        fn may_include_under(&self, dir: &str) -> bool {
            dir != "a/skip"
        }
    }
    let world = World::new("mkdir -p a/skip; touch a/skip/x a/y z");
    assert_eq!(list_files(&world.work(), &Pruned).unwrap(), ["a/y", "z"].map(PathBuf::from));
}

#[test]
fn a_store_inside_its_work_tree_is_left_out() {
    let world = World::new("touch a");
    let mut store = Store::open(&world.work().join("state/store"), &world.work()).unwrap();
    store.checkpoint(&ALL, &commit(BRANCH, None)).unwrap();
    assert_eq!(world.sh("git --git-dir=state/store ls-tree -r --name-only HEAD"), "a");
}

#[test]
#[cfg(target_os = "linux")]
fn names_that_are_not_utf8_are_matched_lossily_and_stored_exactly() {
    let mut world = World::new(r#"echo 1 > "$(printf 'a\377')"; echo 2 > "$(printf 'a\376')""#);
    let (before, id) = (world.contents(), world.checkpoint(&Ending("a\u{fffd}")));
    world.sh("rm a*");
    assert_eq!(world.restore(&id, &ALL).changed, 2);
    assert_eq!(world.contents(), before);
}

#[test]
fn a_rewrite_that_keeps_size_and_time_is_seen() {
    let mut world = World::new("echo 000 > a");
    let file = fs::File::options().write(true).open(world.work().join("a")).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    for number in 100..200 {
        fs::write(world.work().join("a"), format!("{number}\n")).unwrap();
        file.set_modified(modified).unwrap();
        world.checkpoint(&ALL);
    }
    assert_eq!(world.sh("git log --format=%T | sort -u | wc -l"), "100");
}

#[test]
fn one_change_of_any_kind_is_found_in_a_tree_that_threads_share() {
    let mut world = World::new(
        "for d in $(seq 100); do mkdir $d; for n in $(seq 12); do echo 1 > $d/$n; done; done; sleep 0.05",
    );
    world.checkpoint(&ALL);
    for (script, changes) in [
        ("true", ""),
        ("touch -r 1/9 ../then; echo 2 > 1/9; touch -r ../then 1/9", "M 1/9"),
        ("chmod +x 2/1", "M 2/1"),
        ("mv 3/9 3/99", "D 3/9 A 3/99"),
        ("rm 4/9; touch 5/last", "D 4/9 A 5/last"),
        ("echo 1 > 6/.gitignore", "A 6/.gitignore D 6/1"),
    ] {
        world.sh(script);
        world.checkpoint(&ALL);
        assert_eq!(world.sh("git diff --name-status --no-renames HEAD^ HEAD | xargs"), changes);
    }
}

#[test]
fn big_files_and_big_batches_round_trip() {
    let mut world = World::new(
        "head -c 1500000 /dev/urandom > big; cp big twin; for n in $(seq 1200); do echo $n > $n; done",
    );
    let (before, id) = (world.contents(), world.checkpoint(&ALL));
    assert_eq!(world.sh("git rev-parse HEAD:big"), world.sh("git hash-object big"));
    world.sh("mkdir d; mv 7 d; echo x > 8");
    world.checkpoint(&ALL);
    assert_eq!(world.sh("git diff --name-status --no-renames HEAD^ HEAD | xargs"), "D 7 M 8 A d/7");
    world.sh("rm -r *");
    world.restore(&id, &ALL);
    assert!(world.contents() == before);
    world.fsck();
}

#[test]
fn a_deep_tree_needs_no_stack_and_a_deeper_one_is_refused() {
    let mut world = World::new("");
    let deepen = |mut directory, levels| {
        for _ in 0..levels {
            mkdirat(&directory, "deep", Mode::RWXU).unwrap();
            directory = openat(&directory, "deep", OFlags::CLOEXEC, Mode::empty()).unwrap();
        }
        openat(&directory, "leaf", OFlags::CREATE | OFlags::CLOEXEC, Mode::RUSR).unwrap();
        directory
    };
    let bottom = deepen(open(world.work(), OFlags::CLOEXEC, Mode::empty()).unwrap(), 1500);
    let id = world.checkpoint(&ALL);
    deepen(bottom, 600);
    let error = world.try_checkpoint(&ALL).unwrap_err().to_string();
    assert!(error.contains("work/deep has directories more than 2000 deep"), "{error}");
    world.sh("rm -rf deep");
    assert_eq!(world.restore(&id, &ALL).changed, 1);
    assert_eq!(world.sh("find . -name leaf | wc -c; rm -rf deep"), (2 + 1500 * 5 + 5).to_string());
}
