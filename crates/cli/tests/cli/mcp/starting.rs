use lanework_testkit::{Signal, assert_has, assert_lacks, json};
use rustix::process::{Pid, kill_process_group};

use super::{Client, connected, workflow};
use crate::{run_count, world};

#[test]
fn a_run_outlives_the_clients_whole_process_group() {
    let (w, mut client) = connected("steps: [{ id: a, agent: Go. }]", "await go; spend 0.25");
    let started = client.call("start", workflow(json!({})));
    w.wait_for_calls(1);
    kill_process_group(Pid::from_raw(client.server.id() as i32).unwrap(), Signal::KILL).unwrap();
    client.server.exits(lanework_testkit::KILLED);
    w.out.write("go", "");
    let status = Client::connect(&w).settled(&started["run"]);
    assert_eq!(
        json!([status["state"], status["cost_usd"], status["max_cost_usd"]]),
        json!(["done", 0.25, 5.0])
    );
    assert_eq!(w.called(), ["a"]);
}

#[test]
fn a_start_needs_a_cap_and_a_dry_run_starts_nothing() {
    let (w, mut client) = connected("steps: [{ id: survey, agent: Go. }]", "");
    let refusal = client.refused("start", workflow(json!({"max_cost_usd": null})));
    assert_has(&refusal, &["must have a cap", "ask the user"]);
    let preview = client.call("start", workflow(json!({"max_cost_usd": null, "dry_run": true})));
    assert_has(preview["outline"].as_str().unwrap(), &["survey"]);
    assert_eq!(preview["needs_go_ahead"], false);
    assert_eq!(run_count(&w), 0);
}

#[test]
fn a_board_is_worked_only_after_a_go_ahead() {
    let w = world();
    w.board(2);
    w.commit_all();
    w.crew("");
    let mut client = Client::connect(&w);
    let mut work = json!({"kind": "work", "agent": "exec:stub", "max_cost_usd": 9,
        "tasks": ["TASK-2"], "confirmed": true});
    assert_has(&client.refused("start", work.clone()), &["lands commits", "`go_ahead`"]);
    work["dry_run"] = json!(true);
    let preview = client.call("start", work.clone());
    assert_eq!(
        json!([preview["tasks"][0]["id"], preview["target"], preview["needs_go_ahead"]]),
        json!(["TASK-2", "main", true])
    );
    assert_eq!(run_count(&w), 0);

    (work["dry_run"], work["go_ahead"]) = (json!(false), json!(true));
    let started = client.call("start", work);
    let status = client.settled(&started["run"]);
    assert_eq!(w.landed(), ["TASK-2"]);
    assert_eq!(status["tasks"][0]["commit"], w.git("rev-parse HEAD").trim());
    assert_eq!(status["tasks_by_state"], json!({"landed": 1}));
}

#[test]
fn a_spec_is_previewed_and_then_asks_about_its_graph() {
    let w = world();
    w.board(0);
    w.spec("plans/feat-csv-session-spec.md", &["STEP-csv-01: Write rows"]);
    w.commit_all();
    w.crew("");
    let mut client = Client::connect(&w);
    let unnamed = client.refused("start", json!({"kind": "team", "dry_run": true}));
    assert_has(&unnamed, &["plans/feat-csv-session-spec.md"]);
    let mut team = json!({"kind": "team", "spec": "plans/feat-csv-session-spec.md",
        "agent": "exec:stub", "max_cost_usd": 9});
    assert_has(&client.refused("start", team.clone()), &["`go_ahead`"]);
    team["go_ahead"] = json!(true);
    let started = client.call("start", team);
    let question = &client.settled(&started["run"])["questions"][0];
    assert_has(&question.to_string(), &["Write rows", "approve"]);
}

#[test]
fn a_strangers_workflow_needs_the_users_own_yes() {
    let (w, mut client) = connected(r#"steps: [{ id: a, run: 'touch "$OUT/ran"' }]"#, "");
    w.commit_all();
    let url = format!("file://{}", w.project);
    let refusal = client.refused("start", workflow(json!({"workflow": url, "go_ahead": true})));
    assert_has(&refusal, &["touch \"$OUT/ran\"", "has not been confirmed", "`confirmed`"]);
    assert_eq!(run_count(&w), 0);
    let started = client.call("start", workflow(json!({"workflow": url, "confirmed": true})));
    assert_eq!(client.settled(&started["run"])["state"], "done");
    assert!(w.out.has("ran"));
}

#[test]
fn values_never_become_flags() {
    let yaml =
        "inputs: { a: {}, n: {} }\nsteps: [{ id: a, agent: '{{ inputs.a }} {{ inputs.n }}' }]";
    let (w, mut client) = connected("", "hang");
    w.project.write("other/--yes/workflow.yaml", yaml);
    let odd = json!({"directory": "other", "workflow": "--yes", "inputs": {"a": "--push", "n": 3}});
    client.call("start", workflow(odd));
    w.wait_for_hang();
    assert_has(&w.prompts("a")[0], &["--push 3"]);

    let plan = json!({"kind": "plan", "task": "--detach", "agent": "exec:stub", "max_cost_usd": 1});
    client.call("start", plan);
    w.wait_for_hang();
    let prompt = w.calls().pop().unwrap().prompt;
    assert!(prompt.contains("--detach") && !prompt.contains("--detached"), "{prompt}");
}

#[test]
fn a_run_knows_nothing_of_the_session_that_started_it() {
    let mut w = world();
    w.workflow(r#"steps: [{ id: a, agent: Go. }, { id: b, run: 'env > "$OUT/command"' }]"#);
    w.stub(r#"env > "$OUT/agent""#);
    let outer = ["CLAUDECODE", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_PROJECT_DIR"];
    outer.iter().chain(&["CLAUDE_CODE_USE_BEDROCK"]).for_each(|name| w.set(name, "1"));
    let mut client = Client::connect(&w);
    let started = client.call("start", workflow(json!({})));
    assert_eq!(client.settled(&started["run"])["state"], "done");
    for seen in ["agent", "command"].map(|name| w.out.read(name)) {
        assert_lacks(&seen, &outer);
        assert_has(&seen, &["CLAUDE_CODE_USE_BEDROCK=1"]);
    }
    w.start("").exits(0);
    assert_lacks(&w.out.read("agent"), &outer);
}
