//! Random edits, checkpoints and restores. `LANEWORK_TEST_SEEDS` sets how many seeds are tried.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use fastrand::Rng;

use crate::world::{ALL, World};

/// Few, so that edits collide; and alike, because git sorts `a/` between `a.b` and `a0`.
const NAMES: [&str; 5] = ["a", "a.b", "a0", "é b", "x.log"];
const PATTERNS: [&str; 8] = ["*.log", "!x.log", "/a0", "a/", "!a", "a/**/a.b", "é*", "*"];

/// The tree that the real git makes of the work tree.
const GIT_TREE: &str = "
    export GIT_DIR=../oracle GIT_WORK_TREE=. GIT_INDEX_FILE=\"$PWD/../index\"
    rm -f ../index; git add -A; git write-tree";

#[test]
fn checkpoints_match_git_and_restores_lose_nothing() {
    let seeds = std::env::var("LANEWORK_TEST_SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    (0..seeds).for_each(play);
}

fn play(seed: u64) {
    println!("seed {seed}");
    let dice = &mut Rng::with_seed(seed);
    let mut world = World::new("GIT_DIR=../oracle git init -q --bare");
    let has_rules = seed % 2 == 1;
    let mut history = Vec::new();
    for _ in 0..30 {
        for _ in 0..dice.usize(..8) {
            edit(dice, &world.work(), has_rules);
        }
        if dice.u8(..8) == 0 {
            world.reopen();
        }
        if history.is_empty() || dice.u8(..3) > 0 {
            let id = world.checkpoint(&ALL);
            assert_eq!(world.sh("git rev-parse HEAD:"), world.sh(GIT_TREE));
            let names = lanework_git::list_files(&world.work(), &ALL).unwrap();
            history.push((id, names, world.contents()));
            continue;
        }
        let (target, names, then) = &history[dice.usize(..history.len())];
        let before = world.contents();
        let restored = world.restore(target, &ALL);
        let after = world.contents();
        assert!(names.iter().all(|name| after.get(name) == then.get(name)));
        assert!(has_rules || after == *then);
        // Whatever the restore replaced or removed is in the rescue commit.
        let lost: Vec<_> =
            before.iter().filter(|&(name, old)| after.get(name) != Some(old)).collect();
        assert_eq!(restored.rescued.is_some(), before != after);
        for (name, (_, bytes)) in lost {
            let rescued = restored.rescued.as_ref().unwrap();
            let saved = world.sh(&format!("git cat-file blob '{rescued}:{}'", name.display()));
            assert_eq!(saved, String::from_utf8_lossy(bytes).trim());
        }
        assert_eq!(world.restore(target, &ALL).changed, 0);
    }
    world.fsck();
}

fn edit(dice: &mut Rng, work: &Path, has_rules: bool) {
    let mut path = work.to_owned();
    for _ in 0..dice.usize(..3) {
        path.push(NAMES[dice.usize(..NAMES.len())]);
        if !path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            remove(&path);
            fs::create_dir(&path).unwrap();
        }
    }
    if has_rules && dice.u8(..5) == 0 {
        let lines = [(); 2].map(|()| PATTERNS[dice.usize(..PATTERNS.len())]);
        return fs::write(path.join(".gitignore"), lines.join("\n")).unwrap();
    }
    path.push(NAMES[dice.usize(..NAMES.len())]);
    let action = dice.u8(..6);
    if action < 2 || !path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        remove(&path);
    }
    match action {
        0 => {}
        1 => symlink(["..", "a", "absent"][dice.usize(..3)], &path).unwrap(),
        _ => {
            fs::write(&path, dice.u8(..4).to_string()).unwrap();
            let mode = if dice.bool() { 0o755 } else { 0o644 };
            fs::set_permissions(&path, PermissionsExt::from_mode(mode)).unwrap();
        }
    }
}

fn remove(path: &Path) {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).unwrap(),
        Ok(_) => fs::remove_file(path).unwrap(),
        Err(_) => {}
    }
}
