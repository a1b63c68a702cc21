use lanework_testkit::{KILLED, Signal, codon, copy, json};

use super::{LOGS, flow, log, three_codons};

#[test]
fn the_present_is_saved_and_the_spend_stays() {
    let w = three_codons(LOGS);
    w.run("").exits(0);
    w.workspace().write("notes", "mine\n");
    w.workspace().edit("log", "c-haiku", "edited");
    w.lanework("rollback --to a").exits(0).says("Undone:    b, c").says("$0.20");
    assert_eq!(log(&w), ["a-haiku"]);
    assert_eq!(w.workspace().read("notes"), "mine\n");
    w.checkpoints("show refs/lanework/rollback/1/before:log").says("edited");
    let status = w.lanework("status --json").exits(0).json();
    assert_eq!((&status["state"], &status["cost_usd"]), (&json!("stopped"), &json!(0.3)));
    assert_eq!(status["undone"].as_array().unwrap().len(), 2);
    assert_eq!(w.status().outline(), ["a done"]);

    w.lanework("resume --max-cost 0.4").exits(3);
    w.lanework("resume --max-cost 1").exits(0).says("$0.20 of it on steps that were rolled back");
    assert_eq!(w.called(), ["a", "b", "c", "b", "c"]);
    assert_eq!(w.status().cost_usd, 0.5);
}

#[test]
fn archives_come_back_and_rig_copies_go() {
    let w = crate::world();
    w.project.write("kit/tool", "tool\n");
    w.hank([
        codon("a", json!({})),
        codon("b", json!({"archiveOnSuccess": ["draft"], "rigSetup": [copy("kit", "kit")]})),
    ]);
    w.stub("[ $step = b ] || echo first > draft");
    w.run("").exits(0);
    assert!(!w.workspace().has("draft"));
    w.lanework("rollback --to a").exits(0);
    assert_eq!(w.workspace().read("draft"), "first\n");
    assert!(!w.workspace().has("kit"));
    assert!(!w.status().directory.has("rigArchive/b"));
    w.checkpoints("show refs/lanework/rollback/1/before:kit/tool").says("tool");
}

#[test]
fn files_that_only_a_later_codon_watches_go_back_too() {
    let w = crate::world();
    let watching = |id, glob| codon(id, json!({"checkpointedFiles": [glob]}));
    w.hank([watching("a", "a"), watching("b", "b"), watching("c", "c")]);
    w.stub("echo $step >> a; echo $step >> $step");
    w.run("").exits(0);
    w.lanework("rollback --to a").exits(0);
    assert_eq!(w.workspace().read("a"), "a\na\n");
    assert!(!w.workspace().has("b") && !w.workspace().has("c"));
}

#[test]
fn a_crashed_calls_spend_is_recovered() {
    let w = three_codons(&format!("{LOGS}; [ $step.$n != c.1 ] || hang"));
    let running = w.run("").spawn();
    w.wait_for_hang();
    w.lanework("rollback --to a").exits(1).says("the run is live").says("lanework pause");
    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.lanework("rollback --to c").exits(1).says("c has not finished").says("--before 'c'");
    w.lanework("rollback --to a").exits(0).says("$0.20");
    w.assert_nothing_survives();
    w.lanework("resume").exits(0);
    assert_eq!(log(&w), ["a-haiku", "b-haiku", "c-haiku"]);
    assert_eq!(w.status().cost_usd, 0.5);
}

#[test]
fn a_kill_at_any_point_leaves_it_undone_or_finishable() {
    for point in 1.. {
        let w = three_codons(LOGS);
        w.run("").exits(0);
        let killed = w.lanework("rollback --to a").env("LANEWORK_CRASH_AT", point.to_string());
        let is_whole = killed.output().code == 0;
        w.lanework("resume").exits(0);
        assert_eq!(log(&w), ["a-haiku", "b-haiku", "c-haiku"], "at {point}");
        assert_eq!(w.called().len(), if point == 1 { 3 } else { 5 }, "at {point}");
        if is_whole {
            return assert!(point > 2);
        }
    }
}

#[test]
fn a_step_is_named_exactly_or_by_its_latest_run() {
    let yaml = "steps: [{id: l, loop: 3, steps: [{id: fix, agent: Fix.}]}, {id: end, agent: End.}]";
    let w = flow(yaml, LOGS);
    w.start("").exits(0);
    w.lanework("rollback --to fox").exits(1).says("no step `fox`").says("fix#0, fix#1");
    w.lanework("rollback").exits(2);
    w.lanework("rollback --to end").exits(0).says("nothing was changed");
    assert_eq!(w.status().state, "done");
    w.lanework("rollback --to fix").exits(0).says("just after fix#2");
    w.lanework("rollback --to fix#0").exits(0);
    w.lanework("rollback --to l").exits(1).says("l has not finished");
    w.lanework("resume").exits(0);
    assert_eq!(w.called()[4..], ["fix#1", "fix#2", "end"]);
}

