//! A cluster in good health.

use lanework_testkit::{Signal, World, assert_has, assert_lacks, wait_for};

use super::{
    assert_each_landed_once, board, board_with, on_exchange, places, ready, wait_for_note,
};

tests! {
    agents_proofs_and_lane_gates_run_on_workers_and_landings_do_not,
    a_repair_waits_for_the_worker_that_holds_its_conversation,
    paths_logs_and_a_red_commit_cross_between_machines,
    activity_and_spend_flow_and_a_stop_keeps_the_edits,
    the_budget_ends_a_call_on_a_worker,
    no_key_leaves_its_machine,
    team_and_plan_send_their_tasks_and_keep_their_other_steps,
}

fn agents_proofs_and_lane_gates_run_on_workers_and_landings_do_not(w: &mut World) {
    let roles = r#"worker() { touch "$OUT/$WORKER"; await one; await two; spend 0.25; cat .env built > $task.txt
        report complete "\"echo \$WORKER proof >> \$OUT/trials; test -e $task.txt\"" ''; }"#;
    let temporal = board_with(w, 4, roles, |w| {
        w.gate(r#"echo $WORKER $stage >> "$OUT/trials""#);
        w.loop_file("setup: echo set up by $WORKER > built\ncopy-files: .env\nreview-command: echo $WORKER consult >> $OUT/trials");
        w.project.write(".gitignore", ".env\nbuilt\n");
        w.project.write(".env", "the coordinator's\n");
        ["one", "two"]
            .iter()
            .for_each(|name| w.root.write(&format!("{name}/.env"), format!("{name}'s\n")));
    });
    let _workers = ["one", "two"].map(|name| ready(temporal.worker(w, name, 1)));
    w.work("--lanes 3").words(&temporal.flags()).exits(0).says("4 tasks landed");
    assert_each_landed_once(w, 4);
    assert_lacks(&w.out.read("places"), &["coordinator"]);
    let trials = w.out.read("trials");
    for line in trials.lines() {
        let is_the_queues = ["base", "landing", "final"].iter().any(|it| line.ends_with(it));
        // Each check runs once more at its landing.
        assert!(
            line.ends_with("proof") || line.starts_with("coordinator") == is_the_queues,
            "{trials}"
        );
    }
    assert_has(&trials, &["one proof", "two lane", " consult"]);
    let builder = &places(w, "TASK-1", "worker")[0];
    assert_eq!(w.project.read("TASK-1.txt"), format!("{builder}'s\nset up by {builder}\n"));
    assert_eq!(w.status().cost_usd, 1.0);
    assert_eq!(on_exchange(w), "refs/lanework-exchange/base\n");
    // No log or transcript has come into the user's repository.
    assert_lacks(
        &w.git("cat-file --batch-all-objects --batch=%(objecttype) --unordered").replace('\0', ""),
        &["account.json"],
    );
}

fn a_repair_waits_for_the_worker_that_holds_its_conversation(w: &mut World) {
    let roles = r#"worker() { [ $task = TASK-1 ] || await free; echo "Said in round $try"; build; }
        reviewer() { if [ $task/$try = TASK-1/1 ]; then await queued; reject Flaw; else pass; fi; }"#;
    let temporal = board(w, 1, roles);
    let _first = ready(temporal.worker(w, "one", 1));
    let run = w.work("--lanes 2").words(&temporal.flags()).spawn();
    wait_for_note(w, "TASK-1", "in review on one");
    w.lanework("pause").exits(0);
    w.out.write("queued", "");
    run.exits(3);
    // Another run's task now has that lane.
    w.shell("git clone -q . ../other && cd ../other && git mv backlog/tasks/task-1* 'backlog/tasks/task-2 - Job-2.md' && sed -i s/TASK-1/TASK-2/ backlog/tasks/* && git commit -qam other").exits(0);
    let other = w.work("").words(&temporal.flags()).cwd(w.root.path("other")).spawn();
    wait_for("the other run", || places(w, "TASK-2", "worker") == ["one"]);
    let _idle = ready(temporal.worker(w, "two", 1));
    let run = w.lanework("resume").spawn();
    wait_for_note(w, "TASK-1", "one holds its conversation, and has no free lane");
    w.out.write("free", "");
    run.exits(0).never_says("begins a new one");
    other.exits(0);
    assert_eq!(places(w, "TASK-1", "worker"), ["one", "one"]);
    assert_has(&w.briefs("worker", "TASK-1")[1], &["Said in round 1", "Go on with TASK-1", "Flaw"]);
}

fn paths_logs_and_a_red_commit_cross_between_machines(w: &mut World) {
    let roles = r#"worker() {
        [ $try = 1 ] || cp "$(grep -o '/[^ `]*\.gate\.log' "$prompt" | tail -1)" "$OUT/seen.log"
        printf 'value=1\ntest $value = 2\n' > lib.sh; git commit -qam red
        sed -i s/value=1/value=2/ lib.sh; [ $try = 1 ] || touch mended; git add -A; git commit -qm green
        report complete "\"sh $PWD/lib.sh\"" "\"$PWD/lib.sh\"" '"red_commit": "HEAD~1"'; }"#;
    let temporal = board_with(w, 1, roles, |w| {
        w.project.write("lib.sh", "value=1\n");
        w.gate(
            "[ $stage = base ] || [ -e mended ] || { echo Told by the gate on $WORKER; exit 1; }",
        );
    });
    let _worker = ready(temporal.worker(w, "one", 1));
    w.work("").words(&temporal.flags()).exits(0).never_says("unproven");
    assert_eq!(w.roles("TASK-1"), ["worker", "worker", "reviewer"]);
    assert_eq!(w.out.read("seen.log"), "Told by the gate on one\n");
    assert_lacks(&w.briefs("worker", "TASK-1")[1], &[&format!("{}/runs", w.state)]);
    let logs = w.status().directory.sub(".lanework/logs");
    // A red gate is run twice.
    assert_eq!(logs.files_with("Told by the gate on one").len(), 2);
    assert_lacks(&w.lanework("status --json").exits(0).stdout, &[&w.root.sub("one").to_string()]);
}

