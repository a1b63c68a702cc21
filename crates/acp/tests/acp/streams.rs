//! What the agent says, and how its turn ends.

use std::process::{Command, Stdio};
use std::time::Duration;

use lanework_agents::{Call, Ending};
use lanework_conformance::DUMMY_KEY;
use lanework_types::FailureKind::*;
use serde_json::json;

use crate::stub::{say, stop, tool, tool_done};
use crate::world::{World, activities, failure, is_tool_use};

trials! {
    updates_become_activities,
    endings_are_classified,
    a_huge_line_is_cut,
    a_key_is_redacted_even_in_fragments,
    a_cancel_is_sent_and_then_the_tree_is_ended,
    an_answer_that_crosses_a_cancel_stands,
    the_idle_clock_may_pause_in_tools,
}

async fn updates_become_activities(w: &mut World) {
    let mut thought = say("hm");
    thought["update"]["sessionUpdate"] = "agent_thought_chunk".into();
    w.on_prompt(json!([
        { "sh": "echo a banner; echo" }, { "update": { "sessionUpdate": "not_invented_yet" } },
        thought, say("I will "), say("look."), tool("t", "read"), tool_done("t"), tool_done("t"),
        say("Seen."), stop("end_turn"),
    ]));
    let played = w.ask("go").await;
    assert_eq!(played.text(), "Seen.");
    let mut activities = activities(&played).split_off(1);
    activities[3]["duration_ms"].take();
    let expected = json!([
        { "type": "thinking", "text": "hm" },
        { "type": "message", "text": "I will look." },
        { "type": "tool_use", "id": "t", "name": "read",
            "input": { "description": "a title", "file_path": "/a.txt" } },
        { "type": "tool_result", "id": "t", "name": "read", "output": "é", "length": 1,
            "is_error": false, "duration_ms": null },
        { "type": "message", "text": "Seen." },
    ]);
    assert_eq!(json!(activities), expected);
}

async fn endings_are_classified(w: &mut World) {
    let error = |code: i32, message| json!([{ "error": { "code": code, "message": message } }]);
    let detailed = json!([{ "error": { "code": -32603, "message": "Internal error",
        "data": { "details": "Prompt is too long" } } }]);
    for (moves, expected, is_free) in [
        (error(401, "no"), (Auth, false), true),
        (error(-32000, "who are you?"), (Auth, false), true),
        (error(429, "slow down"), (RateLimit, true), true),
        (error(503, "later"), (Server, true), true),
        (error(500, "terminated"), (Network, true), false),
        (error(-32603, "Internal error"), (Agent, true), false),
        (detailed, (Context, false), true),
        (json!([stop("max_tokens")]), (Context, false), false),
        (json!([stop("refusal")]), (Agent, false), false),
        (json!([stop("cancelled")]), (Agent, true), false),
        (json!([{ "result": 3 }]), (Protocol, true), false),
        (json!([say("half"), { "exit": 0 }]), (Protocol, true), false),
        (json!([{ "sh": r#"printf '{"id":3,"res'"# }, { "exit": 0 }]), (Protocol, true), false),
        (json!([{ "sh": "echo '{oops'" }, stop("end_turn")]), (Protocol, true), false),
    ] {
        w.on_prompt(moves.clone());
        let played = w.ask("go").await;
        assert_eq!(failure(&played), expected, "{moves}");
        assert_eq!(played.reply.spend.usd.is_zero(), is_free, "{moves}");
        assert_eq!(played.reply.context_exceeded, expected.0 == Context);
    }
}

async fn a_huge_line_is_cut(w: &mut World) {
    let filler = "head -c 12000000 /dev/zero | tr '\\0' x";
    let line = json!({ "method": "session/update", "params": { "sessionId": "s1", "update": say("@")["update"] } });
    let script =
        format!("printf %s '{line}'; echo").replace('@', &format!("'; {filler}; printf %s '"));
    w.on_prompt(json!([{ "sh": format!("{filler}; echo; {script}") }, stop("end_turn")]));
    let played = w.ask("go").await;
    assert!((1_000_000..=1 << 20).contains(&played.text().len()));
    assert!(played.has_notice("too large") && played.transcript.len() < 1 << 20);
}

async fn a_key_is_redacted_even_in_fragments(w: &mut World) {
    let (start, end) = DUMMY_KEY.split_at(12);
    let error = json!({ "error": { "code": 401, "message": DUMMY_KEY } });
    w.on_prompt(json!([{ "sh": "echo $GEMINI_API_KEY >&2" }, say(start), say(end), error]));
    let played = w.ask("go").await;
    assert_eq!(played.reply.text, "[redacted]");
    let all = format!("{:?} {:?} {}", played.reply, played.reports, played.transcript);
    assert!(!all.contains(start), "{all}");
}

async fn a_cancel_is_sent_and_then_the_tree_is_ended(w: &mut World) {
    let stray = "trap '' TERM; sleep 300 >/dev/null & echo $! > ../stray";
    w.script(json!({
        "session/prompt": [{ "sh": stray }, tool("t", "execute")],
        "session/cancel": [{ "sh": "sleep 300" }],
    }));
    assert_eq!(w.run_until(w.call("go"), is_tool_use).await.reply.ending, Ending::Cancelled);
    assert_eq!(w.heard("session/cancel"), [json!({ "sessionId": "s1" })]);
    let probe = format!("kill -0 {}", w.json_lines("stray")[0]);
    let probe = Command::new("sh").args(["-c", &probe]).stderr(Stdio::null()).status();
    assert!(!probe.unwrap().success());
}

async fn an_answer_that_crosses_a_cancel_stands(w: &mut World) {
    w.script(json!({
        "session/prompt": [tool("t", "execute")],
        "session/cancel": [say("finished"), stop("end_turn")],
    }));
    assert_eq!(w.run_until(w.call("go"), is_tool_use).await.text(), "finished");
}

async fn the_idle_clock_may_pause_in_tools(w: &mut World) {
    let call = |idle_pauses_in_tools| Call {
        idle_pauses_in_tools,
        idle_timeout: Duration::from_secs(2),
        ..w.call("go")
    };
    w.on_prompt(json!([tool("t", "execute"), { "sh": "sleep 3" }, tool_done("t"), say("late")]));
    let played = w.run(call(true)).await;
    assert_eq!((failure(&played), &*played.reply.text), ((Timeout, true), "late"));
    w.on_prompt(json!([tool("t", "execute")]));
    assert_eq!(failure(&w.run(call(false)).await), (Timeout, true));
}
