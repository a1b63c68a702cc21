//! What a trace holds.

use lanework_testkit::{DUMMY_KEY, KILLED, Signal, assert_has, assert_lacks, json};

use super::collector::{ENDPOINT, collect};
use super::server::Server;
use super::{ASKING, KEEP, ONE_AGENT, board, flow, told};

const SCRIPT: &str = "replies:
  - write: { private.md: private }
    say: A private reply.
    cost_usd: 0.25
    usage: { input: 100, output: 20, cache_read: 1000, cache_write: 10 }";
const REHEARSE: &str = "run workflow.yaml --rehearse script.yaml --start-new";
const SPENDS: &str = r#"echo '{"cost_usd": 0.25, "output_tokens": 10}' >> "$LANEWORK_USAGE""#;

#[test]
fn a_run_is_a_workflow_of_agents_and_tools() {
    let mut w = flow(
        "name: demo
roles: { editor: { model: claude-haiku-4-5 } }
steps:
  - { id: twice, loop: 2, steps: [{ id: edit, agent: A private prompt., role: editor }] }
  - { id: test, run: 'echo private >&2; exit 4', onFailure: ignore }",
        "",
    );
    w.project.write("script.yaml", SCRIPT);
    let collector = collect(&mut w);
    w.lanework(REHEARSE).exits(0);
    let spans = collector.spans();
    let root = spans.root().has(json!({"gen_ai.operation.name": "invoke_workflow",
        "gen_ai.workflow.name": "demo", "lanework.run.id": w.status().run, "lanework.outcome": "done",
        "lanework.total_cost_usd": 0.5, "lanework.rehearsed": true}));
    assert_eq!((&*root.parent, &root.resource["service.name"]), ("", &json!("lanework")));
    let started = w.lanework("status --json").exits(0).json()["started_at"].clone();
    let started: jiff::Timestamp = serde_json::from_value(started).unwrap();
    assert_eq!(root.times.0, started.as_millisecond() as u64 * 1_000_000);

    spans.named("invoke_agent editor")[1].has(json!({"gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "editor", "gen_ai.provider.name": "anthropic",
        "gen_ai.request.model": "claude-haiku-4-5", "lanework.step.id": "edit#1",
        "gen_ai.usage.input_tokens": 1110, "gen_ai.usage.output_tokens": 20,
        "gen_ai.usage.cache_read.input_tokens": 1000, "gen_ai.usage.cache_creation.input_tokens": 10}));
    assert!(spans.named("invoke_agent editor")[0].attributes["gen_ai.conversation.id"].is_string());
    assert_eq!(
        (spans.sum("lanework.cost_usd"), spans.sum("gen_ai.usage.output_tokens")),
        (0.5, 40.0)
    );
    let tool = spans.named("execute_tool Write")[0]
        .has(json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "Write"}));
    assert_eq!(
        spans.path(tool),
        "invoke_workflow demo > step twice > round twice > step edit > invoke_agent editor > execute_tool Write"
    );
    let command =
        spans.only("command").has(json!({"error.type": "command", "process.exit.code": 4}));
    assert!(command.error.is_some() && root.error.is_none());
    assert_lacks(&format!("{spans:?}"), &["private"]);

    let collector = collect(&mut w);
    w.lanework(REHEARSE).env("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true").exits(0);
    let spans = collector.spans();
    let held = |span, key| spans.named(span)[0].attributes[key].as_str().unwrap();
    assert_has(held("execute_tool Write", "gen_ai.tool.call.arguments"), &["private.md"]);
    assert_has(held("invoke_agent editor", "gen_ai.output.messages"), &["A private reply."]);
}

#[test]
fn a_board_has_tasks_proofs_gates_and_landings() {
    let red_at_first = "[ $stage != lane ] || [ -e mended ]";
    let mut w = board(1, "worker() { [ $try = 1 ] || touch mended; build; }", red_at_first);
    let collector = collect(&mut w);
    w.work("").exits(0);
    let (spans, commit) = (collector.spans(), w.status().task("TASK-1").commit.clone());
    spans.root();
    spans
        .only("task TASK-1")
        .has(json!({"lanework.task.commit": commit, "lanework.task.failed_rounds": 1}));
    for name in ["proof", "gate lane", "invoke_agent worker", "invoke_agent reviewer"] {
        let span = spans.named(name)[0].has(json!({"lanework.task.id": "TASK-1"}));
        assert_has(&spans.path(span), &["> task TASK-1 >"]);
    }
    let gates = spans.named("gate lane");
    gates[0].has(json!({"error.type": "red", "process.exit.code": 1}));
    gates[gates.len() - 1].has(json!({"lanework.outcome": "done", "error.type": null}));
    assert_eq!(spans.0.iter().filter(|it| it.name.starts_with("gate")).count(), w.gates().len());
    spans.only("land").has(json!({"lanework.task.ids": ["TASK-1"]}));
}

