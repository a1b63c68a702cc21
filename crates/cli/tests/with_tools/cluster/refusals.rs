//! What cannot be done, and how that is told.

use lanework_testkit::{World, assert_has, wait_for};

use super::{assert_each_landed_once, board, board_with, places, ready, wait_for_note};

tests! {
    having_no_workers_is_shown_and_uses_up_no_patience,
    workers_that_cannot_do_it_are_refused_by_name,
    a_cluster_that_cannot_work_is_refused_before_a_run_is_made,
}

fn having_no_workers_is_shown_and_uses_up_no_patience(w: &mut World) {
    let temporal = board(w, 1, "");
    w.lanework("init work flow").exits(0);
    w.project.edit("flow/workflow.yaml", "from: board", "from: board\n      escalateAfter: 6");
    w.git("add -A");
    w.git("commit -qm flow");
    // It is on another queue.
    let _idle = ready(temporal.worker(w, "other", 1).env("TEMPORAL_TASK_QUEUE", "elsewhere"));
    let run = w.lanework("run flow --agent exec:stub").words(&temporal.flags()).spawn();
    wait_for_note(w, "TASK-1", "no worker is connected to the task queue `lanework`");
    w.lanework("status").exits(0).says("no worker is connected");
    wait_for("the log", || {
        run.stdout().contains(&format!("lanework worker --temporal {}", temporal.address))
    });
    std::thread::sleep(std::time::Duration::from_secs(4));
    w.lanework("stop").exits(0);
    run.exits(3);

    let run = w.lanework("resume").spawn();
    let _worker = ready(temporal.worker(w, "one", 1));
    run.exits(0);
    assert_eq!(w.roles("TASK-1")[0], "worker");
    assert_eq!(places(w, "TASK-1", "worker")[0], "one");
}

fn workers_that_cannot_do_it_are_refused_by_name(w: &mut World) {
    let temporal = board(w, 2, "");
    let old = ready(temporal.worker(w, "old", 1).env("LANEWORK_PRETEND_RELEASE", "0.0.1"));
    let run = w.work("--lanes 1").words(&temporal.flags()).spawn();
    wait_for_note(w, "TASK-1", "the worker old is refused, since it runs lanework 0.0.1");
    assert_has(&old.stdout(), &["is refused", env!("CARGO_PKG_VERSION")]);
    let _bare = ready(temporal.worker(w, "bare", 1).env("PATH", "/usr/bin:/bin"));
    wait_for("the next refusal", || {
        run.stdout().contains("the worker bare cannot take it: the agent `stub` is not on PATH")
    });
    let _worker = ready(temporal.worker(w, "one", 1));
    run.exits(0);
    assert_each_landed_once(w, 2);
    assert_eq!(w.calls().len(), 4);
}

fn a_cluster_that_cannot_work_is_refused_before_a_run_is_made(w: &mut World) {
    let mut temporal = board_with(w, 1, "", |w| w.project.write("script.yaml", "replies: []\n"));
    let (flags, address) = (temporal.flags(), format!("--temporal {}", temporal.address));
    for (flags, words) in [
        (address.clone(), "add --exchange"),
        (format!("{address} --exchange ../nowhere.git"), "nowhere.git"),
        (format!("{address} --exchange https://me:secret@127.0.0.1:1/a.git"), "holds a credential"),
        (format!("{flags} --anthropic-base-url http://127.0.0.1:1"), "on each machine"),
        (format!("{flags} --namespace nowhere"), "create that namespace"),
    ] {
        w.work(&flags).exits(1).says(words).never_says("secret");
    }
    w.lanework("work --rehearse script.yaml").words(&flags).exits(1).says("never by workers");
    w.lanework("plan Anything --agent exec:stub").words(&flags).exits(1).says("--implement");
    w.work(&flags).env("LANEWORK_LEASE_SECONDS", "soon").exits(1).says("LANEWORK_LEASE_SECONDS");
    w.work(&flags).env("TEMPORAL_TLS", "true").exits(1).says("cannot reach Temporal");
    temporal.kill();
    w.work(&flags).exits(1).says(&format!("cannot reach Temporal at {}", temporal.address));
    temporal.worker(w, "one", 1).exits(1).says("Connection refused").never_says("tonic");
    w.work("--dry-run").words(&flags).output().says("cannot reach Temporal");
    w.project.write("assets/.gitattributes", "*.bin filter=lfs\n");
    w.git("add -A");
    w.git("commit -qm large");
    w.work(&flags).exits(1).says("Git LFS");
    w.lanework("status").exits(1).says("no run");
}
