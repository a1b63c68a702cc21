//! The shipped board, rehearsed as its README says.

use lanework_testkit::{Folder, assert_has};

use crate::world;

#[test]
fn one_command_goes_through_a_failed_review_a_conflict_and_four_landings() {
    let w = world();
    w.root.write("home/.gitconfig", "[commit]\ngpgSign = true\n[user]\nuseConfigOnly = true\n");
    w.lanework("init board").exits(0).says("sh board/rehearse.sh");
    w.lanework("lint loopmd board/LOOP.md --offline").exits(0);
    let shipped = w.project.files();
    w.shell("LANEWORK=absent sh board/rehearse.sh").exits(1).says("absent was not found");
    let ran = w.shell("LANEWORK=../bin/lanework sh board/rehearse.sh").exits(0);
    ran.says("are not padded (clock.sh:3)").says("conflicts with the target in units.txt");
    ran.says("4 tasks landed on main").never_says("warning");
    ran.says("Edit units.txt").says("the gate is green on main with TASK-4");
    assert_eq!(w.project.files(), shipped);
    assert!(!w.state.has(""));

    let (_, advice) = ran.stdout.split_once("to delete:\n").unwrap();
    let looked = w.shell(&format!("set -e\n{advice}\nsh test.sh; pwd")).exits(0);
    looked.says("Task: TASK-4").says("## Landed").says("\n10:05:00\n").says("not padded");
    let copy = Folder(looked.lines().last().unwrap().into());
    assert_eq!(copy.sub("backlog").files_with("status: Done").len(), 4);
    assert_has(&copy.read("units.txt"), &["h 3600\nd 28800\n"]);
}
