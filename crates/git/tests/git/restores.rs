//! Going back, and what is saved first.

use lanework_git::{Error, Restored};

use crate::world::{ALL, Ending, RESCUE, World, commit};

/// Checkpoints `before`, runs `edits` and restores. Everything must be as it was.
fn undo(before: &str, edits: &str) -> World {
    let mut world = World::new(before);
    let (contents, target) = (world.contents(), world.checkpoint(&ALL));
    world.sh(edits);
    assert!(world.restore(&target, &ALL).rescued.is_some());
    assert_eq!(world.contents(), contents);
    assert_eq!(world.restore(&target, &ALL), Restored { rescued: None, changed: 0 });
    world.fsck();
    world
}

#[test]
fn every_kind_of_edit_is_saved_and_undone() {
    let world = undo(
        "mkdir dir kept; for f in edited gone mode file dir/a; do echo $f > $f; done; ln -s gone link",
        "echo new > edited; rm -r gone file dir link; chmod +x mode; mkdir -p file/in new/deep
         touch file/in/b dir link new/deep/c",
    );
    assert_eq!(world.names(RESCUE), "dir edited file/in/b link mode new/deep/c");
    assert_eq!(world.sh(&format!("git show {RESCUE}:edited")), "new");
    assert_eq!(world.sh("find . -type d | sort | xargs"), ". ./dir ./kept");
}

#[test]
fn unselected_and_ignored_files_stay() {
    let mut world = World::new("echo 'secret*' > .gitignore; echo 1 > a.md; echo 1 > b.txt");
    let target = world.checkpoint(&ALL);
    world.sh("mkdir d; for f in a.md b.txt secret.md d/c.md d/e.txt; do echo 2 > $f; done");
    assert_eq!(world.restore(&target, &Ending(".md")).changed, 2);
    assert_eq!(world.sh("cat a.md b.txt secret.md | xargs; ls d"), "1 2 2\ne.txt");
    assert_eq!(world.names(RESCUE), "a.md d/c.md");
}

#[test]
fn edited_ignore_rules_neither_hide_files_nor_expose_them() {
    let before = "echo .env > .gitignore; echo key > .env; echo 1 > plan; mkdir venv
                  echo '*' > venv/.gitignore; touch venv/lib";
    let edits = r"printf 'plan\njunk\n' > .gitignore; echo 2 > plan; mkdir new
                  echo '*' > new/.gitignore; touch junk new/hidden";
    let world = undo(before, edits);
    assert_eq!(world.names(RESCUE), ".gitignore junk new/.gitignore new/hidden plan");
}

#[test]
fn the_old_rules_hold_even_if_their_file_is_not_selected() {
    let mut world = World::new("echo secret.md > .gitignore; touch secret.md");
    let target = world.checkpoint(&Ending(".md"));
    world.sh("echo junk.md > .gitignore; touch junk.md");
    world.restore(&target, &Ending(".md"));
    assert_eq!(world.sh("ls; cat .gitignore"), "secret.md\njunk.md");
}

#[test]
fn whatever_is_in_the_way_is_saved_even_if_unselected_or_ignored() {
    let mut world = World::new("echo '*.o' > .gitignore; mkdir d; touch a.md b.md d/c.md");
    let (before, target) = (world.contents(), world.checkpoint(&Ending(".md")));
    world.sh(
        "rm -r a.md b.md d; mkdir -p a.md/empty; touch a.md/x.o a.md/y d; mkfifo a.md/pipe b.md",
    );
    world.restore(&target, &Ending(".md"));
    assert_eq!(world.contents(), before);
    assert_eq!(world.names(RESCUE), "a.md/x.o a.md/y d");
}

#[test]
fn a_repository_in_the_way_stops_the_restore_before_it_starts() {
    let mut world = World::new("touch a b");
    let target = world.checkpoint(&ALL);
    world.sh("echo new > a; rm b; mkdir -p b/.git; touch b/.git/HEAD");
    let before = world.contents();
    assert!(matches!(world.try_restore(&target, &ALL), Err(Error::RepositoryInTheWay { .. })));
    assert_eq!(world.contents(), before);
}

#[test]
fn nothing_is_written_through_a_link() {
    let mut world = World::new("mkdir d ../out; for f in a.md b.md d/c.md; do echo in > $f; done");
    let (before, target) = (world.contents(), world.checkpoint(&ALL));
    world.sh("echo out > ../out/c.md; rm -r a.md b.md d
              ln -s ../out/c.md a.md; ln ../out/c.md b.md; ln -s ../out d");
    world.restore(&target, &Ending(".md"));
    assert_eq!(world.contents(), before);
    assert_eq!(world.sh("cat ../out/*"), "out");
}

#[test]
fn a_private_file_stays_private() {
    let world = undo("echo 1 > key; chmod 700 key", "echo 2 > key; chmod 600 key");
    assert_eq!(world.sh("ls -l key | cut -c-10"), "-rwx------");
}

#[test]
fn a_work_tree_that_is_gone_is_an_error_to_save_and_is_made_again() {
    let mut world = World::new("touch a");
    let target = world.checkpoint(&ALL);
    std::fs::remove_dir_all(world.work()).unwrap();
    assert!(world.try_checkpoint(&ALL).unwrap_err().to_string().contains("work: No such file"));
    assert_eq!(world.restore(&target, &ALL).changed, 1);
    assert_eq!(world.sh("ls"), "a");
}

#[test]
fn rescues_stack_and_can_be_restored() {
    let mut world = World::new("echo .env > .gitignore; touch .env");
    let target = world.checkpoint(&ALL);
    let rescues = ["1", "2", "2"].map(|text| {
        world.sh(&format!("echo {text} > a"));
        world.restore(&target, &ALL).rescued.unwrap()
    });
    assert_eq!(rescues[1], rescues[2]);
    assert_eq!(world.sh(&format!("git show {RESCUE}:a {RESCUE}^:a")), "2\n1");
    world.restore(&rescues[0], &ALL);
    assert_eq!(world.sh("cat a .env"), "1");
    world.fsck();
}

#[test]
fn a_rescue_saves_only_what_would_be_lost() {
    let mut world = World::new("echo 'secret*' > .gitignore; echo 1 > a.md; touch b.txt");
    let request = commit(RESCUE, Some(&world.checkpoint(&ALL)));
    assert_eq!(world.store.rescue(&Ending(".none"), &request).unwrap(), None);
    assert_eq!(world.store.rescue(&Ending(".md"), &request).unwrap(), None);
    for script in ["touch secret.md", "rm secret.md; echo 2 > a.md"] {
        world.sh(script);
        assert!(world.store.rescue(&Ending(".md"), &request).unwrap().is_some());
    }
    assert_eq!(
        [world.names(RESCUE), world.names(&format!("{RESCUE}^"))],
        ["a.md", "a.md secret.md"]
    );
    world.fsck();
}

#[test]
fn a_store_that_git_has_packed_still_works() {
    let mut world = World::new("echo .env > .gitignore; touch .env; echo 1 > a");
    let target = world.checkpoint(&ALL);
    for text in ["2", "3"] {
        world.sh(&format!("git gc -q --prune=now; echo {text} > a"));
        world.reopen();
        world.restore(&target, &ALL);
        assert_eq!(world.sh("cat a .env"), "1");
    }
    assert_eq!(world.sh(&format!("git show {RESCUE}^:a")), "2");
    world.checkpoint(&ALL);
    world.fsck();
}
