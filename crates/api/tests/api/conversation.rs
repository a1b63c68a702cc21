//! Conversations that go well: tools, cost, results and history.

use std::fs;

use lanework_agents::{Asks, Call, Continue, Ending, Need, Report, TRANSCRIPT_FILE};
use lanework_types::{Activity, Tokens, Usd};
use serde_json::json;

use crate::world::{ALL, ANTHROPIC, CHAT, GEMINI, KEY, RESPONSES, World};

trials![
    works_and_pays_to_the_token on ALL,
    sends_effort_and_the_system_prompt on ALL,
    a_reader_gives_a_typed_result on ALL,
    a_fork_leaves_the_original_and_may_change_model on [ANTHROPIC],
    a_cancelled_conversation_goes_on on [ANTHROPIC, RESPONSES],
    the_shell_is_bounded_and_has_no_keys on [CHAT],
    an_unknown_price_is_unknown on [CHAT],
    preflight_says_who_pays_or_what_is_missing on [ANTHROPIC],
];

async fn works_and_pays_to_the_token(world: &mut World) {
    let cache_write = if world.wire.name == ANTHROPIC.name { 500 } else { 0 };
    world.script(json!([
        { "tool": "write", "input": { "file_path": "a", "content": "one" },
          "usage": { "input": 1000, "output": 200, "cache_read": 30_000, "cache_write": cache_write } },
        { "tool": "edit", "input": { "file_path": "a", "old_string": "one", "new_string": "two" } },
        { "shell": "cat a; echo ' three' >&2; exit 3" },
        { "text": "Done." },
    ]));
    let played = world.run(world.call("Go.")).await;
    assert_eq!(played.text(), "Done.");
    assert_eq!(played.tool_results()[2], ("Bash", "exit code 3\ntwo three\n", true));
    let spend = played.reply.spend;
    assert_eq!(spend.tokens, Tokens { input: 1300, output: 230, cache_read: 30_000, cache_write });
    assert_eq!(
        (spend.usd, spend.estimated),
        (Usd::new(0.0066 + cache_write as f64 * 2e-6), Usd::ZERO)
    );
    assert_eq!(played.reports.iter().filter(|it| matches!(it, Report::Spent(_))).count(), 4);
    let last = world.requests().pop().unwrap();
    assert_eq!(last["api"], world.wire.name);
    assert!(world.wire.model.ends_with(&format!("/{}", last["model"].as_str().unwrap())));
}

async fn sends_effort_and_the_system_prompt(world: &mut World) {
    world.script(json!([{ "text": "Done." }]));
    let (effort, system_prompt) = (Some("xhigh".into()), Some("Be terse.".into()));
    world.run(Call { effort, system_prompt, ..world.call("Go.") }).await.text();
    let body = world.last_body();
    assert!(body.to_string().contains("Be terse."));
    let wanted = match world.wire.name {
        "anthropic" => vec![
            ("/thinking/type", json!("enabled")),
            ("/system/0/cache_control/type", json!("ephemeral")),
            ("/messages/0/content/0/cache_control/type", json!("ephemeral")),
        ],
        "responses" => vec![("/reasoning", json!({ "effort": "xhigh" })), ("/store", json!(false))],
        "gemini" => vec![("/generationConfig/thinkingConfig/thinkingBudget", json!(24_000))],
        _ => vec![("/reasoning_effort", json!("high"))],
    };
    for (pointer, value) in wanted {
        assert_eq!(body.pointer(pointer), Some(&value), "{pointer}");
    }
}

async fn a_reader_gives_a_typed_result(world: &mut World) {
    world.script(json!([
        { "tool": "write", "input": { "file_path": "a", "content": "" } },
        { "shell": "touch a" },
        { "tool": "StructuredOutput", "input": { "value": [1, 2] } },
    ]));
    let result_schema = Some(json!({ "type": "array" }));
    let played = world.run(Call { read_only: true, result_schema, ..world.call("Go.") }).await;
    assert_eq!(played.reply.result, Some(Ok(json!([1, 2]))));
    assert!(!world.path("work/a").exists());
    let requests = world.requests();
    assert_eq!(requests.len(), 3);
    assert_eq!(requests[0]["tools"], json!(["read", "list", "search", "StructuredOutput"]));
}

