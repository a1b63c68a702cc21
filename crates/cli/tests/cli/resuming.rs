//! What people do to a run between its sessions.

use std::fs;

use lanework_testkit::{Signal, World, codon, command, json, repeat, wait_for};

use crate::{plain, run_count, world, world_of};

const STUCK_AT_B: &str =
    r#"spend 0.1; echo $step >> log; [ "${step%#*}" != b ] || [ -e "$OUT/mended" ]"#;

fn stuck_at_b(flags: &str) -> World {
    let w = world();
    w.hank(["a", "b"].map(|id| codon(id, json!({"checkpointedFiles": ["**"]}))));
    w.stub(STUCK_AT_B);
    w.run(flags).exits(1);
    w.out.write("mended", "");
    w
}

#[test]
fn a_fix_made_in_the_workspace_outlasts_the_undoing_of_the_failed_step() {
    let w = world();
    let rig = [command("echo rig >> log; test -f needed.txt")];
    w.hank([codon("a", json!({"rigSetup": rig, "checkpointedFiles": ["**"]}))]);
    w.stub(r#"echo agent >> log; [ $n != 1 ] || hang"#);
    w.run("").exits(1);
    w.workspace().write("needed.txt", "the fix");
    // A crash in the next attempt goes back to where that one began, which has the fix.
    let crashing = w.run("").spawn();
    w.wait_for_hang();
    crashing.signal(Signal::KILL);
    crashing.output().says("kept: needed.txt");
    w.run("").exits(0);
    assert_eq!(
        ["log", "needed.txt"].map(|path| w.workspace().read(path)),
        ["rig\nagent\n", "the fix"]
    );
}

#[test]
fn a_lost_card_or_checkpoint_store_costs_no_finished_step() {
    for lost in [".lanework/run.json", ".hankweave/checkpoints"] {
        let w = stuck_at_b("");
        w.program("rm").arg("-r").arg(w.status().directory.path(lost)).exits(0);
        w.run("").exits(0);
        assert_eq!(
            (w.called(), run_count(&w)),
            (["a", "b", "b"].map(String::from).to_vec(), 1),
            "{lost}"
        );
    }
}

#[test]
fn renaming_what_has_finished_needs_consent() {
    let w = world();
    let hank = |id| w.hank([repeat(id, 2, [plain("a"), plain("b")], json!({}))]);
    hank("rounds");
    w.stub(STUCK_AT_B);
    w.run("").exits(1);
    w.out.write("mended", "");
    hank("renamed");
    w.lanework("resume").exits(1).says("a#0 has finished").says("--yes");
    assert_eq!(w.calls().len(), 2);
    w.lanework("resume --yes").exits(0);
}

#[test]
fn a_lower_limit_drops_the_failed_round_beyond_it() {
    let w = world();
    let hank = |limit| w.hank([repeat("rounds", limit, [plain("a")], json!({})), plain("z")]);
    hank(3);
    w.stub("[ $step != 'a#2' ]");
    w.run("").exits(1);
    hank(2);
    w.run("").exits(0);
    assert_eq!(w.called(), ["a#0", "a#1", "a#2", "z"]);
}

#[test]
fn another_model_does_not_take_over_the_bill() {
    let w = stuck_at_b("");
    w.lanework("resume --model opus").exits(0);
    let cost = w.lanework("cost --json").exits(0).json();
    let by_model: Vec<_> = cost["models"]
        .as_array()
        .unwrap()
        .iter()
        .map(|line| (line["id"].clone(), line["cost_usd"].clone()))
        .collect();
    assert_eq!(by_model, [(json!("haiku"), json!(0.2)), (json!("opus"), json!(0.1))]);
    assert_eq!(w.lanework("status --json").exits(0).json()["steps"][0]["model"], "haiku");
}

#[test]
fn a_finished_hank_says_what_it_did_not_do() {
    let w = world_of(&["a"], "");
    w.run("").exits(0);
    w.run("").exits(0).never_says("changed").never_says("not applied");
    w.project.write("data/new.md", "More to do.");
    w.hank([plain("a"), plain("b")]);
    w.run("-o out").exits(0).says("hank has changed").says("data has changed").says("not applied");
}

#[test]
fn a_copy_of_a_run_is_a_run_of_its_own() {
    let w = stuck_at_b("-e first");
    let original = w.status().run;
    w.program("cp").words("-a first second").exits(0);
    w.run("-e second").exits(0);
    assert_ne!(w.status().run, original);
    assert_eq!(
        w.lanework(&format!("status --json --run {original}")).exits(0).json()["state"],
        "failed"
    );
}

#[test]
fn data_in_the_workspace_is_never_deleted() {
    let w = stuck_at_b("-e ex --copy");
    w.project.write("ex/agentRoot/read_only_data_source/result.md", "only copy");
    w.lanework("hank.json ex/agentRoot/read_only_data_source -e ex -n -f --agent exec:stub")
        .exits(1)
        .says("own workspace");
    w.project.write("data/new.md", "More.");
    w.run("-e ex -f").exits(0).says("was moved to");
    assert_eq!(
        w.project
            .sub("ex")
            .files_with("only copy")
            .iter()
            .filter(|path| path.contains("backup"))
            .count(),
        1
    );
}

#[test]
fn an_output_folder_that_cannot_be_used_is_found_before_any_spend() {
    let w = world_of(&["a"], "");
    fs::write(w.project.path("file"), "").unwrap();
    w.run("-o file/out").exits(1).says("is not a folder");
    assert_eq!(run_count(&w), 0);
}

#[test]
fn a_run_cannot_be_suspended_away_from_its_budget() {
    let w = world_of(&["a"], "await go; spend 1; sleep 300");
    let mut running = w.run("--max-cost 0.5").spawn();
    w.wait_for_calls(1);
    running.signal(Signal::TSTP);
    w.out.write("go", "");
    wait_for("the cap to end the run", || running.has_ended());
    running.output().says("cannot be suspended");
}

#[test]
fn a_conversation_is_not_carried_to_another_kind_of_agent() {
    let w = world();
    w.workflow("steps: [{ id: a, agent: Go. }, { id: wait, stop: person }, { id: b, agent: More., continue: a }]");
    w.stub("");
    w.start("").exits(3);
    w.shell(r#"printf '#!/bin/sh\necho 2.1.358\n' > ../claude; chmod +x ../claude"#).exits(0);
    let resumed = w.lanework("resume --agent claude").env("ANTHROPIC_API_KEY", "dummy-key-0123");
    resumed
        .env("CLAUDE_PATH_TO_CLAUDE_EXECUTABLE", w.project.path("../claude"))
        .exits(1)
        .says("a conversation that exec holds");
}

#[test]
fn an_edited_list_or_limit_applies_to_what_has_not_run() {
    let each = |items| {
        format!(
            r#"steps: [{{ id: all, forEach: {items}, limit: 1, steps: [{{ id: a, run: 'echo $I >> log; [ $I != typo ]', env: {{ I: "{{{{ item }}}}" }} }}] }}]"#
        )
    };
    let rounds = |limit| {
        format!(
            "steps: [{{ id: all, loop: {limit}, steps: [{{ id: a, run: 'echo $LANEWORK_STEP >> log; [ $LANEWORK_STEP != a#1 ] || [ -e mended ]' }}] }}]"
        )
    };
    for (before, after, code, log) in [
        (each("[x, typo]"), each("[x, y, z]"), 0, "x typo y z"),
        (each("[x, typo]"), each("[x]"), 0, "x typo"),
        (each("[x, typo]"), each("[y, x]"), 1, "x typo"),
        (rounds(5), rounds(3), 0, "a#0 a#1 a#1 a#2"),
        (rounds(5), rounds(1), 0, "a#0 a#1"),
    ] {
        let w = world();
        w.workflow(&before);
        w.lanework("run workflow.yaml").exits(1);
        w.workflow(&after);
        w.project.write("mended", "");
        w.lanework("resume").exits(code);
        assert_eq!(w.project.read("log").trim().replace('\n', " "), log, "{after}");
    }
}

#[test]
fn a_new_run_names_the_unfinished_one_that_had_other_inputs() {
    let w = world();
    w.workflow("inputs: { n: 1 }\nsteps: [{ id: give_up, stop: failed, message: No. }]");
    w.lanework("run workflow.yaml").exits(1).says("--start-new").never_says("other inputs");
    let first = w.status().run;
    w.lanework("run workflow.yaml --set n=2").exits(1).says(&format!("run {first} is unfinished"));
}
