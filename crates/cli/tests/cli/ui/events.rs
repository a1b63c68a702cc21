//! The stream of events.

use lanework_testkit::{Signal, Value, json};

use super::client::{Sent, Ui};
use super::waiting;
use crate::world;

fn is_at_rest(sent: &Sent) -> bool {
    sent.event == "change" && sent.data["live"] == false
}

#[test]
fn a_live_run_is_followed_across_two_servers_with_no_gap_or_repeat() {
    let w = world();
    // Each command's first lines are all told, and together they fill several pages.
    w.workflow(
        "steps:
          - { id: first, loop: 14, steps: [{ id: count, run: seq 50 }] }
          - { id: second, agent: Two. }
          - { id: third, run: seq 5 }",
    );
    w.stub("await go");
    let running = w.start("").spawn();
    w.wait_for_calls(1);
    let path = format!("/api/runs/{}/events", w.status().run);

    let early = Ui::start(&w).follow(&path, &[]).until(|sent| sent.data["text"] == "prints: 35");
    let (ui, cursor) = (Ui::start(&w), early.last().unwrap().id.to_string());
    let mut stream = ui.follow(&format!("{path}?after=1"), &[("Last-Event-ID", &cursor)]);
    let caught_up = stream.until(|sent| sent.event == "change");
    assert_eq!(caught_up.last().unwrap().data["live"], true);
    w.out.write("go", "");
    running.exits(0);

    let all = [early, caught_up, stream.until(is_at_rest)].concat();
    let lines = all.iter().filter(|sent| sent.event == "line");
    let sent: Vec<Value> = lines.map(|sent| json!([sent.id, sent.data["text"]])).collect();
    let logged = w.lanework("logs --json").exits(0).json_lines();
    assert_eq!(
        sent,
        logged.iter().map(|line| json!([line["seq"], line["text"]])).collect::<Vec<_>>()
    );
}

#[test]
fn a_stream_starts_at_its_cursor_and_keeps_to_its_filters() {
    let w = waiting();
    let ui = Ui::start(&w);
    let run = format!("/api/runs/{}", w.status().run);
    let backlog = |query: &str| ui.follow(&format!("{run}/events?{query}"), &[]).backlog();
    let all = backlog("");
    assert_eq!(backlog(&format!("after={}", all[1].id)), all[2..]);
    assert_eq!(backlog(&format!("after={}", ui.get(&format!("{run}/overview"))["cursor"])), []);
    assert_eq!(backlog(&format!("after={}", u64::MAX)), []);
    let kinds: Vec<Value> =
        backlog("step=draft&weight=progress").iter().map(|it| it.data["type"].clone()).collect();
    assert_eq!(kinds, ["step_started", "step_ended"]);
    ui.send(&format!("GET {run}/events"), &[("Last-Event-ID", "soon")], "").is(400);
}

#[test]
fn every_follower_hears_of_changes_that_have_no_line() {
    let w = waiting();
    let ui = Ui::start(&w);
    let run = format!("/api/runs/{}", w.status().run);
    let mut streams = [(); 2].map(|()| ui.follow(&format!("{run}/events"), &[]));
    streams.iter_mut().for_each(|stream| assert!(!stream.backlog().is_empty()));

    w.lanework("answer ship land").exits(0);
    streams.iter_mut().for_each(|stream| assert_eq!(stream.backlog(), []));

    w.stub("hang");
    let running = w.lanework("resume").spawn();
    w.wait_for_hang();
    streams
        .iter_mut()
        .for_each(|stream| drop(stream.until(|sent| sent.data["step"] == "announce")));
    running.signal(Signal::KILL);
    streams.iter_mut().for_each(|stream| drop(stream.until(is_at_rest)));
    assert_eq!(ui.get(&format!("{run}/overview"))["reason"], "its runtime died");
}

#[test]
fn a_damaged_run_is_a_problem_for_itself_alone() {
    let w = waiting();
    let damaged = w.status();
    w.start("--start-new").exits(3);
    damaged
        .directory
        .write(".lanework/journal.db", "not a database, and long enough to be read as one");
    let ui = Ui::start(&w);
    let run = format!("/api/runs/{}", damaged.run);
    ui.send(&format!("GET {run}"), &[], "").is(500).says("is damaged");
    let ended = ui.follow(&format!("{run}/events"), &[]).until(|sent| sent.event == "problem");
    assert!(ended[0].data["error"].as_str().unwrap().contains("is damaged"));
    let runs = ui.get("/api/runs");
    assert_eq!(
        [&runs["runs"][0]["state"], &runs["runs"][1]["state"]],
        [&json!("waiting"), &Value::Null]
    );
}