#[test]
fn a_run_that_fails_waits_and_goes_back_is_one_trace_and_its_fork_another() {
    let mut w = flow(ASKING, &format!("{SPENDS}; [ $step$n != a1 ]"));
    let collector = collect(&mut w);
    // The first session is sent late, by the second.
    w.start("").env(ENDPOINT, "").exits(1);
    w.lanework("resume").exits(3);
    w.lanework("answer ship land").exits(0);
    w.lanework("resume").exits(0);
    w.lanework("rollback --to ship").exits(0);
    w.lanework("resume").exits(0);
    w.lanework("resume").exits(0);
    let spans = collector.spans();
    spans.root().has(json!({"error.type": "agent"}));
    let outcomes = |name| {
        json!(Vec::from_iter(spans.named(name).iter().map(|it| &it.attributes["lanework.outcome"])))
    };
    assert_eq!(outcomes("invoke_workflow demo"), json!(["failed", "waiting", "done", "done"]));
    assert_eq!(outcomes("step ship"), json!(["waiting", "done"]));
    assert_eq!((spans.sum("lanework.cost_usd"), w.status().cost_usd), (1.0, 1.0));

    let collector = collect(&mut w);
    w.lanework("fork --at ship").exits(0);
    let forked = collector.spans();
    assert_ne!(forked.root().trace, spans.root().trace);
    assert_eq!(forked.sum("gen_ai.usage.output_tokens"), 10.0);
}

#[test]
fn no_kill_leaves_an_orphan_a_duplicate_or_a_token_uncounted() {
    for point in 1.. {
        let mut w = flow("steps: [{ id: l, loop: 2, steps: [{ id: a, agent: Work. }] }]", SPENDS);
        let collector = collect(&mut w);
        // A kill between a batch's arrival and the note of it would rightly repeat the batch.
        w.set("OTEL_BSP_SCHEDULE_DELAY", "600000");
        if w.start("").env("LANEWORK_CRASH_AT", point.to_string()).output().code != KILLED {
            return assert!(point > 8);
        }
        if crate::run_count(&w) > 0 { w.lanework("resume") } else { w.start("") }.exits(0);
        let (spans, cost) = (collector.spans(), w.status().cost_usd);
        spans.root();
        let counted = (spans.sum("lanework.cost_usd"), spans.sum("gen_ai.usage.output_tokens"));
        assert_eq!(counted, (cost, cost * 40.0), "point {point}");
    }
}

#[test]
fn a_call_that_a_crash_cut_off_ends_when_it_was_last_seen() {
    let mut w = flow(ONE_AGENT, &format!("{SPENDS}; [ $n != 1 ] || hang"));
    let collector = collect(&mut w);
    w.set("OTEL_BSP_SCHEDULE_DELAY", "600000");
    let running = w.start("").spawn();
    w.wait_for_hang();
    running.signal(Signal::KILL);
    running.exits(KILLED);
    let killed = jiff::Timestamp::now().as_millisecond() as u64 * 1_000_000;
    w.lanework("resume").exits(0);
    let spans = collector.spans();
    let lost = spans.named("invoke_agent a")[0]
        .has(json!({"lanework.outcome": "lost", "lanework.cost_usd": 0.25}));
    assert!(lost.times.1 <= killed && spans.root().times.1 <= killed);
}

#[test]
fn a_sentinels_call_is_a_chat_under_its_step() {
    let sentinel = json!({"id": "narrator", "name": "Narrator", "model": "anthropic/claude-haiku-4-5",
        "trigger": {"type": "event", "on": ["codon.completed"]},
        "execution": {"strategy": "immediate"}, "userPromptText": "Tell."});
    let step = json!({"id": "a", "agent": "Work.", "sentinels": [{"sentinelConfig": sentinel}]});
    let mut w = flow(&json!({"name": "demo", "steps": [step]}).to_string(), "");
    let (collector, model) = (collect(&mut w), Server::http(&["401 Unauthorized"]));
    w.start("").env("ANTHROPIC_BASE_URL", &model.url).env("ANTHROPIC_API_KEY", DUMMY_KEY).exits(0);
    let spans = collector.spans();
    let chat = spans.only("chat claude-haiku-4-5").has(json!({"gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic", "lanework.sentinel.id": "narrator", "lanework.cost_usd": 0.0}));
    assert_eq!(spans.path(chat), "invoke_workflow demo > step a > chat claude-haiku-4-5");
}

#[test]
fn a_review_has_a_trace_and_no_notices() {
    let mut w = board(0, "reviewer() { spend 0.25; pass; }", "");
    let collector = collect(&mut w);
    w.project.write("new.txt", "new\n");
    w.lanework("review --agent exec:stub").env("LANEWORK_NOTIFY", KEEP).exits(0);
    let spans = collector.spans();
    assert_eq!(spans.root().name, "invoke_workflow review");
    spans.only("invoke_agent reviewer").has(json!({"lanework.cost_usd": 0.25}));
    assert!(told(&w).is_empty());
}
