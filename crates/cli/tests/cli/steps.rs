//! Loops, conversations, prompts and failures.

use lanework_testkit::{Value, World, codon, json, repeat};

use crate::{plain, retried, world};

fn continuing(id: &str) -> Value {
    codon(id, json!({"continuationMode": "continue-previous"}))
}

fn rehearse(w: &World, replies: Value, exit: i32) {
    w.project.write("script.json", json!({ "replies": replies }).to_string());
    w.lanework("run hank.json data --rehearse script.json").exits(exit);
}

#[test]
fn a_loop_runs_its_codons_in_turn_up_to_its_limit() {
    let w = world();
    let second = codon("b", json!({"model": "anthropic/claude-haiku-4-5"}));
    w.hank([repeat("twice", 2, [plain("a"), second], json!({})), plain("z")]);
    w.stub("spend 0.25");
    w.run("").exits(0);
    let calls = w.calls();
    assert_eq!(w.called(), ["a#0", "b#0", "a#1", "b#1", "z"]);
    assert_eq!(
        [&*calls[2].role, &calls[2].model, &calls[3].model],
        ["a", "haiku", "anthropic/claude-haiku-4-5"]
    );
    assert!(calls.windows(2).all(|pair| pair[0].ended.unwrap() <= pair[1].started));
    let rounds = |name| w.events().field("loop.iteration.completed", name);
    assert_eq!(rounds("costUsd"), [0.5, 0.5]);
    assert_eq!(rounds("terminationReason"), [Value::Null, json!("iteration_limit")]);
}

#[test]
fn a_full_context_ends_its_loop_in_mid_round_and_fails_any_other_step() {
    let w = world();
    let until_full = json!({"terminateOn": {"type": "contextExceeded"}});
    w.hank([
        plain("seed"),
        repeat("fill", 1, [continuing("a"), continuing("b")], until_full),
        plain("z"),
    ]);
    let overflow =
        |step| json!({"step": step, "context_exceeded": true, "fail": "prompt is too long"});
    rehearse(&w, json!([overflow("a#2"), overflow("z"), {"say": "ok"}]), 1);
    assert_eq!(w.events().completed(), ["seed", "a#0", "b#0", "a#1", "b#1", "a#2"]);
    assert_eq!(
        w.events().field("loop.iteration.completed", "terminationReason")[2],
        "context_exceeded"
    );
    assert_eq!(w.status().outline().last().unwrap(), "z failed");
}

