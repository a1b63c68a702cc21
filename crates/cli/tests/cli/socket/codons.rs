//! Starting, skipping and stopping codons.

use lanework_testkit::{command, json, repeat, wait_for};

use super::client::Client;
use super::{NONE, all_kept, kept, log, logging, serve, shut_down, state_file, steered};

#[test]
fn a_later_codon_is_started_past_those_before_it_and_without_its_rig() {
    let rigged =
        |id| kept(id, json!({"rigSetup": [command(&format!("echo rig-{id} >> log.txt"))]}));
    let w = logging([rigged("a"), rigged("b"), rigged("c")], "");
    let (running, mut client) = steered(&w, "");
    client.is_refused("codon.start", json!({"codonId": "z"}), "no codon `z`");
    client.is_refused("codon.redo", NONE, "no codon has been tried");
    client.is_refused("codon.skip", NONE, "no codon is running");
    client.is_refused("codon.forceStop", NONE, "no codon is running");
    client.step("codon.start", json!({"codonId": "b", "skipPreCommands": true}));
    assert_eq!(w.status().outline(), ["a skipped", "b done"]);
    client.step("codon.next", NONE);
    assert_eq!(log(&w), "b.1 rig-c c.1");
    client.is_refused("codon.next", NONE, "all codons have finished");
    shut_down(running, client);
}

#[test]
fn a_codon_that_was_tried_runs_again_in_a_new_run_on_the_files_as_they_are() {
    let w = logging(all_kept(&["a", "b", "c"]), "");
    let (running, mut client) = steered(&w, "");
    client.step("codon.next", NONE);
    client.step("codon.next", NONE);
    assert_eq!(client.step("codon.redo", NONE), "codon-completed");
    client.step("codon.start", json!({"codonId": "a"}));
    assert_eq!(log(&w), "a.1 b.1 b.2 a.2");
    assert_eq!((w.status().step("a").state.as_str(), w.status().cost_usd), ("done", 1.0));
    let runs = state_file(&w)["runs"].take();
    let told =
        |run: &lanework_testkit::Value| json!([run["status"], run["startingConditions"]["reason"]]);
    let told: Vec<_> = runs.as_array().unwrap().iter().map(told).collect();
    assert_eq!(
        json!(told),
        json!([["running", "retry"], ["completed", "retry"], ["completed", null]])
    );
    shut_down(running, client);
}

#[test]
fn a_loop_is_stepped_through_by_runtime_ids() {
    let w = logging([repeat("l", 2, all_kept(&["x", "y"]), json!({}))], "");
    let (running, mut client) = steered(&w, "");
    client.is_refused("codon.start", json!({"codonId": "x#1"}), "no codon");
    client.step("codon.start", json!({"codonId": "y#0"}));
    assert_eq!(client.last("loop.iteration.completed")["isFinal"], false);
    client.step("codon.start", json!({"codonId": "x#1"}));
    client.step("rollback.toCodon", json!({"codonId": "y#0", "checkpointType": "end"}));
    assert_eq!(log(&w), "y#0.1");
    client.step("codon.start", json!({"codonId": "x#1"}));
    assert_eq!(client.step("codon.next", NONE), "all-codons-completed");
    assert_eq!(log(&w), "y#0.1 x#1.2 y#1.1");
    shut_down(running, client);
}

#[test]
fn a_run_that_starts_by_itself_goes_on_past_a_skip_and_exits() {
    let rig = json!({"rigSetup": [command("touch \"$OUT/hanging\"; sleep 300")]});
    let waits = json!({"onFailure": "retry", "retryConfig": {"delayMs": 60_000}});
    let items = [kept("a", json!({})), kept("b", rig), kept("c", waits), kept("d", json!({}))];
    let w = logging(items, "case $step in a) hang ;; c) exit 1 ;; esac");
    let (running, port) = serve(&w, "");
    let mut client = Client::join(port, "readandwrite");
    for _agent_then_rig in 0..2 {
        w.wait_for_hang();
        client.is_refused("codon.next", NONE, "a codon is running");
        client.is_refused("rollback.toLastSuccess", NONE, "a codon is running");
        client.send("codon.skip", NONE);
    }
    wait_for("the wait before a retry", || running.stdout().contains("will try again"));
    client.send("codon.skip", NONE);
    client.read_to_the_end();
    running.exits(0);
    assert_eq!(w.status().outline(), ["a skipped", "b skipped", "c skipped", "d done"]);
    let records = state_file(&w)["runs"][0]["codons"].take();
    let statuses: Vec<_> = records.as_array().unwrap().iter().map(|it| &it["status"]).collect();
    assert_eq!(json!(statuses), json!(["skipped", "skipped", "failed", "skipped", "completed"]));
    assert_eq!(client.last("state.transition")["transitionType"], "RunCompleted");
    w.assert_nothing_survives();
}

#[test]
fn a_forced_stop_fails_a_codon_whatever_its_policy_and_the_process_stays_up() {
    let items =
        [kept("a", json!({"onFailure": "retry"})), kept("b", json!({"onFailure": "ignore"}))];
    let w =
        logging([&items[..], &all_kept(&["c"])].concat(), "case $step.$n in [ab].1) hang; esac");
    let (running, port) = serve(&w, "");
    let mut client = Client::join(port, "readandwrite");
    w.wait_for_hang();
    client.step("codon.forceStop", json!({"reason": "wrong track"}));
    let failure = &client.last("codon.completed")["failureReason"];
    assert_eq!(failure["message"], "a client stopped it: wrong track");
    assert_eq!((&failure["retriable"], w.status().state.as_str()), (&json!(true), "failed"));

    client.send("codon.redo", NONE);
    w.wait_for_hang();
    client.step("codon.forceStop", NONE);
    assert_eq!(client.last("codon.completed").get("failureIgnored"), None);
    client.send("codon.next", NONE);
    client.read_to_the_end();
    running.exits(0);
    assert_eq!(w.called(), ["a", "a", "b", "c"]);
    assert_eq!(w.status().step("b").state, "failed");
    assert!(!w.events().field("error", "fatal").contains(&json!(true)));
}

#[test]
fn the_budget_binds_across_a_rollback() {
    let w = logging(all_kept(&["a", "b", "c"]), "");
    let (running, mut client) = steered(&w, "--max-cost 0.5");
    client.step("codon.next", NONE);
    client.step("codon.next", NONE);
    let back = json!({"codonId": "a", "checkpointType": "completed", "autoRestart": true});
    client.step("rollback.toCodon", back);
    client.step("codon.next", NONE);
    client.step("codon.redo", NONE);
    assert_eq!((w.called().len(), w.status().cost_usd), (2, 0.5));
    shut_down(running, client);
}