fn activity_and_spend_flow_and_a_stop_keeps_the_edits(w: &mut World) {
    let roles = r#"worker() { if [ $n = 1 ]; then echo half > half; spend 0.5; echo Halfway there; hang; fi; build; }"#;
    let temporal = board(w, 1, roles);
    let worker = ready(temporal.worker(w, "one", 1));
    let run = w.work("").words(&temporal.flags()).spawn();
    w.wait_for_hang();
    w.wait_for_status("the spend", |status| status.cost_usd == 0.5);
    wait_for_note(w, "TASK-1", "building on one");
    wait_for("the activity", || w.lanework("logs").exits(0).stdout.contains("Halfway there"));
    w.lanework("stop").exits(0);
    run.exits(3);
    let kept = w.status().task("TASK-1").reference.clone().unwrap();
    assert_eq!(w.git(&format!("show {kept}:half")), "half\n");
    assert!(!w.survivors().iter().any(|(_, line)| line.starts_with("sleep")));

    w.lanework("resume").exits(0);
    assert_eq!((w.project.read("half"), w.status().cost_usd), ("half\n".into(), 0.5));
    worker.signal(Signal::INT);
    worker.exits(0);
}

fn the_budget_ends_a_call_on_a_worker(w: &mut World) {
    let temporal = board(w, 1, "worker() { touch half; await down; spend 3; hang; }");
    let worker = ready(temporal.worker(w, "one", 1));
    let run = w.work("--max-cost 2").words(&temporal.flags()).spawn();
    wait_for_note(w, "TASK-1", "building on one");
    // With no coordinator to say so.
    drop(run);
    w.out.write("down", "");
    wait_for("the call to end", || worker.stdout().contains("is done"));
    w.lanework("resume").exits(3).says("budget is spent");
    assert_eq!((w.status().cost_usd, w.calls().len()), (3.0, 1));
}

fn no_key_leaves_its_machine(w: &mut World) {
    let roles = r#"worker() { env > "$OUT/env"; echo "It is $SERVICE_API_KEY"; build; }"#;
    let temporal = board_with(w, 1, roles, |w| w.gate(r#"env >> "$OUT/gate-env""#));
    w.project.edit(
        &lanework_testkit::task_file(1),
        "Add the file",
        "With coordinators-key-123, add the file",
    );
    w.git("commit -qam more");
    // It keeps every object that it is sent.
    w.git("--git-dir ../exchange.git config gc.auto 0");
    let worker = temporal.worker(w, "one", 1).env("SERVICE_API_KEY", "workers-key-456");
    let _worker = ready(worker.env("TEMPORAL_GRPC_META_PASS", "temporals-key-789"));
    let run = w.work("").words(&temporal.flags()).env("SERVICE_API_KEY", "coordinators-key-123");
    run.env("TEMPORAL_GRPC_META_PASS", "temporals-key-789").exits(0);

    assert_has(&w.out.read("env"), &["SERVICE_API_KEY=workers-key-456"]);
    assert_lacks(&(w.out.read("env") + &w.out.read("gate-env")), &["temporals-key"]);
    assert_has(&w.briefs("worker", "TASK-1")[0], &["With [redacted], add"]);
    w.lanework("logs").exits(0).says("It is [redacted]");
    let stored = |words: &str| {
        w.shell(&format!("cat ../temporal.db* | grep -ac {words}")).output().code == 0
    };
    assert!(stored("lanework.order") && !stored("key-[0-9][0-9][0-9]"));
    let sent = w
        .shell("git --git-dir ../exchange.git cat-file --batch-all-objects --batch | tr -d '\\0'")
        .exits(0);
    sent.says("It is [redacted]").never_says("workers-key").never_says("temporals-key");
}

fn team_and_plan_send_their_tasks_and_keep_their_other_steps(w: &mut World) {
    const SPEC: &str = "plans/feat-csv-session-spec.md";
    let splitter = r#"splitter() { result "{\"tasks\": [$(proposed a)]}"; }"#;
    let roles = format!("{}\n{splitter}", include_str!("../../plan_crew.sh"));
    let temporal = board_with(w, 0, &roles, |w| {
        w.project.write(".gitignore", "plans/\n");
        w.spec(SPEC, &["FEAT-csv-01: Save it"]);
    });
    let _worker = ready(temporal.worker(w, "one", 1));
    let flags = format!("--agent exec:stub --unattended {}", temporal.flags());
    w.lanework("team").arg(SPEC).words(&flags).exits(0);
    assert_eq!(w.landed_on("feat-csv"), ["FEAT-csv-01"]);
    w.lanework("plan Cache --name cache --rounds 1 --implement").words(&flags).exits(0);
    assert_eq!(w.landed(), ["a"]);
    for task in ["FEAT-csv-01", "a"] {
        assert_eq!([places(w, task, "worker"), places(w, task, "reviewer")], [["one"]; 2]);
    }
    assert_has(&w.out.read("places"), &["coordinator auditor", "coordinator splitter"]);
}
