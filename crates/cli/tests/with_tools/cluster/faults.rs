//! Workers, coordinators and servers that die.

use lanework_testkit::{Signal, World, assert_has, assert_lacks, wait_for};

use super::{assert_each_landed_once, board, on_exchange, places, ready, wait_for_note};

tests! {
    a_killed_workers_task_goes_on_elsewhere_from_its_last_save,
    a_worker_that_starts_again_reports_what_its_crash_cut_off,
    a_superseded_result_is_fenced_off_and_its_spend_counts,
    a_worker_that_is_told_to_leave_hands_its_work_over,
    a_repair_begins_afresh_when_its_worker_is_gone,
    a_restarted_coordinator_rejoins_running_and_finished_work,
    a_restarted_server_costs_no_work,
    a_server_that_lost_everything_is_given_the_orders_again,
    an_exchange_that_is_away_is_waited_for,
    work_that_the_exchange_rejects_is_paid_once_and_kept,
    a_second_interrupt_loses_no_edits_and_a_run_can_come_home,
    an_order_that_a_stop_could_not_cancel_is_never_begun,
}

/// Short enough to wait for, and long enough for a loaded machine to keep.
fn shorten_leases(w: &mut World) {
    w.set("LANEWORK_LEASE_SECONDS", "8");
}

fn a_killed_workers_task_goes_on_elsewhere_from_its_last_save(w: &mut World) {
    let roles = r#"worker() { spend 0.5; if [ $WORKER = one ]; then echo half > half-$task; hang; fi; build; }"#;
    let temporal = board(w, 3, roles);
    shorten_leases(w);
    let doomed = ready(temporal.worker(w, "one", 1).env("LANEWORK_SAVE_SECONDS", "1"));
    let run = w.work("--lanes 1").words(&temporal.flags()).spawn();
    w.wait_for_hang();
    w.wait_for_status("the spend", |status| status.cost_usd == 0.5);
    let is_saved = || {
        w.shell("git --git-dir ../exchange.git log --all --name-only | grep -q half-TASK-1")
            .output()
            .code
            == 0
    };
    wait_for("a save", is_saved);
    drop(doomed);
    let _heir = ready(temporal.worker(w, "two", 1));
    run.exits(0).says("one no longer has this");
    assert_each_landed_once(w, 3);
    assert_eq!(places(w, "TASK-1", "worker"), ["one", "two"]);
    assert_has(&w.briefs("worker", "TASK-1")[1], &["was cut off", "Carry out"]);
    assert_eq!((w.project.read("half-TASK-1"), w.status().cost_usd), ("half\n".into(), 2.0));
    assert_eq!(w.status().task("TASK-1").failed_rounds, 0);
    assert!(!w.survivors().iter().any(|(_, line)| line.starts_with("sleep")));
}

fn a_worker_that_starts_again_reports_what_its_crash_cut_off(w: &mut World) {
    let roles = r#"worker() { if [ $n = 1 ]; then touch "$OUT/begun"; await frozen; echo half > half; spend 0.75; hang; fi; build; }"#;
    let temporal = board(w, 1, roles);
    let doomed = ready(temporal.worker(w, "one", 1));
    shorten_leases(w);
    let run = w.work("").words(&temporal.flags()).spawn();
    w.wait_for_file("begun");
    wait_for_note(w, "TASK-1", "building on one");
    // No heartbeat tells of this spend.
    doomed.signal(Signal::STOP);
    w.out.write("frozen", "");
    w.wait_for_hang();
    drop(doomed);
    let again = ready(temporal.worker(w, "one", 1));
    assert_has(&again.stdout(), &["TASK-1 (worker)", "is now reported"]);
    run.exits(0);
    assert_eq!((w.project.read("half"), w.status().cost_usd), ("half\n".into(), 0.75));
}

fn a_superseded_result_is_fenced_off_and_its_spend_counts(w: &mut World) {
    let roles = r#"worker() { case $WORKER/$task in
        one/TASK-1) touch "$OUT/begun"; await frozen; spend 2; touch stale; build; touch "$OUT/answered" ;;
        */TASK-2) await counted; build ;;
        *) spend 0.5; build ;; esac; }"#;
    let temporal = board(w, 2, roles);
    shorten_leases(w);
    let frozen = ready(temporal.worker(w, "one", 1));
    let run = w.work("--lanes 1").words(&temporal.flags()).spawn();
    w.wait_for_file("begun");
    wait_for_note(w, "TASK-1", "building on one");
    frozen.signal(Signal::STOP);
    w.out.write("frozen", "");
    w.wait_for_file("answered");
    let _heir = ready(temporal.worker(w, "two", 2));
    w.wait_for_status("the landing", |status| status.task("TASK-1").state == "landed");
    assert_eq!(w.status().cost_usd, 0.5);

    frozen.signal(Signal::CONT);
    wait_for("the fence", || frozen.stdout().contains("is no longer this worker's"));
    w.wait_for_status("the late spend", |status| status.cost_usd == 2.5);
    w.out.write("counted", "");
    run.exits(0);
    assert_each_landed_once(w, 2);
    assert!(!w.project.has("stale"));
    assert_eq!(
        (w.status().cost_usd, on_exchange(w)),
        (2.5, "refs/lanework-exchange/base\n".into())
    );
}

