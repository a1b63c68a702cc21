use lanework_testkit::{KILLED, Signal, codon, command, json, repeat};

use crate::{plain, retried, world, world_of};

#[test]
fn an_empty_budget_starts_nothing_until_it_is_raised() {
    let w = world();
    w.hank([plain("a"), plain("b"), codon("c", json!({"rigSetup": [command("touch rigged")]}))]);
    w.stub("spend 0.25");
    w.run("--max-cost 0.5").exits(3).says("--max-cost USD");
    w.lanework("resume").exits(3).says("$0.00 left of $0.50");
    let status = w.status();
    assert_eq!(
        (&*status.state, status.cost_usd, status.workspace.has("rigged")),
        ("stopped", 0.5, false)
    );
    assert!(status.reason.unwrap().contains("budget is spent"));
    assert!(!w.called().contains(&"c".into()));

    w.lanework("resume --max-cost 2").exits(0).says("$1.50 left of $2.00");
    assert_eq!(w.called(), ["a", "b", "c"]);
}

#[test]
fn a_steps_limit_stops_its_agent_and_the_policy_decides_the_rest() {
    let tokens = r#"echo '{"input_tokens": 900, "output_tokens": 200}' >> "$LANEWORK_USAGE""#;
    for (budget, usage, currency, exit) in [
        (json!({"maxDollars": 1}), "spend 0.5; spend 0.5", "cost", 0),
        (json!({"maxDollars": 1, "onExceeded": "fail"}), "spend 1", "cost", 1),
        (json!({"maxTimeSeconds": 0.3}), "true", "duration", 0),
        (json!({"maxOutputTokens": 200}), tokens, "outputTokens", 0),
        (json!({"maxContextTokens": 1000}), tokens, "contextTokens", 0),
    ] {
        let w = world();
        w.hank([retried("a", json!({ "budget": budget })), plain("b")]);
        w.stub(&format!("[ $step = b ] || {{ {usage}; hang; }}"));
        w.run("").exits(exit).says("the budget of a is spent");
        let status = w.status();
        assert_eq!(status.outline().join(", "), ["a done, b done", "a failed"][exit as usize]);
        assert_eq!(status.steps[0].attempts, 1);
        if exit == 0 {
            assert_eq!(
                status.events().field("codon.completed", "budgetExceeded")[0]["currency"],
                currency
            );
        }
        w.assert_nothing_survives();
    }
}

#[test]
fn each_allocation_gives_a_step_its_own_limit() {
    // Of $8, `a` spends 1, `b` 5 and `c` 2. A step that reaches its limit reports it.
    for (allocation, shares, limits) in [
        ("shared", None, [None, None, Some(8.0)]),
        (
            "proportional",
            Some(json!({"a": 0.25, "b": 0.25, "c": 0.5})),
            [None, Some(2.0), Some(8.0)],
        ),
        (
            "proportional-strict",
            Some(json!({"a": 0.25, "b": 0.25, "c": 0.5})),
            [None, Some(2.0), Some(1.0)],
        ),
    ] {
        let w = world();
        let mut budget = json!({"maxDollars": 8, "allocation": allocation});
        shares.into_iter().for_each(|shares| budget["shares"] = shares);
        w.hank_with(json!({"overrides": {"budget": budget}}), [plain("a"), plain("b"), plain("c")]);
        w.stub("case $step in a) spend 1 ;; b) spend 5 ;; c) spend 2; hang ;; esac");
        w.run("").exits(0);
        let exceeded = w.events().field("codon.completed", "budgetExceeded");
        let found = exceeded.iter().map(|exceeded| exceeded["limit"].as_f64());
        assert_eq!(Vec::from_iter(found), limits, "{allocation}");
    }
}

#[test]
fn a_loops_budget_spans_its_rounds_and_the_hank_goes_on_after_it() {
    let w = world();
    w.hank([
        repeat("many", 9, [plain("a"), plain("b")], json!({"budget": {"maxDollars": 0.75}})),
        plain("z"),
    ]);
    w.stub("spend 0.25");
    w.run("").exits(0);
    assert_eq!(w.called(), ["a#0", "b#0", "a#1", "z"]);
}

#[test]
fn failed_attempts_use_up_the_budget() {
    let w = world();
    w.hank([codon(
        "a",
        json!({"onFailure": "retry", "retryConfig": {"maxAttempts": 10, "delayMs": 0},
        "budget": {"maxDollars": 0.75, "onExceeded": "fail"}}),
    )]);
    w.stub("spend 0.25; exit 1");
    w.run("").exits(1);
    assert_eq!((w.calls().len(), w.status().cost_usd), (3, 0.75));
}

#[test]
fn the_ledger_and_the_cap_survive_a_kill() {
    let w = world_of(&["a", "b"], "spend 0.5; [ $step.$n != a.1 ] || hang");
    let running = w.run("--max-cost 1").spawn();
    w.wait_for_hang();
    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.run("").exits(3).says("$0.50 left of $1.00");
    assert_eq!(w.called(), ["a", "a"]);
    assert_eq!(w.status().cost_usd, 1.0);
}

#[test]
fn the_runs_time_limit_stops_it_and_survives_a_resume() {
    let w = world_of(&["a", "b"], r#"[ -e "$OUT/quick" ] || hang"#);
    w.run("--max-time 0.5").exits(3).says("--max-time SECONDS");
    w.assert_nothing_survives();
    w.out.write("quick", "");
    w.lanework("resume").exits(3).says("0.0s left");
    assert!(!w.called().contains(&"b".into()));
    w.lanework("resume --max-time 600").exits(0);
    assert_eq!(w.called().last().unwrap(), "b");
}

#[test]
fn all_four_kinds_of_token_are_priced_and_an_unknown_cost_is_not_zero() {
    let usage = r#"{"input_tokens": 3, "output_tokens": 100, "cache_read_tokens": 1000, "cache_write_tokens": 109075}"#;
    let w = world_of(&["a"], &format!("echo '{usage}' >> \"$LANEWORK_USAGE\""));
    let models = json!([{"id": "anthropic/claude-haiku-4-5",
        "cost": {"input": 1000, "output": 100, "cache_read": 10, "cache_write": 2}}]);
    w.run("-m claude-haiku-4-5").exits(0);
    assert!((w.status().cost_usd - 0.136_946_75).abs() < 1e-6);
    w.project.write("hankweave.json", json!({ "models": models }).to_string());
    w.run("-n -m claude-haiku-4-5").exits(0);
    assert_eq!(w.status().cost_usd, 0.241_15);
    w.run("-n -m pi/local/unpriced").exits(0).says("unknown").never_says("$0.00");
    assert_eq!(w.lanework("cost --json").exits(0).json()["cost_unknown"], true);
}