async fn a_fork_leaves_the_original_and_may_change_model(world: &mut World) {
    world.script(json!([{ "tool": "list" }, { "text": "Done." }]));
    let first = world.run(world.call("One.")).await.reply.conversation.unwrap();
    for wire in [ANTHROPIC, GEMINI] {
        let (model, conversation) = (world.model(wire), Continue::Fork(first.clone()));
        let played = world.run(Call { model, conversation, ..world.call("Two.") }).await;
        assert_eq!(played.text(), "Done.");
        assert_ne!(played.reply.conversation.unwrap().id, first.id);
        assert_eq!(world.requests().pop().unwrap()["prior_messages"], 4);
    }
    let contents = &world.last_body()["contents"];
    assert_eq!(contents[1]["parts"][0]["functionCall"]["id"], "call_1");
    assert_eq!(contents[2]["parts"][0]["functionResponse"]["id"], "call_1");
}

async fn a_cancelled_conversation_goes_on(world: &mut World) {
    world.serve(json!([
        { "match": "One", "turns": [{ "shell": "sleep 300" }] },
        { "turns": [{ "text": "Done." }] },
    ]));
    let is_in_tool = |it: &Report| matches!(it, Report::Activity(Activity::ToolUse { .. }));
    let first = world.run_until(world.call("One."), is_in_tool).await.reply;
    assert_eq!(first.ending, Ending::Cancelled);
    let conversation = Continue::Resume(first.conversation.unwrap());
    assert_eq!(world.run(Call { conversation, ..world.call("Two.") }).await.text(), "Done.");
    assert_eq!(world.last_body().to_string().matches("This call was interrupted").count(), 1);
}

async fn the_shell_is_bounded_and_has_no_keys(world: &mut World) {
    fs::write(world.path("work/keys"), KEY).unwrap();
    world.set("MY_BOX_API_KEY", KEY);
    world.set("KEPT", "kept");
    world.script(json!([
        { "shell": "echo $KEPT,$MY_BOX_API_KEY,$OPENAI_API_KEY,; cat keys" },
        { "shell": "seq 100000" },
        { "shell": "sleep 300 & echo $! > pid; wait", "input": { "timeout_seconds": 3 } },
        { "shell": "kill -0 $(cat pid)" },
        { "text": KEY },
    ]));
    let played = world.run(world.call(KEY)).await;
    assert_eq!(played.text(), "[redacted]");
    let [keys, long, late, alive] = played.tool_results()[..] else { panic!("not four results") };
    assert_eq!(keys.1, "kept,,,\n[redacted]");
    assert!(long.1.len() < 31_000 && long.1.starts_with("1\n") && long.1.ends_with("100000\n"));
    assert_eq!(late, ("Bash", "stopped after 3 s\n", true));
    assert!(alive.1.contains("No such process"), "{alive:?}");
    let stored = fs::read_to_string(world.path("calls/1").join(TRANSCRIPT_FILE)).unwrap();
    assert!(!stored.contains(KEY) && !format!("{:?}", played.reports).contains(KEY));
}

async fn an_unknown_price_is_unknown(world: &mut World) {
    world.script(json!([{ "text": "Done." }]));
    let model = world.host.catalog.resolve(CHAT.model).unwrap();
    let spend = world.run(Call { model, ..world.call("Go.") }).await.reply.spend;
    assert_eq!((spend.to_string().as_str(), spend.tokens.input), ("unknown", 100));
}

async fn preflight_says_who_pays_or_what_is_missing(world: &mut World) {
    world.set("ANTHROPIC_API_KEY", KEY);
    world.host.overlay.push(("ANTHROPIC_API_KEY".into(), None));
    let harness = lanework_api::harness(world.host.clone());
    let (model, env) = (&world.model(world.wire), &Default::default());
    let need = Need { step: "a", role: "a", model, env, asks: Asks::default() };
    assert_eq!(harness.preflight(&[need]).await.unwrap_err().fix, "set ANTHROPIC_API_KEY");

    let need = Need { env: &[("ANTHROPIC_API_KEY".into(), KEY.into())].into(), ..need };
    assert_eq!(
        harness.preflight(&[need]).await.unwrap().summary,
        "the built-in api agent: https://api.anthropic.com, paid for with ANTHROPIC_API_KEY"
    );
}
