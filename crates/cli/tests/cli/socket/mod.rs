//! A hank's WebSocket, through a client of the tests' own.

mod client;
mod codons;
mod connections;
mod going_back;
mod process;

use lanework_testkit::{Running, Value, World, codon, json, wait_for};

use self::client::Client;
use crate::world;

const NONE: Value = Value::Null;

/// Each call adds a line to `log.txt`, costs a quarter, and then runs `more`.
fn logging(items: impl Into<Vec<Value>>, more: &str) -> World {
    let w = world();
    w.hank(items);
    w.stub(&format!("spend 0.25; echo $step.$n >> log.txt\n{more}"));
    w
}

/// A codon whose checkpoints hold the `.txt` files.
fn kept(id: &str, mut fields: Value) -> Value {
    fields["checkpointedFiles"] = json!(["*.txt"]);
    codon(id, fields)
}

fn all_kept(ids: &[&str]) -> Vec<Value> {
    ids.iter().map(|id| kept(id, json!({}))).collect()
}

fn log(w: &World) -> String {
    w.workspace().read("log.txt").replace('\n', " ").trim_end().to_owned()
}

fn state_file(w: &World) -> Value {
    w.status().directory.json(".hankweave/state.json")
}

/// Runs the hank on any free port.
fn serve(w: &World, flags: &str) -> (Running, u16) {
    let mut running = w.run("--port 0").words(flags).spawn();
    let port = |running: &Running| {
        running.stdout().split_once("ws://localhost:")?.1.split_once('\n')?.0.parse().ok()
    };
    wait_for("the port", || port(&running).is_some() || running.has_ended());
    match port(&running) {
        Some(port) => (running, port),
        None => panic!("no port from {}", running.output()),
    }
}

/// A hank that waits for commands, and a client that has been told so.
fn steered(w: &World, flags: &str) -> (Running, Client) {
    let (running, port) = serve(w, &format!("--no-autostart {flags}"));
    let mut client = Client::join(port, "readandwrite");
    client.until("server.idle");
    (running, client)
}

fn shut_down(running: Running, mut client: Client) {
    client.send("server.shutdown", NONE);
    client.read_to_the_end();
    running.exits(0);
}

#[test]
fn a_client_drives_a_run_through_start_skip_rollback_and_history() {
    let w = logging(all_kept(&["a", "b", "c"]), "[ $step.$n != b.1 ] || hang");
    let (running, mut client) = steered(&w, "");
    assert_eq!(client.last("server.idle")["reason"], "startup");
    let (ready, status) = (client.last("server.ready").clone(), w.status());
    assert_eq!(ready["agentRootPath"], status.workspace.to_string());
    assert_eq!(ready["port"], status.directory.json(".hankweave/runtime.lock")["port"]);
    assert!(w.called().is_empty());

    assert_eq!(client.step("codon.start", json!({"codonId": "a"})), "codon-completed");
    client.send("codon.next", NONE);
    w.wait_for_hang();
    assert_eq!(client.step("codon.skip", NONE), "codon-completed");
    assert_eq!(client.step("codon.next", NONE), "all-codons-completed");
    assert_eq!(w.status().outline(), ["a done", "b skipped", "c done"]);
    assert_eq!(log(&w), "a.1 b.1 c.1");

    let listed = client.ask("checkpoint.list", NONE, "checkpoint.list");
    let marks = listed["checkpoints"].as_array().unwrap();
    let named: Vec<_> =
        marks.iter().map(|it| json!([it["codonId"], it["checkpointType"]])).collect();
    assert_eq!(json!(named), json!([["c", "completed"], ["b", "skipped"], ["a", "completed"]]));
    let skipped = &state_file(&w)["runs"][0]["codons"][1];
    assert_eq!((&skipped["status"], &skipped["partialCost"]), (&json!("skipped"), &json!(0.25)));
    assert_eq!(skipped["skipCheckpoint"], marks[1]["sha"]);

    let to_a = json!({"codonId": "a", "checkpointType": "completed"});
    assert_eq!(client.step("rollback.toCodon", to_a), "rollback-completed");
    assert_eq!(log(&w), "a.1");
    assert_eq!(client.last("rollback.started")["codonsToProcess"], json!(["c", "b"]));
    let (completed, runs) = (client.last("rollback.completed").clone(), &state_file(&w)["runs"]);
    assert_eq!(
        completed,
        json!({"fromRun": runs[1]["runId"], "toRun": runs[0]["runId"], "checkpoint": marks[2]["sha"],
            "codonId": "a", "codonName": "a", "checkpointType": "completed", "autoRestart": false})
    );
    assert_eq!(
        runs[0]["startingConditions"],
        json!({"type": "continuation", "reason": "rollback", "source":
            {"runId": runs[1]["runId"], "afterCodon": "a", "checkpointSha": marks[2]["sha"]}})
    );

    assert_eq!(client.step("codon.next", NONE), "codon-completed");
    assert_eq!(client.step("codon.next", NONE), "all-codons-completed");
    assert_eq!((log(&w).as_str(), w.status().cost_usd), ("a.1 b.2 c.2", 1.25));
    w.checkpoints(&format!("rev-parse run-{}", completed["toRun"].as_str().unwrap()));

    let (history, before) = (client.history(), &client.last("handshake.response")["totalEvents"]);
    assert_eq!(history, w.events().0);
    assert_eq!(client.events(), history[before.as_u64().unwrap() as usize..]);
    shut_down(running, client);
    w.lanework("logs").exits(0).says("a client says to skip it");
    w.assert_nothing_survives();
}
