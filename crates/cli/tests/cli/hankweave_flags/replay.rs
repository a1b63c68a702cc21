//! `--replay`.

use lanework_testkit::{Events, Signal, Value, World, codon, command, json, repeat, wait_for};

use crate::{plain, retried, run_count, world, world_of};

/// What a client is told of the agents, without ids and times.
fn told(events: &Events) -> Vec<String> {
    let kinds =
        ["codon.started", "codon.extended", "assistant.action", "tool.result", "file.updated"];
    let fields = ["codonId", "sessionId", "content", "toolName", "path"];
    let about =
        |event: &Value| json!([event["type"], fields.map(|it| &event["data"][it])]).to_string();
    events.0.iter().filter(|event| kinds.iter().any(|it| event["type"] == *it)).map(about).collect()
}

/// One of Hankweave's executions, with these logs in each of its runs, newest first.
fn theirs(w: &World, runs: &[&[(&str, Vec<Value>)]]) {
    let folder = w.project.sub("theirs/.hankweave");
    let meta = json!({"hankPath": w.project.path("hank.json"), "readOnlySourceDataPath": "/gone"});
    folder.write("execution-meta.json", meta.to_string());
    let ids = Vec::from_iter((0..runs.len()).map(|run| json!({"runId": format!("r{run}")})));
    folder.write("state.json", json!({ "runs": ids }).to_string());
    for (run, logs) in runs.iter().enumerate() {
        for (codon, lines) in *logs {
            let text: String = lines.iter().map(|line| format!("{line}\nnot an event\n")).collect();
            folder.write(&format!("runs/r{run}/{codon}-claude.log"), text);
        }
    }
}

fn init() -> Value {
    json!({"type": "system", "subtype": "init", "session_id": "s", "timestamp": "2026-01-01T00:00:00Z"})
}

/// It comes an hour after [`init`].
fn bash(line: &str) -> Value {
    let used = json!({"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": line}});
    json!({"type": "assistant", "timestamp": "2026-01-01T01:00:00Z", "message": {"id": line, "content": [used]}})
}

fn result(cost: f64) -> Value {
    json!({"type": "result", "subtype": "success", "is_error": false, "total_cost_usd": cost})
}

