//! The pinned Claude Code against a scripted model on loopback, with a scratch home and a dummy key.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use lanework_agents::{Call, Ending, Report};
use lanework_process::find_program;
use lanework_types::{Activity, FailureKind, Tokens};
use serde_json::{Value, json};

use crate::world::{DUMMY_KEY, World};

trials! {
    preflight_makes_no_request,
    edits_and_costs_to_the_token,
    a_sub_agent_is_paid_for,
    forks_and_resumes_and_counts_once,
    typed_results,
    read_only_keeps_only_the_shell,
    a_slash_prompt_reaches_the_model,
    a_family_goes_by_its_alias,
    project_settings_load_only_when_inherited,
    a_bad_key_is_given_up_at_once,
    refusals_are_retriable_and_free,
    a_session_limit_is_final,
    a_cut_stream_is_estimated,
    an_unreachable_api_is_free,
    a_hang_times_out_and_is_estimated,
    context_overflows_or_is_compacted,
    a_cancel_ends_the_tool_and_the_conversation_goes_on,
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn cli() -> PathBuf {
    in_repository("target/agents/node_modules/.bin/claude")
}

fn python() -> Option<PathBuf> {
    find_program("python3".as_ref(), std::env::var_os("PATH").as_deref())
}

pub fn missing() -> Option<&'static str> {
    let no_cli = (!cli().exists()).then_some("Claude Code is not installed in target/agents");
    no_cli.or(python().is_none().then_some("there is no python3"))
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn serve(w: &mut World, rules: Value) -> Server {
    w.write("script.json", json!({ "rules": rules }).to_string());
    w.write("requests", "");
    std::fs::create_dir_all(w.path("dump")).unwrap();
    let mut command = Command::new(python().unwrap());
    command
        .arg(in_repository("tools/scripted-model"))
        .current_dir(w.path(""))
        .stdout(Stdio::piped());
    let arguments = ["script.json", "--log", "requests", "--dump", "dump"];
    let mut server = Server(command.args(arguments).spawn().unwrap());
    let port = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    w.set("ANTHROPIC_BASE_URL", format!("http://127.0.0.1:{port}"));
    w.set("ANTHROPIC_API_KEY", DUMMY_KEY);
    w.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    w.set("CLAUDE_PATH_TO_CLAUDE_EXECUTABLE", cli());
    server
}

fn turns(w: &mut World, turns: Value) -> Server {
    serve(w, json!([{ "turns": turns }]))
}

/// One field of each request that the server has had.
fn logged(w: &World, field: &str) -> Vec<Value> {
    let log = w.read("requests");
    log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[field].take()).collect()
}

