//! What is true of Claude Code alone.

use lanework_agents::{Call, Continue, Ending};
use lanework_conformance::World;
use lanework_types::FailureKind;
use serde_json::{Value, json};

use crate::model::{closed_port, last_request, logged, serve, turns};

trials! {
    preflight_makes_no_request,
    a_sub_agent_is_paid_for,
    a_fork_replaces_the_system_prompt,
    results_that_its_tool_cannot_take,
    read_only_keeps_only_the_shell,
    a_family_goes_by_its_alias,
    project_settings_load_only_when_inherited,
    a_bad_key_is_given_up_at_once,
    a_session_limit_is_final,
    an_unreachable_api_is_free,
    context_overflows_or_is_compacted,
}

async fn preflight_makes_no_request(w: &mut World) {
    let _server = turns(w, json!([{"text": "ok"}]));
    let ready = w.preflight(&w.call("")).await.unwrap();
    assert_eq!(ready.summary, "Claude Code 2.1.358, paid by ANTHROPIC_API_KEY");
    assert!(ready.warnings.is_empty());
    w.host.overlay = vec![("ANTHROPIC_API_KEY".into(), None)];
    assert!(w.preflight(&w.call("")).await.unwrap_err().problem.contains("no credentials"));
    assert_eq!(w.read("requests"), "");
}

async fn a_sub_agent_is_paid_for(w: &mut World) {
    let usage = json!({"input": 10_000, "output": 1000});
    let task =
        json!({"description": "help", "prompt": "Help.", "subagent_type": "general-purpose"});
    let _server = serve(
        w,
        json!([
        {"match": "^Help", "turns": [{"shell": "true", "usage": usage}, {"text": "helped", "usage": usage}]},
        {"turns": [{"tool": "Agent", "input": task, "usage": usage}, {"text": "done", "usage": usage}]}]),
    );
    let played = w.ask("Delegate.").await;
    assert_eq!((played.text(), &*played.reply.spend.to_string()), ("done", "$0.06"));
}

async fn a_fork_replaces_the_system_prompt(w: &mut World) {
    let _server = turns(w, json!([{"text": "ok"}]));
    let call = |conversation, system: &str| Call {
        conversation,
        system_prompt: Some(system.into()),
        ..w.call("Go.")
    };
    let first = w.run(call(Continue::Fresh, "First-rule")).await;
    assert!(!first.transcript.contains("content_block_delta"));
    w.run(call(first.fork(), "Second-rule")).await.text();
    assert!(!last_request(w).contains("First-rule"));
}

async fn results_that_its_tool_cannot_take(w: &mut World) {
    let offer = |input| json!({"tool": "StructuredOutput", "input": input});
    let _server = serve(
        w,
        json!([
        {"match": "^list", "turns": [offer(json!({"value": [1]})), {"text": "ok"}]},
        {"match": "^bad", "turns": vec![offer(json!({"n": "three"})); 8]},
        {"turns": [{"text": "{\"n\": 3}"}]}]),
    );
    let object = json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object",
        "required": ["n"], "properties": {"n": {"type": "integer"}}});
    let list = json!({"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}});
    for (prompt, schema, expected) in [
        ("list", &list, Some(json!([1]))),
        ("bad", &object, Some(json!({"n": "three"}))),
        ("prose", &object, None),
    ] {
        let reply =
            w.run(Call { result_schema: Some(schema.clone()), ..w.call(prompt) }).await.reply;
        assert_eq!((reply.ending, reply.result), (Ending::Success, expected.map(Ok)), "{prompt}");
    }
}

async fn read_only_keeps_only_the_shell(w: &mut World) {
    let _server = turns(w, json!([{"text": "ok"}]));
    w.run(Call { read_only: true, ..w.call("Look.") }).await.text();
    let tools = logged(w, "tools").remove(0);
    let has = |name| tools.as_array().unwrap().contains(&json!(name));
    assert_eq!(
        ["Bash", "Read", "Edit", "Write", "ScheduleWakeup"].map(has),
        [true, true, false, false, false]
    );
}

async fn a_family_goes_by_its_alias(w: &mut World) {
    let usage = json!({"input": 1000, "output": 200, "cache_read": 30_000, "cache_write": 4000});
    let _server = turns(w, json!([{"text": "ok", "usage": usage}]));
    for name in ["haiku", "sonnet", "opus-xhigh", "fable"] {
        let model = w.host.catalog.resolve(name).unwrap();
        let spend = w.run(Call { model: model.clone(), ..w.call("Go.") }).await.reply.spend;
        assert_eq!(logged(w, "model").pop().unwrap(), model.id);
        assert_eq!(spend.usd, model.price.unwrap().of(spend.tokens), "{name}");
        let request: Value = serde_json::from_str(&last_request(w)).unwrap();
        assert_eq!(request["output_config"]["effort"] == "xhigh", model.effort.is_some(), "{name}");
    }
    w.set("ANTHROPIC_DEFAULT_SONNET_MODEL", "in-house");
    let model = w.host.catalog.resolve("sonnet").unwrap();
    let spend = w.run(Call { model, ..w.call("Go.") }).await.reply.spend;
    assert_eq!(logged(w, "model").pop().unwrap(), "in-house");
    assert!(spend.unknown && spend.estimated == spend.usd, "{spend:?}");
}

async fn project_settings_load_only_when_inherited(w: &mut World) {
    let _server = turns(w, json!([{"text": "ok"}]));
    w.write("work/CLAUDE.md", "Project-rule");
    for inherit_env in [false, true] {
        w.run(Call { inherit_env, ..w.call("Go.") }).await.text();
        assert_eq!(last_request(w).contains("Project-rule"), inherit_env);
    }
}

async fn a_bad_key_is_given_up_at_once(w: &mut World) {
    let _server = turns(w, json!([{"error": 401}]));
    w.set("CLAUDE_CODE_MAX_RETRIES", "10");
    let played = w.ask("Go.").await;
    assert!(played.failure(FailureKind::Auth, false).contains("401"));
    assert!(logged(w, "time").len() <= 3);
    assert_eq!(played.reply.spend.to_string(), "$0.00");
}

async fn a_session_limit_is_final(w: &mut World) {
    let message = "You've hit your session limit · resets 8:20pm (Europe/Istanbul)";
    let _server = turns(w, json!([{"error": 429, "retry_after": 3600, "message": message}]));
    assert!(w.ask("Go.").await.failure(FailureKind::Billing, false).contains(message));
}

async fn an_unreachable_api_is_free(w: &mut World) {
    let _closed = closed_port(w);
    let played = w.ask("Go.").await;
    played.failure(FailureKind::Network, true);
    assert_eq!(played.reply.spend.to_string(), "$0.00");
}

async fn context_overflows_or_is_compacted(w: &mut World) {
    let _server = serve(
        w,
        json!([
        {"match": "^Fill", "turns": [{"shell": "true"}, {"shell": "true"},
                {"error": "too_long", "times": 1}, {"text": "ok"}]},
        {"turns": [{"text": "ok"}]}]),
    );
    let overflowed = w.ask("Fill.").await;
    overflowed.failure(FailureKind::Context, false);
    let compacted = w.run(Call { auto_compact: true, ..w.call("Fill.") }).await;
    assert_eq!(compacted.text(), "ok");
    assert!(overflowed.reply.context_exceeded && compacted.reply.context_exceeded);
}
