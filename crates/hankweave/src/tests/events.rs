//! Runs that are not cut off.

use lanework_engine::Action;
use lanework_types::{Activity, Exit, FailureKind, FileChange, Stream, Usd};
use serde_json::{Value, json};

use super::sim::*;

const COMPLETED: &str = "codon.completed";
const ITERATION: &str = "loop.iteration.completed";

#[test]
fn plan_review_update_reads_as_hankweave_writes_it() {
    let view = Sim::run(&plan_review_update(), &smoothly).view();
    let seven =
        json!(["plan", "review#0", "update#0", "review#1", "update#1", "review#2", "update#2"]);
    assert_eq!(view.field(COMPLETED, "codonId"), seven);
    assert_eq!(view.field(COMPLETED, "success"), json!(vec![true; 7]));
    assert_eq!(view.field(ITERATION, "iteration"), json!([0, 1, 2]));
    assert_eq!(view.field(ITERATION, "isFinal"), json!([false, false, true]));
    assert_eq!(view.field(ITERATION, "terminationReason"), json!([null, null, "iteration_limit"]));
    assert_eq!(view.field(ITERATION, "costUsd"), json!([0.5, 0.5, 0.5]));
    assert_eq!(view.field(ITERATION, "tokensUsed"), json!([620, 620, 620]));
    let ending = [
        "state.snapshot",
        "archive.completed",
        ITERATION,
        "info",
        "budget.summary",
        "RunCompleted",
    ];
    assert!(view.outline().ends_with(&ending), "{:?}", view.outline());
    assert_eq!(view.events[0]["timestamp"], "2027-01-15T08:00:00.300Z");

    let plan = view.state["executionPlan"].as_array().unwrap();
    assert_eq!(column(plan, "codonId"), seven);
    assert_eq!(column(plan, "loopContext"), column(view.records(), "loopContext"));
    let last = json!({ "loopId": "reviews", "iteration": 2, "codonIndexInLoop": 1 });
    assert_eq!(plan[6]["loopContext"], last);
    assert_eq!(view.state["currentRunId"], Value::Null);
    let run = &view.runs()[0];
    assert_eq!((&run["status"], &run["gitBranch"]), (&json!("completed"), &json!("run-s2")));
    let initial = view.state["initialCheckpoint"].as_str().unwrap();
    assert_eq!(run["startingConditions"]["initialCheckpointSha"], initial);
    assert_eq!(view.recorded_cost(), Usd::new(1.75));
}

#[test]
fn a_codon_tells_its_story_in_order() {
    let script = |_: &_, action: &Action| {
        let shows = match action {
            Action::Rig => {
                vec![Activity::RigOutput { index: 0, stream: Stream::Stderr, line: "hi".into() }]
            }
            Action::Call(_) => vec![
                Activity::ToolUse {
                    id: "t".into(),
                    name: "Write".into(),
                    input: json!({ "n": 1 }),
                },
                Activity::ToolResult {
                    id: "t".into(),
                    name: "Write".into(),
                    output: "é".repeat(3000),
                    length: 9000,
                    is_error: false,
                    duration_ms: 4,
                },
                Activity::File {
                    path: "docs/a.md".into(),
                    change: FileChange::Created,
                    content: Some("text".into()),
                },
                Activity::Notice { text: "compacted".into() },
            ],
            _ => Vec::new(),
        };
        Play { shows, ..Play::default() }
    };
    let view =
        Sim::run(&json!({ "hank": [codon("a", json!({ "rigSetup": rig() }))] }), &script).view();
    let story = "RunStarted InitialCheckpointSet CodonStarted rig.output CheckpointCreated \
        rig.setup.completed starting initializing running codon.started token.usage \
        CostsIncremented AssistantMessageCountUpdated assistant.action tool.result file.updated \
        filetree.updated info token.usage CostsUpdated CheckpointCreated CodonFinalCostSet completed \
        codon.completed state.snapshot info budget.summary RunCompleted";
    assert_eq!(view.outline().join(" "), story);
    assert_eq!(view.field("codon.started", "sessionId"), json!(["talk-a"]));
    assert_eq!(view.field("token.usage", "inputTokens"), json!([100, 200]));
    assert_eq!(view.field("tool.result", "result"), json!(["é".repeat(2500) + "..."]));
    let file =
        json!({ "path": "docs/a.md", "filename": "a.md", "action": "created", "content": "text" });
    assert_eq!(view.data("file.updated"), [&file]);
    let folder = &view.data("filetree.updated")[0]["tree"][0];
    assert_eq!((&folder["name"], &folder["isDirectory"]), (&json!("docs"), &json!(true)));
    assert_eq!(folder["children"][0]["path"], "docs/a.md");
    assert_eq!(view.records()[0]["claudeLogPath"], ".hankweave/runs/s2/a-claude.log");
    assert_eq!(&view.data("state.snapshot")[0]["completedCodons"][0], view.records()[0]);
}