fn last_request(w: &World) -> String {
    let bodies = std::fs::read_dir(w.path("dump")).unwrap().map(|entry| entry.unwrap().path());
    let number = |path: &PathBuf| path.file_stem()?.to_str()?.parse::<u64>().ok();
    std::fs::read_to_string(bodies.max_by_key(number).unwrap()).unwrap()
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

async fn edits_and_costs_to_the_token(w: &mut World) {
    let usage = json!({"input": 3, "output": 100, "cache_read": 1000, "cache_write": 30_000});
    let write = json!({"file_path": w.path("work/a.txt"), "content": "one\n"});
    let _server = turns(
        w,
        json!([
        {"text": "Writing.", "tool": "Write", "input": write, "usage": usage},
        {"shell": "echo two >> a.txt; echo $ANTHROPIC_API_KEY", "usage": usage},
        {"text": "All done.", "usage": usage}]),
    );
    let prompt = "é".repeat(100_000);
    let played = w.ask(&prompt).await;
    assert_eq!((played.text(), &*w.read("work/a.txt")), ("All done.", "one\ntwo\n"));
    assert!(logged(w, "prompt")[0] == prompt);
    let spend = played.reply.spend;
    let tokens = Tokens { input: 9, output: 300, cache_read: 3000, cache_write: 90_000 };
    assert_eq!((played.dollars(), spend.tokens, spend.peak_context), (0.114_309, tokens, 31_103));
    assert!(spend.estimated.is_zero() && !spend.unknown);
    assert_eq!(played.recovered, Some(spend));
    // The live count had reached the CLI's own figure by the last message, so nothing corrects it.
    assert_eq!(played.reports.iter().filter(|report| crate::world::is_spend(report)).count(), 6);
    assert_eq!(played.reports.last(), Some(&Report::Spent(spend)));
    assert!(!played.transcript.contains("content_block_delta"));
    played.assert_key_was_redacted();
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

async fn forks_and_resumes_and_counts_once(w: &mut World) {
    let _server = turns(w, json!([{"text": "ok", "usage": {"input": 100_000, "output": 0}}]));
    let call = |conversation, system: &str| Call {
        conversation,
        system_prompt: Some(system.into()),
        ..w.call("Go.")
    };
    let first = w.run(call(lanework_agents::Continue::Fresh, "First-rule")).await;
    let fork = w.run(call(first.fork(), "Second-rule")).await;
    assert!(last_request(w).contains("Second-rule") && !last_request(w).contains("First-rule"));
    let resumed = w.run(call(fork.resume(), "Second-rule")).await;
    let repeated = w.run(call(first.fork(), "Second-rule")).await;
    assert_eq!(logged(w, "prior_assistant"), [0, 1, 2, 1]);
    let all = [first, fork, resumed, repeated];
    assert!(all.iter().all(|played| played.dollars() == 0.1));
    let [first, fork, resumed, repeated] = all.map(|played| played.reply.conversation.unwrap().id);
    assert!(fork == resumed && fork != first && repeated != fork);
}

async fn typed_results(w: &mut World) {
    let offer = |input| json!({"tool": "StructuredOutput", "input": input});
    let _server = serve(
        w,
        json!([
        {"match": "^good", "turns": [offer(json!({"n": 3})), {"text": "ok"}]},
        {"match": "^list", "turns": [offer(json!({"value": [1]})), {"text": "ok"}]},
        {"match": "^bad", "turns": vec![offer(json!({"n": "three"})); 8]},
        {"turns": [{"text": "{\"n\": 3}"}]}]),
    );
    let object = json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object",
        "required": ["n"], "properties": {"n": {"type": "integer"}}});
    let list = json!({"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}});
    for (prompt, schema, expected) in [
        ("good", &object, Some(json!({"n": 3}))),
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

async fn a_slash_prompt_reaches_the_model(w: &mut World) {
    let _server = turns(w, json!([{"text": "seen"}]));
    assert_eq!(w.ask("/usage").await.text(), "seen");
    assert_eq!(logged(w, "prompt"), ["/usage"]);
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

async fn refusals_are_retriable_and_free(w: &mut World) {
    use FailureKind::{RateLimit, Server};
    for (status, kind) in [(429, RateLimit), (500, Server), (529, Server)] {
        let _server = turns(w, json!([{"error": status}]));
        let played = w.ask("Go.").await;
        played.failure(kind, true);
        assert_eq!((logged(w, "time").len(), played.notices()), (3, 2), "{status}");
        assert_eq!(played.reply.spend.to_string(), "$0.00");
    }
}

async fn a_session_limit_is_final(w: &mut World) {
    let message = "You've hit your session limit · resets 8:20pm (Europe/Istanbul)";
    let _server = turns(w, json!([{"error": 429, "retry_after": 3600, "message": message}]));
    assert!(w.ask("Go.").await.failure(FailureKind::Billing, false).contains(message));
}

async fn a_cut_stream_is_estimated(w: &mut World) {
    let _server = turns(w, json!([{"cut": true, "text": "Half", "usage": {"input": 70_000}}]));
    w.set("CLAUDE_CODE_MAX_RETRIES", "0");
    let played = w.ask("Go.").await;
    played.failure(FailureKind::Network, true);
    // The CLI may see the connection break before it has read the input count.
    let spend = played.reply.spend.to_string();
    assert!(["~$0.0725", "~$0.0225"].contains(&&*spend), "{spend}");
}

async fn an_unreachable_api_is_free(w: &mut World) {
    let _server = turns(w, json!([{"text": "ok"}]));
    // Bound but not listening: it refuses connections, and nobody else can take its port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    w.set("ANTHROPIC_BASE_URL", format!("http://{}", closed.local_addr().unwrap()));
    let played = w.ask("Go.").await;
    played.failure(FailureKind::Network, true);
    assert_eq!(played.reply.spend.to_string(), "$0.00");
}

async fn a_hang_times_out_and_is_estimated(w: &mut World) {
    let _server = turns(w, json!([{"hang": true}]));
    let played = w.run(Call { idle_timeout: Duration::from_secs(10), ..w.call("Go.") }).await;
    played.failure(FailureKind::Timeout, true);
    assert_eq!(played.reply.spend.to_string(), "~$0.0225");
    assert_eq!(played.recovered, Some(played.reply.spend));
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

async fn a_cancel_ends_the_tool_and_the_conversation_goes_on(w: &mut World) {
    let usage = json!({"input": 100_000, "output": 0});
    let _server = serve(
        w,
        json!([
        {"match": "Again", "turns": [{"text": "ok", "usage": usage}]},
        {"turns": [{"shell": "nohup sleep 300 >/dev/null 2>&1 & echo $! > stray", "usage": usage},
                   {"shell": "sleep 100", "usage": usage}]}]),
    );
    let is_sleeping = |report: &Report| matches!(report, Report::Activity(Activity::ToolUse { input, .. }) if input["command"] == "sleep 100");
    let cancelled = w.run_until(w.call("Sleep."), is_sleeping).await;
    assert_eq!(cancelled.reply.ending, Ending::Cancelled);
    assert!((0.2..0.21).contains(&cancelled.dollars()), "{}", cancelled.reply.spend);
    w.assert_gone("stray");
    let next = w.run(Call { conversation: cancelled.resume(), ..w.call("Again.") }).await;
    assert_eq!((next.text(), next.dollars()), ("ok", 0.1));
}
