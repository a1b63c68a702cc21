//! Rollbacks, from a client and from the command line.

use lanework_testkit::{Value, World, command, copy, json};

use super::client;
use super::{NONE, all_kept, kept, log, logging, shut_down, state_file, steered};

#[test]
fn a_finished_run_stays_up_to_be_rolled_back_by_a_prefix() {
    let w = logging(all_kept(&["a", "b", "c"]), "");
    w.run("").exits(0);
    let (running, mut client) = steered(&w, "");
    assert_eq!(client.last("server.idle")["reason"], "all-codons-completed");
    let listed = client.ask("checkpoint.list", NONE, "checkpoint.list");
    let prefix = |index: usize| json!({"checkpointSha": listed["checkpoints"][index]["sha"].as_str().unwrap()[..10]});
    client.is_refused("rollback.toCheckpoint", json!({"checkpointSha": ""}), "no checkpoint");
    let of_error = json!({"codonId": "a", "checkpointType": "error"});
    client.is_refused("rollback.toCodon", of_error, "no such checkpoint");

    let mut to_a = prefix(2);
    to_a["autoRestart"] = json!(true);
    assert_eq!(client.step("rollback.toCheckpoint", to_a), "codon-completed");
    assert_eq!(client.last("rollback.completed")["autoRestart"], true);
    assert_eq!(log(&w), "a.1 b.2");
    client.is_refused("rollback.toCheckpoint", prefix(0), "an earlier rollback undid");

    let mut count = |data| {
        client.ask("checkpoint.list", data, "checkpoint.list")["checkpoints"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!((count(NONE), count(json!({"runId": listed["runId"]}))), (4, 3));
    client.is_refused("checkpoint.list", json!({"runId": "nope"}), "no run `nope`");
    // With nothing to undo, the client is still told.
    assert_eq!(client.step("rollback.toLastSuccess", NONE), "rollback-completed");
    assert_eq!(client.last("rollback.completed")["codonId"], "b");
    client.step("rollback.toCheckpoint", prefix(1));
    assert_eq!(log(&w), "a.1 b.1");
    shut_down(running, client);
    w.run("").exits(0);
    assert_eq!(log(&w), "a.1 b.1 c.2");
}

#[test]
fn a_rig_checkpoint_runs_its_codon_again_without_the_rig() {
    let rig = json!({"rigSetup": [copy("kit", "kit"), command("echo rig >> log.txt")]});
    let w = logging([kept("a", json!({})), kept("b", rig)], "");
    w.project.write("kit/tool.sh", "true\n");
    w.run("").exits(0);
    for calls in ["a.1 rig b.2", "a.1 rig b.3"] {
        let (running, mut client) = steered(&w, "");
        client.step("rollback.toCodon", json!({"codonId": "b", "checkpointType": "start"}));
        assert_eq!(client.last("rollback.completed")["checkpointType"], "rig-setup");
        assert_eq!(state_file(&w)["runs"][0]["startingConditions"]["source"]["afterCodon"], NONE);
        assert_eq!(log(&w), "a.1 rig");
        shut_down(running, client);
        w.run("").exits(0);
        assert_eq!(log(&w), calls);
        assert!(w.workspace().has("kit/tool.sh"));
    }
}

#[test]
fn a_failure_is_undone_by_the_last_success_and_passed_over_from_its_own_checkpoint() {
    let w = logging(all_kept(&["a", "b", "c"]), "[ $step != b ]");
    let (running, mut client) = steered(&w, "");
    client.step("codon.next", NONE);
    client.step("codon.next", NONE);
    client.step("rollback.toLastSuccess", json!({"autoRestart": true}));
    assert_eq!(log(&w), "a.1 b.2");
    w.workspace().write("log.txt", "scribbles\n");
    client.step("rollback.toCodon", json!({"codonId": "b", "checkpointType": "error"}));
    assert_eq!(client.step("codon.next", NONE), "all-codons-completed");
    assert_eq!(log(&w), "a.1 b.2 c.1");
    shut_down(running, client);
}

#[test]
fn a_command_sent_during_a_rollback_is_refused_unless_it_only_reads() {
    let w = logging(all_kept(&["a", "b"]), "");
    let (running, mut client) = steered(&w, "");
    client.step("codon.next", NONE);
    let commands = ["rollback.toLastSuccess", "codon.next", "checkpoint.list"];
    client.write(&commands.map(|kind| client::command(kind, NONE)).concat());
    assert_eq!(client.refusal()["code"], "ROLLBACK_IN_PROGRESS");
    client.until("checkpoint.list");
    shut_down(running, client);
    assert_eq!(w.called(), ["a"]);
}

#[test]
fn a_hank_that_no_longer_loads_is_reported_and_the_process_stays_up() {
    let w = logging(all_kept(&["a", "b"]), "");
    w.run("").exits(0);
    let (running, mut client) = steered(&w, "");
    w.project.edit("hank.json", "promptText", "promptTxet");
    client.is_refused("codon.redo", NONE, "promptTxet");
    w.project.edit("hank.json", "promptTxet", "promptText");
    assert_eq!(client.step("codon.next", NONE), "all-codons-completed");
    assert_eq!(w.called(), ["a", "b", "b"]);
    shut_down(running, client);
}

fn archiving() -> World {
    let archives = |id| {
        let rig = [copy("kit", &format!("kit-{id}"))];
        kept(id, json!({"archiveOnSuccess": [format!("{id}.md")], "rigSetup": rig}))
    };
    let w = logging([archives("a"), archives("b")], "echo $n > $step.md");
    w.project.write("kit/tool.sh", "true\n");
    w.run("").exits(0);
    w
}

fn manifest(w: &World) -> Vec<Value> {
    let manifest = w.status().directory.json(".hankweave/archive-manifest.json");
    manifest["entries"].as_array().unwrap().iter().map(|it| it["sourcePath"].clone()).collect()
}

#[test]
fn the_rollback_command_shows_in_the_events_the_state_and_the_manifest() {
    let w = archiving();
    w.lanework("rollback --to a").exits(0);
    let events = w.events();
    assert_eq!(events.field("rollback.rigCleanup", "status"), ["started", "completed"]);
    assert_eq!(events.field("rollback.rigCleanup", "successfulCleanups")[1], json!(["kit-b"]));
    assert_eq!(events.field("rollback.archiveRestore", "restoredPaths"), [json!(["b.md"])]);
    assert_eq!(events.field("rollback.codonCheckpoint", "codonId"), ["b", "a"]);
    assert_eq!(events.field("rollback.progress", "currentStep"), [1, 2]);
    assert_eq!(manifest(&w), ["a.md"]);

    w.lanework("resume").exits(0);
    let runs = state_file(&w)["runs"].take();
    assert_eq!(events.field("rollback.completed", "toRun"), [runs[0]["runId"].clone()]);
    assert_eq!((runs.as_array().unwrap().len(), &runs[0]["status"]), (2, &json!("completed")));
    assert_eq!(manifest(&w), ["a.md", "b.md"]);
    let snapshot = w.events().field("state.snapshot", "completedCodons").pop().unwrap();
    assert_eq!(snapshot.as_array().unwrap().len(), 2);
}

#[test]
fn a_fork_is_a_continuation_of_its_parent() {
    let w = archiving();
    let parent = state_file(&w)["runs"][0]["runId"].take();
    w.lanework("fork --at a").exits(0);
    let runs = state_file(&w)["runs"].take();
    assert_eq!(runs[0]["startingConditions"]["source"]["runId"], parent);
    assert_eq!(w.events().field("rollback.completed", "toRun"), [runs[0]["runId"].clone()]);
    assert_eq!(manifest(&w), ["a.md", "b.md"]);
}