#[test]
fn it_runs_nothing_needs_nothing_and_leaves_nothing() {
    let w = world();
    let mark = [command("echo ran >> $OUT/commands")];
    let first = json!({"rigSetup": mark, "outputFiles": [{"copy": ["made"], "beforeCopy": mark}],
        "exhaustWithPrompt": "More.", "maxExtensions": 1});
    let steps = [codon("a", first), repeat("twice", 2, [retried("b", json!({}))], json!({}))];
    w.hank_with(json!({"requirements": {"env": ["TOKEN"]}}), steps);
    w.stub("touch made; [ $step$n != 'b#01' ] && spend 0.25");
    w.run("-e run -o results").env("TOKEN", "set").exits(0).says("$1.00");
    w.shell("rm -r results data ../bin/stub").exits(0);
    w.project.write("hankweave.json", r#"{"outputDirectory": "results"}"#);
    let everything = || [&w.project, &w.out, &w.state, &w.root.sub("tmp")].map(|it| it.files());
    let before = everything();

    let played = w.lanework("--replay run --headless").exits(0);
    played.says("Replaying").says("b#1").says("$1.00").says("Replay done.").never_says("changed");
    assert!(everything() == before);
    assert_eq!((w.calls().len(), run_count(&w)), (5, 1));
}

#[test]
fn its_events_are_those_of_the_original() {
    let w = world();
    // The wait keeps the replay's folder there to be read.
    w.hank([codon("a", json!({"checkpointedFiles": ["*"]})), plain("last")]);
    let replies = json!({"replies": [
        {"step": "a", "write": {"plan.md": "draft"}, "say": "Drafted.", "cost_usd": 0.1},
        {"step": "last", "delay": 3, "say": "Late."}]});
    w.project.write("script.json", replies.to_string());
    w.lanework("hank.json data --rehearse script.json -e run").exits(0);
    let mut original = told(&w.events());
    assert!(original.pop().unwrap().contains("Late.") && original.concat().contains("draft"));

    let playing = w.lanework("--replay run --port 0").spawn();
    let mut seen = Vec::new();
    wait_for("the replay to reach its last codon", || {
        let log = w.shell("cat $TMPDIR/*/execution/.hankweave/events/events.jsonl").output();
        seen = told(&Events(log.json_lines()));
        seen.len() >= original.len()
    });
    assert_eq!(seen[..original.len()], original);
    let printed = playing.stdout();
    let port = printed.split_once("ws://localhost:").unwrap().1.lines().next().unwrap();
    w.lanework("--attach --port").arg(port).output().says("Late.");
    playing.exits(0);
}

#[test]
fn it_ends_where_the_recording_does() {
    let w = world_of(&["a", "b"], "[ $step = a ] || { echo 'out of luck' >&2; exit 1; }");
    w.run("-e run").exits(1);
    w.lanework("--replay run").exits(1).says("out of luck").never_says("resume");
    w.hank([plain("a"), plain("new")]);
    w.lanework("--replay run")
        .exits(1)
        .says("the hank has changed")
        .says("no record of call 1 of `new`");
}

#[test]
fn hankweaves_own_logs_are_played_from_the_newest_run_that_has_each() {
    let w = world();
    let extended = codon("b", json!({"exhaustWithPrompt": "More.", "maxExtensions": 1}));
    w.hank([plain("a"), repeat("once", 1, [extended], json!({}))]);
    let newer =
        [("b-0", vec![init(), bash("touch $OUT/b"), result(0.5), bash("more"), result(0.5)])];
    let older =
        [("a", vec![init(), bash("first"), result(0.25)]), ("b-0", vec![init(), bash("lost")])];
    theirs(&w, &[&newer, &older]);
    let before = w.project.files();
    let played = w.lanework("--replay theirs").env("HANKWEAVE_REPLAY_MAX_DELAY_MS", "0").exits(0);
    played.says("Bash first").says("Bash touch $OUT/b").says("Bash more").says("$0.75");
    played.never_says("Bash lost");
    assert_eq!((w.project.files(), w.out.names()), (before, vec![]));
}

#[test]
fn the_variables_set_the_pace_and_a_signal_ends_it() {
    let w = world_of(&["a"], "");
    let mut untimed = bash("second");
    untimed["timestamp"] = Value::Null;
    // Each limit on time is reached only if the replay waits as it is told to.
    for (second, speed_ms) in [(bash("second"), "0"), (untimed, "3600000")] {
        let mut start = init();
        start["timestamp"] = Value::Null;
        let log = if speed_ms == "0" { vec![init(), second] } else { vec![start, second] };
        theirs(&w, &[&[("a", [log, vec![result(0.0)]].concat())]]);
        let paced = |max_ms: &str| {
            let replay = w.lanework("--replay theirs").env("HANKWEAVE_REPLAY_SPEED_MS", speed_ms);
            replay.env("HANKWEAVE_REPLAY_MAX_DELAY_MS", max_ms)
        };
        paced("3600000").words("--max-time 1").output().never_says("Bash second");
        paced("1").exits(0).says("Bash second");
        paced("soon").exits(1).says("`HANKWEAVE_REPLAY_MAX_DELAY_MS` must be a whole number");
        let playing = paced("3600000").spawn();
        wait_for("the replay to begin", || playing.stdout().contains("Replaying"));
        playing.signal(Signal::INT);
        playing.exits(130);
        assert_eq!(w.root.sub("tmp").names(), [""; 0]);
    }
}

#[test]
fn what_cannot_be_replayed_is_named() {
    let w = world_of(&["a"], "await go");
    w.lanework("--replay absent").exits(1).says("is not an execution to replay");
    theirs(&w, &[]);
    w.project.write("theirs/.hankweave/state.json", "{\"runs\": [");
    w.lanework("--replay theirs").exits(1).says("in its state.json");
    w.workflow("steps:\n  - id: a\n    run: echo ran >> $OUT/native\n");
    w.start("-e native").exits(0);
    w.lanework("--replay native").exits(1).says("lanework record");

    let running = w.run("-e run").spawn();
    w.wait_for_calls(1);
    w.lanework("--replay run").exits(1).says("--attach");
    w.out.write("go", "");
    running.exits(0);
    w.lanework("--replay run --config workflow.yaml").exits(1).says("is for hanks");
    assert_eq!(w.out.read("native"), "ran\n");
    w.shell("mv hank.json moved.json && lanework --replay run").exits(1).says("is gone");
    w.lanework("moved.json --replay run").exits(0);
}