fn a_worker_that_is_told_to_leave_hands_its_work_over(w: &mut World) {
    let roles =
        r#"worker() { spend 0.25; if [ $WORKER = one ]; then echo half > half; hang; fi; build; }"#;
    let temporal = board(w, 1, roles);
    // No lease lapses in the time that a test has.
    w.set("LANEWORK_LEASE_SECONDS", "3600");
    let leaving = ready(temporal.worker(w, "one", 1));
    let run = w.work("").words(&temporal.flags()).spawn();
    w.wait_for_hang();
    let _heir = ready(temporal.worker(w, "two", 1));
    leaving.signal(Signal::TERM);
    leaving.exits(0).says("is handed back");
    run.exits(0);
    assert_eq!((w.project.read("half"), w.status().cost_usd), ("half\n".into(), 0.5));
}

fn a_repair_begins_afresh_when_its_worker_is_gone(w: &mut World) {
    let roles = r#"worker() { echo "Said in round $try"; echo $try >> rounds; build; }
        reviewer() { if [ $try = 1 ]; then [ $WORKER = two ] || hang; reject Flaw; else pass; fi; }"#;
    let temporal = board(w, 1, roles);
    shorten_leases(w);
    let leaving = ready(temporal.worker(w, "one", 1));
    let run = w.work("").words(&temporal.flags()).spawn();
    w.wait_for_hang();
    leaving.signal(Signal::TERM);
    leaving.exits(0);
    let _heir = ready(temporal.worker(w, "two", 1));
    run.exits(0).says("two does not hold its conversation");
    assert_eq!(places(w, "TASK-1", "worker"), ["one", "two"]);
    let repair = &w.briefs("worker", "TASK-1")[1];
    assert_has(repair, &["Carry out", "Add the file TASK-1.txt", "Flaw"]);
    assert_lacks(repair, &["Said in round 1", "Go on with"]);
    assert_eq!(w.project.read("rounds"), "1\n2\n");
}

fn a_restarted_coordinator_rejoins_running_and_finished_work(w: &mut World) {
    let roles = r#"worker() { spend 0.25; echo "$task before"; await down; echo "$task during"
        [ $task != TASK-2 ] || await up; spend 0.25; echo "$task after"; build; }"#;
    let temporal = board(w, 3, roles);
    let worker = ready(temporal.worker(w, "one", 2));
    let run = w.work("--lanes 2").words(&temporal.flags()).spawn();
    w.wait_for_file("places");
    wait_for("both to speak", || {
        w.lanework("logs").output().stdout.matches(" before").count() >= 2
    });
    drop(run);
    w.out.write("down", "");
    wait_for("one to finish", || worker.stdout().contains("is done"));
    let run = w.lanework("resume").spawn();
    w.wait_for_status("one to land", |status| status.task("TASK-1").state == "landed");
    w.out.write("up", "");
    run.exits(0);
    assert_each_landed_once(w, 3);
    assert_eq!((w.calls().len(), w.status().cost_usd), (6, 1.5));
    let logs = w.lanework("logs").exits(0).stdout;
    for task in ["TASK-1", "TASK-2"] {
        let said = ["before", "during", "after"]
            .map(|when| logs.matches(&format!("{task} {when}")).count());
        assert_eq!(said, [1; 3], "{logs}");
    }
}

fn a_restarted_server_costs_no_work(w: &mut World) {
    let roles = r#"worker() { spend 0.25; await down; [ $task != TASK-2 ] || await up; build; touch "$OUT/$task"; }"#;
    let mut temporal = board(w, 3, roles);
    w.set("LANEWORK_LEASE_SECONDS", "90");
    let worker = ready(temporal.worker(w, "one", 2));
    let run = w.work("--lanes 2").words(&temporal.flags()).spawn();
    wait_for_note(w, "TASK-1", "building on one");
    wait_for_note(w, "TASK-2", "building on one");
    temporal.kill();
    w.out.write("down", "");
    w.wait_for_file("TASK-1");
    wait_for("the outage to be told", || run.stdout().contains("does not answer"));
    assert!(temporal.restart(w));
    w.out.write("up", "");
    run.exits(0);
    assert_each_landed_once(w, 3);
    assert_eq!((w.calls().len(), w.status().cost_usd), (6, 0.75));
    assert_has(&worker.stdout(), &["Temporal does not answer"]);
}