#[test]
fn only_a_continued_step_hears_what_came_before() {
    let w = world();
    w.hank([plain("a"), repeat("twice", 2, [continuing("b")], json!({})), plain("c")]);
    w.stub(r#"echo "reply of $step""#);
    w.run("").exits(0);
    let heard = w.calls().into_iter().map(|call| call.prompt.matches("reply of").count());
    assert_eq!(Vec::from_iter(heard), [0, 1, 2, 0]);
    let [own, previous] =
        ["sessionId", "previousSessionId"].map(|name| w.events().field("codon.started", name));
    assert_eq!(previous, [Value::Null, own[0].clone(), own[1].clone(), Value::Null]);
}

#[test]
fn a_failed_conversation_cannot_be_continued() {
    let w = world();
    w.hank([codon("a", json!({"onFailure": "ignore"})), continuing("b")]);
    w.stub("exit 1");
    w.run("").exits(1).says("continues the conversation of a, which failed");
    assert_eq!(w.called(), ["a"]);
}

#[test]
fn exhaust_with_prompt_stops_at_its_cap() {
    let w = world();
    w.hank([codon(
        "a",
        json!({"exhaustWithPrompt": "More in <%AGENT_ROOT%>.", "maxExtensions": 2}),
    )]);
    w.stub(r#"spend 0.25; echo "reply $n""#);
    w.run("").exits(0);
    let last = w.calls().remove(2).prompt;
    assert!(
        last.contains("reply 2")
            && last.trim_end().ends_with(&format!("More in {}.", w.workspace())),
        "{last}"
    );
    assert_eq!(w.events().field("codon.extended", "extensionNumber"), [1, 2]);
    assert_eq!(w.events().field("codon.completed", "cost"), [0.75]);
}

#[test]
fn prompts_are_joined_filled_in_and_stripped() {
    let w = world();
    w.project.write(
        "one.md",
        "---\nname: First\n---\nRead <%DATA_DIR%>.<!-- not\nthis -->\n Then stop.",
    );
    w.project.write("two.md", "Keep `$(touch \"$OUT/ran\")` and <% AGENT_ROOT %>.");
    w.project.write("system.md", "---\nname: Kept\n---\nWork in <%PROJECT_DIR%>.");
    let fields = json!({"promptFile": ["one.md", "two.md"], "appendSystemPromptFile": "system.md"});
    w.hank_with(json!({"globalSystemPromptText": "Be brief."}), [codon("a", fields)]);
    w.stub("");
    w.run("").exits(0);
    let root = w.workspace();
    let expected = format!(
        "Be brief.\n\n---\nname: Kept\n---\nWork in {root}.\n\n\
         Read {root}/read_only_data_source. Then stop.\n\n{}",
        w.project.read("two.md")
    );
    assert_eq!(w.calls()[0].prompt.trim_end(), expected);
    assert_eq!(w.events().field("codon.started", "promptMetadata"), [json!({"name": "First"})]);
    assert!(!w.out.has("ran"));
}

#[test]
fn a_prompt_file_is_read_when_its_step_starts() {
    let w = world();
    w.project.write("b.md", "Old.");
    w.hank([plain("a"), codon("b", json!({"promptFile": "b.md"}))]);
    w.stub(&format!("echo New. > {}/b.md", w.project));
    w.run("--sandbox off").exits(0);
    assert_eq!(w.calls()[1].prompt.trim_end(), "New.");
}

#[test]
fn the_failure_policy_decides_and_every_attempt_is_paid_for() {
    let ignored = codon("a", json!({"onFailure": "ignore", "archiveOnSuccess": ["log"]}));
    for (step, failures, exit, called, outline) in [
        (plain("a"), 1, 1, "a", "a failed"),
        (ignored, 1, 0, "a b", "a failed, b done"),
        (retried("a", json!({})), 1, 0, "a a b", "a done, b done"),
        (retried("a", json!({})), 2, 1, "a a", "a failed"),
    ] {
        let w = world();
        w.hank([step, plain("b")]);
        w.stub(&format!("spend 0.25; echo $step >> log; echo it broke >&2; [ $step = b ] || [ $n -gt {failures} ]"));
        w.run("").exits(exit).says("it broke");
        let status = w.status();
        assert_eq!([w.called().join(" "), status.outline().join(", ")], [called, outline]);
        assert_eq!(status.workspace.read("log").replace('\n', " ").trim_end(), called);
        assert_eq!(status.cost_usd, 0.25 * w.calls().len() as f64);
        assert_eq!(status.steps[0].attempts as usize, called.matches('a').count());
    }
}

#[test]
fn retries_back_off() {
    let w = world();
    w.hank([codon(
        "a",
        json!({"onFailure": "retry", "retryConfig": {"delayMs": 100, "maxDelayMs": 300}}),
    )]);
    w.stub("exit 1");
    w.run("").exits(1).says("again in 0.1s").says("again in 0.2s").says("again in 0.3s");
    let calls = w.calls();
    assert_eq!(calls.len(), 4);
    assert!(calls[3].started - calls[2].ended.unwrap() >= 0.29);
}

#[test]
fn only_an_error_is_classified_and_only_some_classes_are_retried() {
    for (key, text, attempts, exit) in [
        ("fail", "429 rate limit", 2, 0),
        ("fail", "529 overloaded", 2, 0),
        ("fail", "read ECONNRESET", 2, 0),
        ("fail", "401 invalid api key", 1, 1),
        ("fail", "your credit balance is too low", 1, 1),
        ("say", "429 rate limit", 1, 0),
    ] {
        let w = world();
        w.hank([retried("a", json!({}))]);
        rehearse(&w, json!([{"call": 1, key: text}, {"say": "ok"}]), exit);
        assert_eq!(w.status().steps[0].attempts, attempts, "{text}");
    }
}
