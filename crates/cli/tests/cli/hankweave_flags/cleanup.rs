//! `--cleanup`.

use crate::{run_count, world, world_of};

#[test]
fn it_deletes_the_latest_match_once_confirmed_and_follows_no_link() {
    let w = world_of(&["a"], "ln -s $OUT elsewhere; mkdir -p cache/x; chmod 500 cache");
    w.out.write("kept", "");
    w.run("").exits(0);
    let first = w.status();
    w.run("-n").exits(0);
    let second = w.status();
    w.project.write("other/file", "");
    w.lanework("hank.json other --agent exec:stub").exits(0);
    let project = w.project.files();

    w.lanework("--cleanup data").exits(1).says(&second.run).says("pass --yes");
    w.lanework("--cleanup absent.json data -y").exits(0).says("nothing was deleted");
    assert_eq!(run_count(&w), 3);
    w.lanework("--cleanup data -y").exits(0).says("Deleted.").never_says("other things");
    assert!(first.directory.has("") && !second.directory.has(""));
    w.lanework("hank.json data --cleanup -y").exits(0).says(&first.run);
    w.lanework("--cleanup data -y").exits(0).says("nothing was deleted");
    assert_eq!((run_count(&w), w.project.files(), w.out.has("kept")), (1, project, true));
    w.shell("rm -r other").exits(0);
    w.lanework("--cleanup --data other -y").exits(0);
    assert_eq!(w.state.sub("runs").names(), [""; 0]);
}

#[test]
fn a_live_run_is_never_deleted() {
    let w = world_of(&["a"], "touch work; await go");
    let running = w.run("").spawn();
    w.wait_for_calls(1);
    w.lanework("--cleanup data -y -f").exits(1).says("the run is live");
    w.out.write("go", "");
    running.exits(0);
    assert!(w.workspace().has("work"));
}

#[test]
fn in_a_folder_of_the_users_only_the_runs_own_files_go() {
    let w = world_of(&["a"], "");
    w.project.write("run/mine.txt", "");
    w.lanework("--cleanup -e run -y").exits(1).says("holds no hank");
    w.run("-e run").exits(0);
    w.shell("cp -a run copy && lanework --cleanup -e copy -y").exits(0);
    assert_eq!(run_count(&w), 1);
    w.lanework("--cleanup -e run -y").exits(0).says("other things");
    assert_eq!(w.project.sub("run").names(), ["mine.txt"]);
    assert_eq!(w.state.sub("runs").names(), [""; 0]);
}

#[test]
fn a_native_run_is_never_a_match() {
    let w = world_of(&["a"], "");
    w.workflow("steps:\n  - id: a\n    run: 'true'\n");
    w.start("").exits(0);
    w.lanework("--cleanup -y").exits(0).says("nothing was deleted");
    assert_eq!(run_count(&w), 1);
}

#[test]
fn a_rehearsal_or_another_hank_never_means_a_run_that_was_paid_for() {
    let w = world();
    w.stub("");
    w.lanework("--init").exits(0);
    w.lanework("hank.json data --rehearse rehearsal.yaml").exits(0);
    let rehearsal = w.status();
    w.run("-e run").exits(0);
    let clean = |flags: &str| w.lanework("--cleanup -y").words(flags);
    clean("data --rehearse rehearsal.yaml").exits(0).says(&rehearsal.run);
    clean("data --rehearse rehearsal.yaml").exits(0).says("nothing was deleted");
    clean("-e run --rehearse rehearsal.yaml").exits(1).says("no hank that Lanework rehearsed");
    clean("other.json -e run").exits(1).says("no execution of this hank");
    assert!(run_count(&w) == 1 && w.project.has("run/agentRoot"));
    clean("hank.json -e run").exits(0).says("Deleted.");
}
