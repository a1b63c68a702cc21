//! Who may connect, what each may do, and clients that misbehave.

use std::io::Read;

use lanework_testkit::{Value, json, repeat};

use super::client::{BINARY, CLOSE, Client, PING, TEXT, frame, http, upgrade};
use super::{NONE, all_kept, logging, serve, shut_down, steered};

fn port_of(client: &Client) -> u16 {
    client.last("server.ready")["port"].as_u64().unwrap() as u16
}

#[test]
fn plain_http_gets_a_hint_and_a_foreign_page_is_refused() {
    let w = logging(all_kept(&["a"]), "");
    let (running, client) = steered(&w, "");
    let port = port_of(&client);
    let (head, mut rest) = http(port, "Host: localhost\r\n");
    let mut body = String::new();
    rest.read_to_string(&mut body).unwrap();
    assert!(head.starts_with("HTTP/1.1 400"), "{head}");
    let body: Value = serde_json::from_str(&body).unwrap();
    assert_eq!(body["hint"], format!("connect to ws://localhost:{port}"));

    for (host, origin, status) in [
        ("127.0.0.1:1", "http://localhost:5173", "101"),
        ("[::1]:1", "https://127.0.0.1", "101"),
        ("localhost", "https://example.com", "403"),
        ("localhost", "http://localhost.example.com", "403"),
        ("localhost", "http://localhost@example.com", "403"),
        ("localhost", "null", "403"),
        ("example.com", "http://localhost", "403"),
    ] {
        let (head, _) = http(port, &format!("{}Origin: {origin}\r\n", upgrade(host)));
        assert_eq!(&head[9..12], status, "{host} from {origin}");
    }
    shut_down(running, client);
}

#[test]
fn a_client_shakes_hands_first_and_a_reader_changes_nothing() {
    let w = logging(all_kept(&["a"]), "");
    let (running, mut writer) = steered(&w, "");
    let mut reader = Client::connect(port_of(&writer));
    reader.send("ping", NONE);
    assert_eq!(reader.refusal()["code"], "HANDSHAKE_REQUIRED");
    let welcome = reader.ask("handshake", json!({"mode": "readonly"}), "handshake.response");
    assert_eq!((&welcome["mode"], &welcome["eventHistory"]), (&json!("readonly"), &json!([])));

    let data = json!({"codonId": "a", "checkpointType": "end", "checkpointSha": "0"});
    let changes = "codon.start codon.next codon.redo codon.skip codon.forceStop ping.broadcast \
        rollback.toCheckpoint rollback.toCodon rollback.toLastSuccess";
    for kind in changes.split(' ') {
        reader.send(kind, data.clone());
        assert_eq!(reader.refusal()["code"], "INSUFFICIENT_PERMISSIONS", "{kind}");
    }
    assert_eq!(reader.ask("ping", NONE, "pong")["clientId"], welcome["clientId"]);
    assert_eq!(reader.ask("checkpoint.list", NONE, "checkpoint.list")["checkpoints"], json!([]));
    assert_eq!(reader.history(), w.events().0);

    let pong = writer.ask("ping.broadcast", NONE, "pong");
    assert_eq!(pong["clientId"], writer.last("handshake.response")["clientId"]);
    assert_eq!(reader.until("pong"), pong);
    drop(writer);
    shut_down(running, reader);
    assert!(w.called().is_empty());
}

#[test]
fn a_malformed_command_is_an_error_and_an_oversized_one_ends_only_its_connection() {
    let w = logging(all_kept(&["a"]), "");
    let (running, mut client) = steered(&w, "");
    for (opcode, text, why) in [
        (TEXT, "{", "EOF"),
        (TEXT, "7", "an object with a type"),
        (TEXT, r#"{"id": "1"}"#, "missing field `type`"),
        (TEXT, r#"{"id": "1", "type": "codon.fly"}"#, "codon.fly"),
        (TEXT, r#"{"id": "1", "type": "codon.start"}"#, "codonId"),
        (TEXT, r#"{"type": "handshake", "data": {"mode": "admin"}}"#, "readandwrite"),
        (BINARY, "{}", "binary"),
    ] {
        client.write(&frame(opcode, text.as_bytes()));
        lanework_testkit::assert_has(client.refusal()["message"].as_str().unwrap(), &[why]);
    }
    let mut greedy = Client::connect(port_of(&client));
    greedy.write(&frame(TEXT, &[b' '; 1 << 20])[..64]);
    let (opcode, payload) = greedy.frame().unwrap();
    assert_eq!((opcode, &payload[..2]), (CLOSE, &1009u16.to_be_bytes()[..]));
    assert_eq!(client.step("codon.next", NONE), "all-codons-completed");
    shut_down(running, client);
}

#[test]
fn a_client_that_does_not_read_holds_nothing_up_and_misses_nothing() {
    // Each codon is shown these as it starts, which comes to far more than the system buffers.
    let fill =
        "[ $step != 'x#0' ] || { await go; for i in $(seq 45); do seq 12000 > $i.txt; done; }";
    let w = logging([repeat("l", 4, all_kept(&["x"]), json!({}))], fill);
    let (running, port) = serve(&w, "");
    let _deaf = Client::join(port, "readonly");
    let _mute = std::net::TcpStream::connect(("127.0.0.1", port)).unwrap();
    w.out.write("go", "");
    running.exits(0);
    let logged = w.status().directory.path(".hankweave/events/events.jsonl").metadata().unwrap();
    assert!(logged.len() > 8 << 20, "{} bytes", logged.len());

    w.lanework("rollback --to x#0").exits(0);
    let (running, mut driver) = steered(&w, "");
    let mut slow = Client::join(port_of(&driver), "readonly");
    while driver.step("codon.next", NONE) != "all-codons-completed" {}
    while slow.until("server.idle")["reason"] != "all-codons-completed" {}
    assert!(slow.events() == driver.events());

    let handshake = json!({"mode": "readonly", "sendPreviousEvents": true});
    let (welcome, all) = (slow.ask("handshake", handshake, "handshake.response"), w.events().0);
    assert_eq!(welcome["totalEvents"], all.len());
    assert!(welcome["eventHistory"] == json!(all[all.len() - 50..]));
    shut_down(running, driver);
}

#[test]
fn the_idle_timeout_drops_a_client_that_does_not_answer_a_ping() {
    let w = logging(all_kept(&["a"]), "");
    let (_running, port) = serve(&w, "--no-autostart --idle-timeout 1");
    let mut silent = Client::connect(port);
    assert_eq!(silent.frame().unwrap().0, PING);
    let (opcode, payload) = silent.frame().unwrap();
    assert!(opcode == CLOSE && String::from_utf8_lossy(&payload).contains("idle timeout"));
}