#[test]
fn later_steps_see_the_values_of_the_new_run() {
    let yaml = r#"
steps:
  - id: l
    loop: 5
    until: steps.try.text | trim == "good"
    steps: [{id: try, agent: "After {{ (previous.try.text if previous else 'none') | trim }}."}]
  - {id: go, ask: "Go?", choices: [now, later]}
  - {id: tell, agent: "{{ steps.l.iterations }} {{ steps.try.text | trim }} {{ steps.go.answer }}"}
  - {id: over, stop: done, message: Over.}
"#;
    let w = flow(yaml, "case $step.$n in try#2.1 | try#1.2) echo good ;; *) echo $step ;; esac");
    w.start("").exits(3);
    w.lanework("answer go now").exits(0);
    w.lanework("resume").exits(0);
    w.lanework("rollback --to try#0").exits(0);
    w.lanework("resume").exits(3);
    w.lanework("answer go later").exits(0);
    w.lanework("resume").exits(0).says("Over.");
    assert_eq!(w.prompts("try#1")[1].trim(), "After try#0.");
    assert_eq!(w.prompts("tell").concat().trim(), "3 good now2 good later");
}

#[test]
fn one_item_of_a_fan_out_costs_one_item() {
    let yaml = r#"
steps:
  - id: all
    forEach: "[1, 2, 3]"
    limit: 3
    steps: [{id: a, agent: A., env: {F: "f{{ item }}"}}, {id: b, agent: B., env: {F: "f{{ item }}"}}]
  - {id: sum, run: "cat f1 f2 f3 > sum"}
"#;
    let w = flow(yaml, "echo $step.$n >> $F");
    w.start("").exits(0);
    w.lanework("rollback --to a[1]").exits(0).says("Undone:    b[1], sum");
    assert!(!w.project.has("f1"));
    w.lanework("resume").exits(0);
    assert_eq!(w.called()[6..], ["b[1]"]);
    assert_eq!(w.project.read("sum"), "a[0].1\nb[0].1\na[1].1\nb[1].2\na[2].1\nb[2].1\n");
}

#[test]
fn a_branch_that_was_cut_off_goes_back_in_its_copy() {
    let yaml = r#"
steps:
  - id: both
    parallel:
      - {id: x, steps: [{id: a, agent: A.}, {id: b, agent: B.}, {id: c, agent: C.}]}
      - {id: y, run: "echo y > y"}
"#;
    let w = flow(yaml, "echo $step >> log; [ $step.$n != c.1 ] || hang");
    let running = w.start("").spawn();
    w.wait_for_hang();
    w.lanework("stop").exits(0);
    running.exits(3);
    w.lanework("fork --at a").exits(1).says("cut off in a private copy");
    w.lanework("rollback --to a").exits(0);
    w.lanework("resume").exits(0);
    assert_eq!(
        (log(&w), w.project.read("y")),
        (vec!["a".into(), "b".into(), "c".into()], "y\n".into())
    );
}

#[test]
fn branches_that_share_their_files_go_back_together() {
    let yaml = r#"
steps:
  - {id: first, run: "echo first > log"}
  - id: both
    isolate: false
    parallel: [{id: a, agent: A.}, {id: b, agent: B.}]
"#;
    let w = flow(yaml, "echo $step >> log; touch $OUT/$step; await a; await b; echo $step >> log");
    w.start("").exits(0);
    w.lanework("rollback --before a").exits(1).says("edit the same files at once");
    w.lanework("rollback --to first").exits(0);
    assert_eq!(log(&w), ["first"]);
}

#[test]
fn what_has_landed_is_never_rewritten() {
    let w = crate::world();
    w.board(2);
    w.gate("true");
    w.crew("");
    w.commit_all();
    w.work("").exits(0);
    let tip = w.git("rev-parse HEAD");
    for command in ["rollback --before work", "rollback --to TASK-1", "fork --before work"] {
        w.lanework(command).exits(1).says("never rewritten").says("TASK-2 as");
    }
    w.lanework("fork --at work").exits(1).says("in your repository");
    assert_eq!((w.git("rev-parse HEAD"), &w.status().state[..]), (tip, "done"));
    w.lanework("diff TASK-2").exits(0).says("+TASK-2").never_says("+TASK-1");
    w.lanework("diff --stat").exits(0).says("TASK-1.txt").says("TASK-2.txt");
}
