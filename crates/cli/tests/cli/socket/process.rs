//! The process around the socket: its port, how it ends, and watching it.

use std::net::TcpListener;

use lanework_testkit::{KILLED, Signal, command, json, wait_for};

use super::client::Client;
use super::{NONE, all_kept, kept, log, logging, serve, shut_down, state_file, steered};
use crate::run_count;

#[test]
fn a_busy_port_is_an_error_before_any_run_is_made() {
    let w = logging(all_kept(&["a"]), "");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    w.run(&format!("--port {port}")).exits(1).says(&format!("cannot listen on port {port}"));
    assert_eq!((run_count(&w), w.called().len()), (0, 0));
}

#[test]
fn a_kill_while_idle_loses_nothing_and_the_next_process_waits_too() {
    let w = logging(all_kept(&["a", "b", "c"]), "[ $step.$n != b.1 ] || hang");
    let (running, mut client) = steered(&w, "");
    client.step("codon.next", NONE);
    running.signal(Signal::KILL);
    running.exits(KILLED);

    let (running, mut client) = steered(&w, "");
    assert_eq!(state_file(&w)["runs"][1]["status"], "crashed");
    client.send("codon.next", NONE);
    w.wait_for_hang();
    running.signal(Signal::KILL);
    running.exits(KILLED);

    let (running, client) = steered(&w, "");
    let port = client.last("server.ready")["port"].as_u64().unwrap();
    let mut late = Client::join(port as u16, "readandwrite");
    assert_eq!(late.until("incomplete.codon")["codonId"], "b");
    assert_eq!(late.until("server.idle")["reason"], "startup");
    assert_eq!(w.called(), ["a", "b"]);
    drop(client);
    shut_down(running, late);
    w.run("").exits(0);
    assert_eq!(log(&w), "a.1 b.2 c.1");
    w.assert_nothing_survives();
}

#[test]
fn a_skip_and_a_start_without_the_rig_outlive_a_kill() {
    let rig = json!({"rigSetup": [command("echo rig >> log.txt")]});
    // The agent outlasts the request to end, so that the kill comes between the skip and its effect.
    let stubborn =
        "trap 'touch $OUT/told' TERM INT; touch $OUT/hanging; while :; do sleep 0.02; done";
    let stub = format!("case $step.$n in a.1) {stubborn} ;; b.1) hang ;; esac");
    let w = logging([kept("a", json!({})), kept("b", rig)], &stub);
    let (running, mut client) = steered(&w, "");
    client.send("codon.next", NONE);
    w.wait_for_hang();
    client.send("codon.skip", NONE);
    wait_for("the agent to be told", || w.out.has("told"));
    drop(running);

    let (running, mut client) = steered(&w, "");
    assert_eq!(w.status().outline(), ["a skipped"]);
    client.send("codon.start", json!({"codonId": "b", "skipPreCommands": true}));
    w.wait_for_hang();
    drop(running);
    w.run("").exits(0);
    assert_eq!(log(&w), "a.1 b.2");
}

#[test]
fn a_shutdown_stops_the_agent_and_exits_as_hankweave_does() {
    for (kind, data, exit) in [
        ("server.shutdown", NONE, 0),
        ("server.shutdown", json!({"reason": "maintenance"}), 1),
        ("server.force_shutdown", NONE, 1),
    ] {
        let w = logging(all_kept(&["a"]), "hang");
        let (running, port) = serve(&w, "");
        let mut client = Client::join(port, "readonly");
        w.wait_for_hang();
        client.send(kind, data);
        client.read_to_the_end();
        running.exits(exit);
        assert_eq!(client.last("state.transition")["transitionType"], "RunFailed");
        assert_eq!((w.status().state.as_str(), w.status().cost_usd), ("stopped", 0.25));
        assert!(!w.status().directory.has(".hankweave/runtime.lock"));
        w.assert_nothing_survives();
    }
}

#[test]
fn a_signal_or_the_stop_command_ends_a_process_that_waits() {
    let w = logging(all_kept(&["a"]), "");
    for stopped in [3, 0] {
        let (running, _) = steered(&w, "");
        running.signal(Signal::TERM);
        running.exits(143);
        let (running, _) = steered(&w, "");
        w.lanework("stop").exits(0);
        running.exits(stopped);
        w.run("").exits(0);
    }
    assert_eq!(w.called(), ["a"]);
}

#[test]
fn the_configuration_file_can_turn_autostart_off() {
    let w = logging(all_kept(&["a"]), "");
    w.project.write("hankweave.json", r#"{"autostart": false}"#);
    let (running, port) = serve(&w, "");
    let mut client = Client::join(port, "readonly");
    assert_eq!(client.until("server.idle")["reason"], "startup");
    shut_down(running, client);
    assert!(w.called().is_empty());
}

#[test]
fn attach_shows_a_live_hank_until_it_ends() {
    let w = logging(all_kept(&["a", "b"]), "[ $step != b ] || await go");
    let running = w.run("").spawn();
    w.wait_for_calls(2);
    let execution = w.status().directory;
    let port = execution.json(".hankweave/runtime.lock")["port"].take();
    let ways = [String::new(), format!("--port {port}"), format!("-e {execution}")];
    let viewers = ways.map(|way| w.lanework("--attach").words(&way).spawn());
    wait_for("the viewers", || viewers.iter().all(|it| it.stdout().contains("server.ready")));
    w.out.write("go", "");
    running.exits(0);
    for viewer in viewers {
        let seen = viewer.exits(0);
        assert_eq!(seen.stdout.matches("codon.completed succeeded, $0.25").count(), 2, "{seen}");
        seen.says("All codons have finished");
    }
    w.lanework("--attach").exits(1).says("no run is live");
}

#[test]
fn attach_finds_the_live_run_behind_a_newer_one_that_has_ended() {
    let w = logging(all_kept(&["a"]), "");
    let (running, client) = steered(&w, "");
    w.run("-n").exits(0);
    let mut viewer = w.lanework("--attach").spawn();
    wait_for("the viewer", || viewer.stdout().contains("server.ready") || viewer.has_ended());
    shut_down(running, client);
    viewer.exits(0).says("server.ready");
}