#[test]
fn each_retry_is_a_record_with_its_own_cost() {
    let view = Sim::run(
        &json!({ "hank": [codon("a", json!({ "onFailure": "retry" }))] }),
        &|node, action| {
            let fails = matches!(action, Action::Call(_)) && node.work.attempts < 3;
            Play::failing_if(fails, FailureKind::RateLimit)
        },
    )
    .view();
    assert_eq!(view.field(COMPLETED, "success"), json!([false, false, true]));
    assert_eq!(view.field(COMPLETED, "cost"), json!([0.25, 0.5, 0.75]));
    let first = view.data(COMPLETED)[0];
    assert_eq!(first["failureReason"]["type"], "rate-limit");
    assert_eq!(first["exitStatus"], json!({ "type": "error", "code": 1 }));
    assert_eq!(column(view.records(), "partialCost"), json!([0.25, 0.25, null]));
    assert_eq!(view.recorded_cost(), Usd::new(0.75));
    assert_eq!(view.records()[2]["claudeLogPath"], ".hankweave/runs/s2/a-claude.3.log");
}

#[test]
fn an_ignored_failure_is_marked_and_the_run_completes() {
    let hank = json!({ "hank": [codon("a", json!({ "onFailure": "ignore" })), plain("b")] });
    let view = Sim::run(&hank, &|node, action| {
        Play::failing_if(
            matches!(action, Action::Call(_)) && node.label == "a",
            FailureKind::Server,
        )
    })
    .view();
    assert_eq!(view.field(COMPLETED, "failureIgnored"), json!([true, null]));
    assert_eq!(view.field("error", "fatal"), json!([false]));
    assert_eq!(view.outline().last(), Some(&"RunCompleted"));
}

#[test]
fn a_failed_rig_completes_no_codon_unless_it_is_ignored() {
    let run = |on_failure: &str| {
        let a = codon("a", json!({ "rigSetup": rig(), "onFailure": on_failure }));
        let script = |_: &_, action: &Action| {
            let mut play = Play::failing_if(*action == Action::Rig, FailureKind::Rig);
            let (exit, message) = (Some(Exit::Code(3)), "no".into());
            let failed = Activity::RigFailed { index: 0, exit, allowed: false, message };
            play.shows.extend(play.failure.is_some().then_some(failed));
            play
        };
        Sim::run(&json!({ "hank": [looped("l", 1, &[a])] }), &script).view()
    };
    let view = run("abort");
    let failed = json!({
        "codonId": "a#0", "failureType": "command_failed", "exitCode": 3, "commandIndex": 0,
        "ignored": false,
    });
    assert_eq!(view.data("rig.setup.failed"), [&failed]);
    assert!(view.data(COMPLETED).is_empty() && view.data(ITERATION).is_empty());
    assert_eq!(view.records()[0]["failedDuring"], "preparing");
    assert_eq!(view.field("error", "codon"), json!(["a#0", "a#0"]));
    assert!(view.outline().ends_with(&["error", "budget.summary", "RunFailed"]));
    assert_eq!(run("ignore").field(COMPLETED, "failureIgnored"), json!([true]));
}

#[test]
fn extensions_belong_to_one_record() {
    let a = codon("a", json!({ "exhaustWithPrompt": "More.", "maxExtensions": 2 }));
    let view = Sim::run(&json!({ "hank": [a] }), &smoothly).view();
    assert_eq!(view.data("codon.started").len(), 1);
    assert_eq!(view.field("codon.extended", "extensionNumber"), json!([1, 2]));
    assert_eq!(view.field("codon.extended", "cumulativeCost"), json!([0.25, 0.5]));
    assert_eq!(column(view.records(), "extensionCount"), json!([2]));
    assert_eq!(column(view.records(), "finalCost"), json!([0.75]));
}

#[test]
fn a_continued_conversation_is_named() {
    let b = codon("b", json!({ "continuationMode": "continue-previous" }));
    let view = Sim::run(&json!({ "hank": [plain("a"), b] }), &smoothly).view();
    assert_eq!(view.field("codon.started", "previousSessionId"), json!([null, "talk-a"]));
}

