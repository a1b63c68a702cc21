//! Fan-out under failures, budgets, timeouts and the cap on agents.

use lanework_testkit::{World, json, wait_for};

use super::{flow, kill, sorted_calls};

#[test]
fn of_a_hundred_calls_only_the_one_that_failed_runs_again() {
    let w = flow(
        r#"
        outputs: { all: "{{ steps.all.each | map(attribute='one.text') | map('int') | list }}" }
        steps:
          - id: all
            forEach: range(100) | list
            limit: 16
            steps: [{ id: one, agent: Go., access: read, env: { ITEM: "{{ item }}" } }]"#,
        r#"spend 0.01; printf $ITEM; [ $ITEM.$n != 3.1 ]"#,
    );
    w.start("").exits(1).says("one[3] failed").says("one ×99");
    assert_eq!(w.calls().len(), 100);
    w.start("").exits(0);
    assert_eq!(w.called()[100..], ["one[3]"]);
    let status = w.status();
    assert_eq!((&status.outputs["all"], status.cost_usd), (&json!(Vec::from_iter(0..100)), 1.01));
}

fn most_at_once(w: &World) -> usize {
    let calls = w.calls();
    let live_at = |time: f64| {
        calls.iter().filter(|call| call.started <= time && Some(time) < call.ended).count()
    };
    calls.iter().map(|call| live_at(call.started)).max().unwrap()
}

#[test]
fn the_cap_on_agents_spans_nested_fans() {
    for (root, flags, cap) in
        [("maxAgents: 3", "", 3), ("maxAgents: 3", "--max-agents 2", 2), ("", "", 10)]
    {
        let steps = r#"steps:
          - id: all
            forEach: range(6) | list
            limit: 10
            steps: [{ id: pair, parallel: [{ id: a, agent: Go. }, { id: b, agent: Go. }] }]"#;
        let w = flow(&format!("{root}\n{steps}"), "await go; sleep 0.05");
        let running = w.start(flags).spawn();
        w.wait_for_calls(cap);
        w.out.write("go", "");
        running.exits(0);
        assert_eq!((most_at_once(&w), w.calls().len()), (cap, 12));
    }
}

#[test]
fn an_inner_budget_stops_its_own_branches_and_no_others() {
    let w = flow(
        r#"
        budget: { maxDollars: 5 }
        steps:
          - id: all
            parallel:
              - id: capped
                budget: { maxDollars: 1 }
                onFailure: ignore
                parallel: [{ id: a, agent: Go. }, { id: b, agent: Go. }]
              - { id: free, agent: Go. }
          - { id: after, write: after, text: "{{ steps.capped.ok | int }} {{ steps.capped.cost_usd }}" }"#,
        "case $step in free) await go; spend 2 ;; *) spend 0.6; hang ;; esac",
    );
    let running = w.start("").spawn();
    w.wait_for_status("both to be stopped", |status| {
        status.steps.iter().filter(|step| step.state == "failed").count() == 2
    });
    w.out.write("go", "");
    running.exits(0);
    assert_eq!((w.project.read("after").as_str(), w.status().cost_usd), ("0 1.2", 3.2));
    w.assert_nothing_survives();
}

#[test]
fn the_runs_budget_outranks_a_larger_inner_one() {
    let w = flow(
        r#"
        budget: { maxDollars: 1 }
        steps:
          - id: all
            budget: { maxDollars: 10 }
            parallel: [{ id: a, agent: Go. }, { id: b, agent: Go. }]
          - { id: after, agent: Go. }"#,
        r#"spend 0.6; [ -e "$OUT/go" ] || hang"#,
    );
    w.start("").exits(3).says("--max-cost");
    w.lanework("resume").exits(3);
    assert_eq!(sorted_calls(&w), ["a", "b"]);
    w.out.write("go", "");
    w.lanework("resume --max-cost 4").exits(0);
    assert_eq!(w.status().cost_usd, 3.0);
}

#[test]
fn a_kill_halfway_through_a_budget_keeps_the_ledger() {
    let w = flow(
        "steps: [{ id: all, forEach: range(8) | list, limit: 8, steps: [{ id: one, agent: Go. }] }]",
        r#"case $step.$n in
            'one[0].1' | *.[2-9]) await go; spend 0.4 ;;
            'one[1].1') spend 0.4; hang ;;
            *) sleep 300 ;;
        esac"#,
    );
    let running = w.start("--max-cost 1").spawn();
    w.wait_for_calls(8);
    w.out.write("go", "");
    w.wait_for_hang();
    wait_for("the first to finish", || w.status().step("one[0]").state == "done");
    kill(&w, running);

    let resumed = w.lanework("resume").output();
    resumed.says("$0.20");
    assert!(w.spent() >= 1.2 && w.status().cost_usd == w.spent(), "{resumed}");
    // What is left would not pay for one of them, so it must not start all seven.
    assert!(resumed.code == 3 && w.spent() <= 2.0, "{resumed}");
    let calls = w.calls().len();
    w.lanework("resume").exits(3);
    assert_eq!(w.calls().len(), calls);
    w.lanework("resume --max-cost 10").exits(0);
    assert_eq!((w.status().cost_usd, w.prompts("one[0]").len()), (w.spent(), 1));
}

#[test]
fn timeouts_end_agents_commands_and_whole_groups() {
    let w = flow(
        r#"
        outputs: { ok: "{{ [steps.think.ok, steps.build.ok, steps.group.ok, steps.never.skipped] }}" }
        steps:
          - id: all
            parallel:
              - { id: think, agent: Go., timeout: 0.3, onFailure: ignore }
              - { id: build, run: "trap 'exit 0' TERM; sleep 300 & wait", timeout: 0.3, onFailure: ignore }
              - id: group
                timeout: 0.5
                onFailure: ignore
                steps:
                  - { id: slow, run: sleep 300, onFailure: ignore }
                  - { id: never, run: touch "$OUT/never" }
          - { id: last, run: sleep 300, timeout: 0.2, onFailure: retry, retryConfig: { maxAttempts: 1, delayMs: 0 } }"#,
        "$(command -v setsid) sleep 300 & hang",
    );
    w.start("").exits(1).says("last failed");
    assert_eq!((w.status().step("last").attempts, w.out.has("never")), (2, false));
    w.assert_nothing_survives();
    w.project.edit("workflow.yaml", "sleep 300, timeout: 0.2", "'true', timeout: 99");
    w.lanework("resume").exits(0);
    assert_eq!(w.status().outputs["ok"], json!([false, false, false, true]));
}

#[test]
fn steps_that_never_wait_cannot_shut_out_a_stop() {
    let w = flow(
        r#"
        steps:
          - { id: begun, run: touch "$OUT/begun" }
          - id: outer
            loop: 1000000
            steps: [{ id: inner, loop: 1000000, steps: [{ id: sum, value: 1 + 1 }] }]"#,
        "",
    );
    let running = w.start("").stdout(std::process::Stdio::null()).spawn();
    wait_for("the run to begin", || w.out.has("begun"));
    w.lanework("stop").exits(0);
    running.exits(3);
}

#[test]
fn a_credential_that_a_command_prints_is_withheld_with_a_warning() {
    let w = flow(
        r#"steps: [{ id: a, run: printenv MY_KEY }, { id: b, write: got, text: "{{ steps.a.stdout }}" }]"#,
        "",
    );
    w.start("").env("MY_KEY", "Abc123Def456").exits(0).says("in place of any credential");
    assert_eq!(w.project.read("got"), "[redacted]\n");
}
