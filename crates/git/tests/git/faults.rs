//! Damage, kills, full disks and files that will not hold still.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fs, thread};

use lanework_git::{Error, Selection};

use crate::world::{ALL, BRANCH, RESCUE, World, commit, open};

const ROOT: &str = "LANEWORK_TEST_ROOT";

/// Runs this module's `test` again, after `setup`, in a process that finds `ROOT` set.
fn again(test: &str, setup: &str, world: &World) -> Command {
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!("{setup} exec \"$0\" --exact faults::{test} --nocapture")])
        .arg(env::current_exe().unwrap())
        .env(ROOT, world.root.path());
    command
}

#[test]
fn a_truncated_object_is_written_afresh() {
    let mut world = World::new("mkdir d; echo text > d/a");
    world.checkpoint(&ALL);
    for object in ["HEAD:d/a", "HEAD:d"] {
        let file = world.object_file(object);
        let whole = fs::read(&file).unwrap();
        for length in [0, 1, whole.len() / 2, whole.len() - 4, whole.len() - 1] {
            fs::write(&file, &whole[..length]).unwrap();
            world.reopen();
            world.checkpoint(&ALL);
            assert_eq!(fs::read(&file).unwrap(), whole, "{object} cut to {length}");
        }
    }
}

#[test]
fn a_sound_object_is_not_written_again() {
    use std::os::unix::fs::MetadataExt;
    let mut world = World::new("echo text > small; seq 300000 > big");
    world.checkpoint(&ALL);
    let files = ["HEAD:small", "HEAD:big", "HEAD:"].map(|object| world.object_file(object));
    let inodes = || files.each_ref().map(|file| file.metadata().unwrap().ino());
    let before = inodes();
    world.reopen();
    world.checkpoint(&ALL);
    assert_eq!(inodes(), before);
}

#[test]
fn a_damaged_target_changes_nothing() {
    for object in ["HEAD", "HEAD:", "HEAD:d", "HEAD:d/z"] {
        let mut world = World::new("mkdir d; echo a > a; echo z > d/z");
        let target = world.checkpoint(&ALL);
        let (file, other) = (world.object_file(object), world.object_file("HEAD:a"));
        world.sh("echo new | tee a b > d/z");
        let before = world.contents();
        fs::copy(other, &file).unwrap();
        assert!(matches!(world.try_restore(&target, &ALL), Err(Error::Damaged { .. })));
        fs::remove_file(&file).unwrap();
        assert!(matches!(world.try_restore(&target, &ALL), Err(Error::Damaged { .. })));
        assert_eq!(world.contents(), before);
    }
}

#[test]
fn a_half_made_store_is_finished_and_cleared() {
    for damage in
        ["rm HEAD", ": > HEAD; : > config", "rm -r objects refs", "touch lanework-staging/1"]
    {
        let mut world = World::new(&format!("touch a; cd ../store; {damage}"));
        world.reopen();
        assert_eq!(world.sh("ls ../store/lanework-staging"), "");
        world.checkpoint(&ALL);
        assert_eq!(world.sh("git config core.bare"), "true");
        world.fsck();
    }
}

#[test]
fn an_unreadable_file_is_named() {
    let mut world = World::new("mkdir d; touch d/a; chmod 0 d/a");
    // Root reads anything, and then the file must simply be saved.
    let is_readable = fs::read(world.work().join("d/a")).is_ok();
    match world.try_checkpoint(&ALL) {
        Ok(_) => assert!(is_readable && world.names("HEAD") == "d/a"),
        Err(error) => assert!(error.to_string().contains("work/d/a: Permission denied"), "{error}"),
    }
}

#[test]
fn a_failed_write_names_its_cause_and_spoils_nothing() {
    if let Some(root) = env::var_os(ROOT) {
        let (root, request) = (Path::new(&root), commit("refs/heads/later", None));
        let mut store = open(root);
        let error = store.checkpoint(&ALL, &request).unwrap_err().to_string();
        assert!(error.contains("checkpoint store") && error.contains("File too large"), "{error}");
        assert_eq!(fs::read_dir(root.join("store/lanework-staging")).unwrap().count(), 0);
        fs::remove_file(root.join("work/big")).unwrap();
        store.checkpoint(&ALL, &request).unwrap();
        return;
    }
    let mut world = World::new("echo 1 > a");
    world.checkpoint(&ALL);
    world.sh("echo 2 > a; head -c 2000000 /dev/urandom > big");
    // A limit on file size fails writes as a full disk does, and needs no privileges.
    let limit = "trap '' XFSZ; ulimit -f 500;";
    let output =
        again("a_failed_write_names_its_cause_and_spoils_nothing", limit, &world).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(world.sh("git show run:a later:a"), "1\n2");
    world.fsck();
}

#[test]
fn a_kill_at_any_instant_loses_nothing() {
    if let Some(root) = env::var_os(ROOT) {
        let root = Path::new(&root);
        let target = fs::read_to_string(root.join("target")).unwrap().trim().parse().unwrap();
        println!("\nstarted");
        let mut store = open(root);
        store.checkpoint(&ALL, &commit(BRANCH, Some(&target))).unwrap();
        store.restore(&target, &ALL, &commit(RESCUE, Some(&target))).unwrap();
        return;
    }
    let mut world = World::new("mkdir d; for n in $(seq 20); do echo $n > d/$n; done");
    let (before, target) = (world.contents(), world.checkpoint(&ALL));
    world.sh(&format!("echo {target} > ../target"));
    let mut dice = fastrand::Rng::with_seed(1);
    for round in 0..30 {
        world.sh(&format!("mv d e; touch d; echo {round} > e/1"));
        let edit = world.sh("git hash-object e/1");
        let mut command = again("a_kill_at_any_instant_loses_nothing", "", &world);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "started"));
        thread::sleep(Duration::from_micros(dice.u64(..25_000)));
        child.kill().unwrap();
        child.wait().unwrap();
        world.fsck();
        world.reopen();
        world.restore(&target, &ALL);
        assert_eq!(world.contents(), before);
        assert!(world.sh(&format!("git rev-list --objects {RESCUE}")).contains(&edit));
    }
}

#[test]
fn files_may_vanish_or_change_kind_after_they_are_listed() {
    struct Meddler<'a>(&'a World);
    impl Selection for Meddler<'_> {
        fn includes(&self, file: &str) -> bool {
            if file == "z" {
                self.0.sh("rm -r a b c d e; mkfifo b; mkdir c; ln -s /etc e");
            }
            true
        }
        fn may_include_under(&self, _: &str) -> bool {
            true
        }
    }
    let world = World::new("mkdir d e; touch a b c d/x e/x z");
    open(world.root.path()).checkpoint(&Meddler(&world), &commit(BRANCH, None)).unwrap();
    assert_eq!(world.names("HEAD"), "z");
}

#[test]
fn a_file_may_grow_and_shrink_as_it_is_read() {
    let mut world = World::new("");
    let (file, is_done) =
        (fs::File::create(world.work().join("a")).unwrap(), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut dice = fastrand::Rng::with_seed(1);
            while !is_done.load(Ordering::Relaxed) {
                file.set_len(dice.u64(900_000..1_600_000)).unwrap();
                thread::sleep(Duration::from_micros(500));
            }
        });
        let outcome = (0..10).try_for_each(|_| world.try_checkpoint(&ALL).map(drop));
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
    world.checkpoint(&ALL);
    assert_eq!(world.sh("git rev-parse HEAD:a"), world.sh("git hash-object a"));
    world.fsck();
}
