//! What `lanework test` does with a good case.

use std::path::Path;

use lanework_testkit::{World, assert_has, codon, json};

use crate::{run_count, world};

pub(super) fn project() -> World {
    let w = world();
    w.workflow(
        "name: two
steps:
  - { id: draft, agent: Draft, model: haiku, onFailure: retry }
  - { id: count, run: wc -l < notes > count }
  - { id: polish, agent: Polish, model: haiku }",
    );
    w.project.write(
        "tests/script.yaml",
        r#"replies:
  - { step: draft, call: 1, write: { notes: "a\n" }, cost_usd: 0.25 }
  - { step: polish, call: 1, write: { tool: "true" }, executable: { tool: true }, link: { to: notes } }"#,
    );
    w
}

pub(super) fn case(w: &World, name: &str, rest: &str) {
    w.project.write(&format!("tests/{name}.case.yaml"), format!("workflow: ..\n{rest}\n"));
}

#[test]
fn each_expectation_can_hold_and_can_fail() {
    let w = project();
    let rows = [
        ("exit: 0", "exit: 3", "exit", "0"),
        ("state: done", "state: failed", "state", "done"),
        ("path: [draft, ...]", "path: [draft, polish]", "path", "[draft, count, polish]"),
        ("calls: {draft: 1}", "calls: {draft: 2}", "calls: draft", "1"),
        ("landed: []", "landed: [T-1]", "landed", "[]"),
        ("parked: []", "parked: [T-1]", "parked", "[]"),
        ("cost_usd: {max: 0.25}", "cost_usd: 0.2", "cost_usd", "0.25"),
        ("says: Rehearsal done", "says: Hello", "says", "Rehearsal done"),
        ("", "calls: {drafts: 0}", "calls: drafts", "no such step"),
        ("", "cost_usd: {min: 1}", "cost_usd", "0.25"),
        ("", "files: {notes: b}", "files: notes", r#""a\n""#),
        ("", "files: {notes: {contains: b}}", "files: notes", r#""a\n""#),
        ("", "files: {notes: {lacks: a}}", "files: notes", r#""a\n""#),
        ("", "files: {notes: {absent: true}}", "files: notes", "there is one"),
        ("", "files: {notes: {executable: true}}", "files: notes", "executable: false"),
        ("", "files: {to: {link: tool}}", "files: to", "a link to notes"),
        ("", "files: {none: ''}", "files: none", "there is none"),
    ];
    let files = r#"files: {notes: "a\n", to: {link: notes}, tool: {executable: true}, none: {absent: true}}"#;
    let holding = rows.iter().map(|row| row.0).filter(|it| !it.is_empty()).chain([files]);
    case(&w, "right", &format!("expect: {{{}}}", Vec::from_iter(holding).join(", ")));
    for (index, (_, wrong, ..)) in rows.iter().enumerate() {
        case(&w, &format!("{index:02}"), &format!("expect: {{{wrong}}}"));
    }
    let played = w.lanework("test --json").exits(1).json();
    assert_eq!((&played["passed"], &played["failed"]), (&json!(1), &json!(rows.len())));
    for ((.., what, actual), case) in rows.iter().zip(played["cases"].as_array().unwrap()) {
        let [miss] = &case["misses"].as_array().unwrap()[..] else { panic!("{case}") };
        assert_eq!(miss["what"], *what);
        assert_has(miss["actual"].as_str().unwrap(), &[actual]);
        assert!(Path::new(case["scratch"].as_str().unwrap()).join("project/notes").exists());
    }
    assert_eq!(std::fs::read_dir(w.root.path("tmp")).unwrap().count(), rows.len());
    w.lanework("test tests -k right").exits(0).says("1 passed, 0 failed");
    w.lanework("test tests/06.case.yaml").exits(1).says("expected  0.2\n").says("actual    0.25");
}

#[test]
fn faults_come_before_the_scripts_calls_and_a_crash_is_resumed() {
    let w = project();
    case(
        &w,
        "faults",
        "inject:
  - { fault: rate_limit, step: draft }
  - { fault: hang, step: draft }
  - { fault: crash, step: count }
  - { fault: crash, step: polish }
expect: { calls: { draft: 3, polish: 1 }, cost_usd: 0.25, files: { notes: \"a\\n\" }, says: [injected, Resum] }",
    );
    for point in [1, 2, 9, 14] {
        let inject = format!("inject: [{{fault: crash, point: {point}}}]");
        case(
            &w,
            &format!("point-{point}"),
            &format!("{inject}\nexpect: {{path: [draft, count, polish]}}"),
        );
    }
    w.lanework("test").exits(0).says("5 passed");
    w.assert_nothing_survives();
}

#[test]
fn a_fault_or_an_answer_that_is_never_needed_fails_its_case() {
    let w = project();
    let unused =
        "inject: [{fault: hang, step: drift}, {fault: crash, point: 9999}]\nanswers: {why: so}";
    case(&w, "unused", &format!("{unused}\nexpect: {{state: done}}"));
    w.lanework("test").exits(1).says("a hang at drift").says("at point 9999").says("was not asked");
}

#[test]
fn a_run_that_fails_or_never_ends_fails_its_case() {
    let w = project();
    case(&w, "fails", "inject: [{fault: hang, step: polish}]\nexpect: {cost_usd: 0.25}");
    w.lanework("test").exits(1).says("expected  done").says("failed: polish failed");
    w.workflow("name: x\nsteps: [{id: slow, run: sleep 300}]");
    case(&w, "fails", "timeout: 1\nexpect: {state: done}");
    w.lanework("test").exits(1).says("an end within 1 seconds");
    w.assert_nothing_survives();
    w.workflow("name: x\nsteps: [{id: odd, runs: x}]");
    w.lanework("test").exits(1).says("the workflow starts").says("runs");
}

#[test]
fn a_case_reaches_no_agent_key_checkout_or_run_of_the_users() {
    let mut w = project();
    w.stub("");
    w.shell("cp ../bin/stub ../bin/claude; mkdir tmp").exits(0);
    w.workflow(
        "name: x
steps:
  - { id: look, run: 'env > env; claude 2> said; git rev-parse 2>> said; true' }
  - { id: polish, agent: Polish, harness: 'exec:stub', model: haiku }",
    );
    case(
        &w,
        "apart",
        "env: { MINE: given }\ninherit_env: [TOOLS]
expect:
  files:
    env: { contains: [MINE=given, TOOLS=theirs], lacks: [ANTHROPIC, OUT=] }
    said: { contains: [cannot run claude, not a git repository] }",
    );
    let sentinel = json!({"sentinelConfig": {"id": "eye", "name": "Eye", "model": "anthropic/claude-haiku-4-5",
        "trigger": {"type": "event", "on": ["*"]}, "execution": {"strategy": "immediate"}, "userPromptText": "Look"}});
    w.hank([codon("polish", json!({"sentinels": [sentinel]}))]);
    let watched = "workflow: ../hank.json\nexpect: {says: sentinels do not run, cost_usd: 0}";
    w.project.write("tests/watched.case.yaml", watched);
    w.commit_all();
    w.set("ANTHROPIC_API_KEY", lanework_testkit::DUMMY_KEY);
    w.set("TOOLS", "theirs");
    w.lanework("test").env("TMPDIR", w.project.path("tmp")).exits(0).says("2 passed");
    assert_eq!((w.calls().len(), run_count(&w), w.git("status -s")), (0, 0, String::new()));
}