#[test]
fn a_budget_that_ends_a_loop_makes_the_iteration_final() {
    let mut spender = looped("spender", 50, &[plain("a"), plain("b")]);
    spender["budget"] = json!({ "maxDollars": 0.6 });
    let view = Sim::run(&json!({ "hank": [spender, plain("after")] }), &smoothly).view();
    assert_eq!(view.field(ITERATION, "isFinal"), json!([false, true]));
    let exceeded = json!({ "currency": "cost", "limit": 0.6, "used": 0.625 });
    assert_eq!(view.field(COMPLETED, "budgetExceeded"), json!([null, null, exceeded, null]));
    let plan = view.state["executionPlan"].as_array().unwrap();
    assert_eq!(column(plan, "codonId"), json!(["a#0", "b#0", "a#1", "after"]));
    let rows = view.data("budget.summary")[0]["rows"].as_array().unwrap();
    assert_eq!(column(rows, "status"), json!(["completed", "completed", "exceeded", "completed"]));
    assert_eq!(rows[2]["budget"], json!({ "maxDollars": 0.1 }));
}

#[test]
fn the_budget_of_the_run_leaves_a_loop_unfinished() {
    let overrides = json!({ "budget": { "maxDollars": 0.5 } });
    let hank = json!({ "overrides": overrides, "hank": [looped("l", 9, &[plain("a")])] });
    let view = Sim::run(&hank, &smoothly).view();
    assert_eq!(view.field(ITERATION, "isFinal"), json!([false, false]));
    assert_eq!(view.data("budget.summary")[0]["totals"]["actualDollars"], 0.5);
    assert!(view.outline().ends_with(&["error", "budget.summary", "RunFailed"]));
}

#[test]
fn a_codon_with_nothing_to_spend_is_skipped() {
    let budget = json!({ "maxDollars": 9, "allocation": "proportional", "shares": { "a": 1 } });
    let hank = json!({ "overrides": { "budget": budget }, "hank": [plain("a"), plain("b")] });
    let view = Sim::run(&hank, &smoothly).view();
    assert_eq!(column(view.records(), "status"), json!(["completed", "skipped"]));
    assert_eq!(view.field(COMPLETED, "cost"), json!([0.25, 0.0]));
}

#[test]
fn increments_add_up_when_a_harness_reports_less_in_the_end() {
    let cheaper = |_: &_, _: &_| Play { final_usd: Some(0.0625), ..Play::default() };
    let view = Sim::run(&json!({ "hank": [plain("a")] }), &cheaper).view();
    assert_eq!(view.field("token.usage", "totalCost"), json!([0.125, -0.0625]));
    assert_eq!(view.recorded_cost(), Usd::new(0.0625));
}

#[test]
fn a_snapshot_holds_the_latest_twenty_records() {
    let view = Sim::run(&json!({ "hank": [looped("l", 25, &[plain("a")])] }), &smoothly).view();
    let snapshot = view.data("state.snapshot")[24];
    assert_eq!(snapshot["completedCodons"], json!(view.records()[5..]));
    assert_eq!(snapshot["totalCost"], 6.25);
}

#[test]
fn the_plan_spells_a_codon_as_its_hank_did() {
    let written = json!({
        "type": "codon", "id": "a", "name": "A", "description": "All of it", "model": "haiku",
        "continuationMode": "fresh", "promptFile": "prompt.md", "appendSystemPromptText": "Be brief.",
        "rigSetup": [
            { "type": "copy", "copy": { "from": "prompt.md", "to": "p.md" }, "allowFailure": false },
            {
                "type": "command", "command": { "run": "ls", "workingDirectory": "lastCopied" },
                "allowFailure": true,
            },
        ],
        "checkpointedFiles": ["*.md"], "env": { "A": "b" }, "archiveOnSuccess": ["out/**"],
        "outputFiles": [
            { "copy": ["*.md"], "beforeCopy": [{ "type": "command", "command": { "run": "ls" } }] },
        ],
        "onFailure": "retry", "retryConfig": { "maxAttempts": 2, "delayMs": 5, "maxDelayMs": 50 },
        "exhaustWithPrompt": "More.", "maxExtensions": 1, "autoCompact": true, "shimIdleTimeout": 9,
        "budget": { "maxDollars": 2.5, "maxTimeSeconds": 60.5, "onExceeded": "fail" },
    });
    let view = Sim::run(&json!({ "hank": [written] }), &smoothly).view();
    assert_eq!(view.state["executionPlan"], json!([{ "codon": written, "codonId": "a" }]));
}