fn a_server_that_lost_everything_is_given_the_orders_again(w: &mut World) {
    let roles = r#"worker() { spend 0.25; [ $n != 1 ] || hang; build; }"#;
    let mut temporal = board(w, 1, roles);
    let _worker = ready(temporal.worker(w, "one", 1));
    let run = w.work("").words(&temporal.flags()).spawn();
    w.wait_for_hang();
    w.wait_for_status("the spend", |status| status.cost_usd == 0.25);
    temporal.kill();
    w.shell("rm ../temporal.db*").exits(0);
    assert!(temporal.restart(w));
    run.exits(0);
    assert_each_landed_once(w, 1);
    assert_eq!((w.roles("TASK-1").len(), w.status().cost_usd), (3, 0.5));
}

fn an_exchange_that_is_away_is_waited_for(w: &mut World) {
    let roles = r#"worker() { await away; spend 0.25; build; touch "$OUT/built"; }"#;
    let temporal = board(w, 1, roles);
    let worker = ready(temporal.worker(w, "one", 1));
    let run = w.work("").words(&temporal.flags()).spawn();
    wait_for_note(w, "TASK-1", "building on one");
    w.shell("mv ../exchange.git ../away.git").exits(0);
    w.out.write("away", "");
    wait_for("the trouble to be told", || {
        w.lanework("logs").output().stdout.contains("cannot push to")
    });
    assert_lacks(&worker.stdout(), &["is done"]);
    w.shell("mv ../away.git ../exchange.git").exits(0);
    run.exits(0);
    assert_eq!(w.roles("TASK-1"), ["worker", "reviewer"]);
}

fn work_that_the_exchange_rejects_is_paid_once_and_kept(w: &mut World) {
    let roles = "worker() { spend 1; [ $n != 1 ] || head -c 300000 /dev/urandom > large; build; }";
    let temporal = board(w, 1, roles);
    w.git("--git-dir ../exchange.git config receive.maxInputSize 100000");
    let _worker = ready(temporal.worker(w, "one", 1));
    let failed = w.work("").words(&temporal.flags()).exits(1);
    failed.says("its work cannot be sent").says("maximum allowed size").says("(on one)");
    assert_eq!((w.calls().len(), w.status().cost_usd), (1, 1.0));
    w.shell("test -s ../one/state/workers/0/mirrors/*/lanes/unsent-*/large").exits(0);
    w.lanework("resume").exits(0);
}

fn a_second_interrupt_loses_no_edits_and_a_run_can_come_home(w: &mut World) {
    let roles = r#"worker() { touch part-$n; [ $n = 3 ] || hang; cat built > where; build; }"#;
    let mut temporal = super::board_with(w, 1, roles, |w| {
        w.loop_file("setup: echo $WORKER > built");
        w.project.write(".gitignore", "built\n");
    });
    let worker = ready(temporal.worker(w, "one", 1));
    let run = w.work("").words(&temporal.flags()).spawn();
    w.wait_for_hang();
    wait_for_note(w, "TASK-1", "building on one");
    // So that it cannot answer the first in time.
    worker.signal(Signal::STOP);
    run.signal(Signal::INT);
    wait_for("the first to be heard", || w.lanework("logs").output().stdout.contains("interrupt"));
    run.signal(Signal::INT);
    run.exits(130);
    worker.signal(Signal::CONT);
    wait_for("the worker to stop", || {
        worker.stdout().contains("is cancelled") || worker.stdout().contains("no longer")
    });

    let run = w.lanework("resume").spawn();
    w.wait_for_hang();
    w.lanework("stop").exits(0);
    run.exits(3);
    temporal.kill();
    w.lanework("resume --temporal off").exits(0);
    assert_eq!(w.git("ls-files part-*"), "part-1\npart-2\npart-3\n");
    assert_eq!(w.project.read("where"), "coordinator\n");
}

fn an_order_that_a_stop_could_not_cancel_is_never_begun(w: &mut World) {
    let mut temporal = board(w, 1, "");
    let run = w.work("").words(&temporal.flags()).spawn();
    wait_for_note(w, "TASK-1", "no worker is connected");
    temporal.kill();
    run.signal(Signal::INT);
    run.exits(130).says("no worker has confirmed the stop");
    assert!(temporal.restart(w));
    let worker = ready(temporal.worker(w, "one", 1));
    wait_for("the order to be dropped", || worker.stdout().contains("is given up"));
    assert!(w.calls().is_empty());
}
