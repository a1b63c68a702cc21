//! A machine that refuses namespaces.

use lanework_testkit::{World, codon, json};

tests! {
    require_refuses_and_doctor_says_why,
    landings_are_no_stray_writes,
    a_stray_file_and_branch_are_reported,
    a_write_to_a_hanks_data_is_reported,
    an_agent_may_write_the_checkout_that_is_its_workspace,
}

const STRAY: &str = "changed while this ran";

fn refuse_namespaces(w: &World) {
    w.root.write("refusal.sh", "#!/bin/sh\necho 'bwrap: No namespaces here' >&2\nexit 1\n");
    w.program("install").words("../refusal.sh ../bin/bwrap").exits(0);
}

fn require_refuses_and_doctor_says_why(w: &mut World) {
    refuse_namespaces(w);
    w.workflow("steps: [{ id: a, run: touch ran }]");
    let refused = w.lanework("run . --sandbox require").exits(1);
    refused.says("--sandbox require cannot be met").says("No namespaces here");
    assert!(!w.project.has("ran"));
    w.lanework("doctor").exits(0).says("No namespaces here").says("user namespaces");
}

fn landings_are_no_stray_writes(w: &mut World) {
    refuse_namespaces(w);
    w.board(4);
    w.commit_all();
    w.project.write("draft.txt", "uncommitted");
    w.crew(
        r#"worker() { [ $task != TASK-1 ] || until [ -e $OUT/../project/TASK-4.txt ]; do sleep 0.01; done; build; }"#,
    );
    let ran = w.work("--lanes 2").exits(0);
    ran.never_says(STRAY);
    assert_eq!((ran.stdout + &ran.stderr).matches("there is no sandbox").count(), 1);
    assert_eq!(w.landed().len(), 4);
}

fn a_stray_file_and_branch_are_reported(w: &mut World) {
    refuse_namespaces(w);
    w.board(1);
    w.commit_all();
    w.crew("worker() { (cd $OUT/../project; echo x > stray.txt; git branch astray); build; }");
    w.work("")
        .exits(0)
        .says("stray.txt")
        .says("refs/heads/astray")
        .says(STRAY)
        .says("Unless that was you");
}

fn a_write_to_a_hanks_data_is_reported(w: &mut World) {
    refuse_namespaces(w);
    w.hank([codon("a", json!({}))]);
    w.stub("echo x >> read_only_data_source/brief.md");
    w.run("").exits(0).says(&format!("data/brief.md {STRAY}"));
}

fn an_agent_may_write_the_checkout_that_is_its_workspace(w: &mut World) {
    refuse_namespaces(w);
    w.workflow("steps: [{ id: a, agent: Work. }, { id: b, agent: Look., access: read }]");
    w.commit_all();
    w.stub("echo $step >> notes.txt");
    w.start("").exits(0).never_says(STRAY);
    assert_eq!(w.project.read("notes.txt"), "a\n");
}
