//! Usage limits, outages and fallbacks.

use lanework_testkit::World;

use super::{flow, kill};

const LIMIT: &str =
    r#"limit() { echo "You've hit your usage limit. Try again in $1." >&2; exit 1; }"#;

fn wait_for_the_hold(w: &World, step: &str) {
    w.wait_for_status("the step to be held", |status| {
        let held = status.steps.iter().find(|it| it.id == step);
        held.is_some_and(|it| it.note.as_ref().is_some_and(|note| note.contains("usage limit")))
    });
}

#[test]
fn a_limit_is_waited_out_at_no_cost_in_attempts_or_timeout() {
    let w = flow(
        "steps: [{ id: a, agent: Go., timeout: 3 }]",
        &format!("{LIMIT}; echo $n >> edits; [ $n -gt 1 ] || limit '4 seconds'"),
    );
    w.start("").exits(0).says("waits until");
    let calls = w.calls();
    assert!(calls[1].started - calls[0].started >= 4.0, "{calls:?}");
    assert_eq!((w.status().step("a").attempts, w.project.read("edits")), (1, "1\n2\n".into()));
}

#[test]
fn a_limit_holds_its_accounts_other_steps_and_outlives_a_kill() {
    let w = flow(
        r#"steps:
          - id: all
            isolate: false
            parallel:
              - { id: first, agent: Go., harness: "exec:stub" }
              - id: later
                steps:
                  - { id: pause, run: 'until [ -e "$OUT/go" ]; do sleep 0.02; done' }
                  - { id: other, agent: Go., harness: "exec:stub", model: gpt-5.5 }
                  - { id: same, agent: Go., harness: "exec:stub", model: opus }"#,
        &format!("{LIMIT}; [ $step.$n != first.1 ] || limit '2 hours'"),
    );
    let running = w.lanework("run workflow.yaml").spawn();
    wait_for_the_hold(&w, "first");
    w.out.write("go", "");
    wait_for_the_hold(&w, "same");
    kill(&w, running);

    let running = w.lanework("resume").spawn();
    wait_for_the_hold(&w, "same");
    w.lanework("pause").exits(0);
    running.exits(3);
    assert_eq!(w.called(), ["first", "other"]);

    // Only a stop by hand has the limit tried afresh.
    let running = w.lanework("resume").spawn();
    wait_for_the_hold(&w, "same");
    w.lanework("stop").exits(0);
    running.exits(3);
    w.lanework("resume").exits(0);
    assert_eq!(w.calls().len(), 4);
}

#[test]
fn a_step_moves_down_its_fallbacks_and_later_ones_start_there() {
    let w = flow(
        r#"
        roles: { builder: { model: opus, fallback: [sonnet, gpt-5.5] } }
        steps: [{ id: a, role: builder, agent: Go. }, { id: b, role: builder, agent: Go. }]"#,
        &format!("{LIMIT}; spend 0.1; [ $LANEWORK_MODEL = gpt-5.5 ] || limit '5 hours'"),
    );
    w.start("").exits(0).says("moves to gpt-5.5");
    let models: Vec<String> = w.calls().into_iter().map(|call| call.model).collect();
    assert_eq!(models, ["opus", "sonnet", "gpt-5.5", "gpt-5.5"]);
    let costs = w.lanework("cost --json").exits(0).json();
    let by_model = costs["models"].as_array().unwrap().iter();
    let by_model: Vec<_> = by_model.map(|it| format!("{} {}", it["id"], it["cost_usd"])).collect();
    assert_eq!(by_model, [r#""gpt-5.5" 0.2"#, r#""opus" 0.1"#, r#""sonnet" 0.1"#]);
    assert_eq!(w.status().step("a").attempts, 1);
}

fn rehearsed(step: &str, replies: &str) -> World {
    let w = crate::world();
    w.workflow(&format!("steps: [{{ id: a, agent: Go., {step} }}]"));
    w.project.write("script.yaml", format!("replies: [{replies}]"));
    w
}

const REHEARSE: &str = "run workflow.yaml --rehearse script.yaml";

#[test]
fn an_outage_falls_back_until_there_is_nowhere_to_go() {
    let w = rehearsed("fallback: gpt-5.5", "{ call: 1, fail: 529 Overloaded }, { say: Done. }");
    w.lanework(REHEARSE).exits(0).says("moves to gpt-5.5");
    let w = rehearsed("fallback: gpt-5.5", "{ fail: 529 Overloaded }");
    w.lanework(REHEARSE).exits(1).says("moves to gpt-5.5").says("a failed: 529 Overloaded");
    let w = rehearsed("fallback: gpt-5.5", "{ fail: 400 invalid_request }");
    w.lanework(REHEARSE).exits(1).never_says("moves to");
}

#[test]
fn only_an_error_that_names_its_end_is_waited_for() {
    let w = rehearsed("name: A", r#"{ say: "You've hit your session limit · resets 8:20pm" }"#);
    w.lanework(REHEARSE).exits(0).never_says("waits until");
    let w = rehearsed("onFailure: retry", "{ fail: An administrator disabled your account }");
    w.lanework(REHEARSE).exits(1).says("disabled your account").never_says("try again");
    w.project.write("script.yaml", "replies: [{ say: Done. }]");
    w.lanework("resume").exits(0);
}

#[test]
fn a_runs_time_limit_ends_the_wait() {
    let w = flow("steps: [{ id: a, agent: Go. }]", &format!("{LIMIT}; limit '2 hours'"));
    w.start("--max-time 2").exits(3).says("budget is spent");
    assert!(w.calls().len() <= 1);
}
