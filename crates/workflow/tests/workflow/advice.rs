//! Common slips in native workflows, and what their authors are told.

use std::path::Path;

use lanework_workflow::Requirements;
use lanework_workflow::template::{Template, slug, value_of};

use crate::project::{Project, assert_problems};

/// Each row is a list of steps, which starts on line 2.
fn check(table: &str) {
    let project = Project::new();
    project.write("done.yaml", "steps: [{ id: g, steps: [{ id: s, stop: done }] }]");
    project.write("failed.yaml", "steps: [{ id: s, stop: failed }]");
    project.write("outer.yaml", "steps: [{ id: u, use: done.yaml }]");
    project.check_rows(table, |row| project.load_yaml(format!("steps:\n{row}")));
}

#[test]
fn habits_from_other_tools() {
    check(
        "
- { id: a, agent: prompts/plan.md }
=> warning: … no file is read … `{ file: prompts/plan.md }`

- { id: a, agent: Rewrite plan.md }

- { id: a, run: x, retries: 3 }
=> error: unknown key `retries` … `retryConfig.maxAttempts`

- { id: a, run: x, timeout: 5m }
=> error: `timeout` must be a number above 0, in seconds",
    );
}

#[test]
fn a_configured_role_that_is_misspelt() {
    let project = Project::new();
    project.write("lanework.yaml", "roles: {reveiwer: haiku, reviewer2: haiku, poet: haiku}");
    let row = "steps: [{ id: a, run: x }]\n=> warning: `reveiwer` is not … `reviewer`?";
    project.check_rows(row, |row| project.load_yaml(row));
}

#[test]
fn an_until_that_never_sees_its_command_fail() {
    check(
        "
- { id: l, loop: 3, until: steps.t.ok, steps: [{ id: t, run: x }] }
=> warning: a failure of `t` aborts the loop … (give `t` `onFailure: ignore`) flow.yaml:2:28

- { id: l, loop: 3, until: steps.t.exit == 0, onFailure: ignore,
    steps: [{ id: g, steps: [{ id: t, run: x, onFailure: retry }] }] }
=> warning: a failure of `t` aborts the loop

- { id: l, loop: 3, until: steps.t.ok, steps: [{ id: t, run: x, onFailure: ignore }] }
=> ok

- { id: l, loop: 3, until: steps.t.ok,
    steps: [{ id: g, onFailure: ignore, steps: [{ id: t, run: x }] }] }
=> ok

- { id: before, run: x }
- { id: l, loop: 3, until: steps.before.ok and steps.t.stdout, steps: [{ id: t, run: x }] }
=> ok",
    );
}

#[test]
fn previous_in_the_first_iteration() {
    check(
        "
- { id: l, loop: 3, steps: [{ id: a, value: previous.a.value ~ previous.a.ok }] }
=> warning: `previous` is none in the first iteration … flow.yaml:2:45

- { id: l, loop: 3, until: previous.a.ok, steps: [{ id: a, if: previous, value: 1 }] }
=> warning: `previous` is none

- { id: o, loop: 2, steps: [
    { id: l, if: previous, loop: 3, steps: [{ id: a, value: previous.a.ok }] }] }
=> warning: `previous` is none

- { id: l, loop: 3, steps: [{ id: a, if: run.attended, value: previous.a.ok | default(1) }] }
=> warning: `previous` is none

- id: l
  loop: 3
  steps:
    - { id: a, value: previous and previous.a.ok }
    - { id: b, if: iteration > 0, value: previous.a.ok }
    - { id: g, if: previous, steps: [{ id: c, if: previous.a.ok, value: previous.b.ok }] }
    - { id: d, value: previous.a is defined and previous.a.ok }
=> ok",
    );
    let render = |source: &str| {
        let first = value_of(&serde_json::json!({ "previous": null }));
        Template { source: source.into(), uses: vec![] }.render(first).ok()
    };
    assert_eq!(
        render("{{ previous.a is defined }} {{ previous.a | default(1) }}").unwrap(),
        "false 1"
    );
    assert_eq!(render("{{ previous.a.ok | default(1) }}"), None);
}

#[test]
fn a_used_workflow_that_ends_the_run() {
    check(
        "
- { id: u, use: done.yaml }
=> warning: `stop: done` in `done.yaml` ends the whole run … `if` … `outputs` … flow.yaml:2:17

- { id: u, use: outer.yaml }
=> warning: `stop: done` in `done.yaml` … outer.yaml:1:23

- { id: u, use: failed.yaml }
- { id: s, stop: done }
=> ok",
    );
}

#[test]
fn bundled_workflows_have_no_warnings() {
    let mut project = Project::new();
    project.requirements = Requirements::Warn;
    for name in ["workflows/plan", "workflows/starter", "workflows/work", "examples/audit-and-fix"]
    {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name);
        assert_problems(project.load_file(path.to_str().unwrap()), &[]);
    }
}

#[test]
fn guesses_at_the_language_get_the_right_form() {
    check(
        "
- { id: a, agent: Go., continue: true }
=> error: `continue` must be the id of an agent step … (name the step

- { id: p, parallel: true, steps: [{ id: a, run: x }] }
=> error: `steps` does not go with `parallel` … `parallel: [ … ]`

- { id: u, use: plan }
=> error: the workflow `plan` does not exist … `lanework init plan`

- { id: a, agent: Go., budget: 2 }
budget: 2.5
=> error: `budget` must be an object … \"maxDollars\": 2 }
=> error: `budget` must be an object … \"maxDollars\": 2.5 }",
    );
}

#[test]
fn what_pasting_brings_along_is_named() {
    let project = Project::new();
    for (text, expected) in [
        ("steps:\n\t- id: a\n\t  run: x\n", "indented with a tab … :2:1"),
        ("steps:\n  - id: a\n\trun: x\n", "indented with a tab … :3:1"),
        ("steps:\n\u{a0}\u{a0}- id: a\n    run: x\n", "non-breaking space … :2:1"),
        ("steps:\n  - id: a\n\u{a0} \u{a0} run: x\n", "non-breaking space … :3:1"),
        ("steps:\n  -\u{a0}id: a\n    run: x\n", "non-breaking space … :2:4"),
        ("steps:\n  - id:\u{a0}a\n    run: x\n", "non-breaking space … :2:8"),
        ("```yaml\nsteps: [{ id: a, run: x }]\n```\n", "Markdown code fence … :1:1"),
        ("steps:\n  - id: a\n    run: x\n```\n", "Markdown code fence … :4:1"),
        ("steps:\n  - agent: |\n      ```\n      \ta\u{a0}b\n    id: ]\n", "check the indentation"),
    ] {
        assert_problems(project.load_yaml(text), &[expected]);
    }
}

#[test]
fn the_case_of_an_extension_does_not_matter() {
    let project = Project::new();
    for (file, name) in [("W.YAML", "W"), ("w.Yml", "w"), ("workflow.YAML", "project")] {
        project.write(file, "steps:\n  - id: a\n    run: x\n");
        assert_eq!(project.load_file(file).unwrap().workflow.name, name);
    }
}

#[test]
fn a_cut_slug_ends_with_a_hash_of_the_whole_text() {
    let long = |end| slug(&format!("Move the billing service to the new queue and then {end}"));
    assert_eq!(long("test it"), "move-the-billing-service-to-the-new-queue-2296fc");
    assert_eq!(long("ship it"), "move-the-billing-service-to-the-new-queue-24c361");
    assert_eq!(slug(&"é".repeat(49)), "é".repeat(41) + "-3a522b");
    assert_eq!(slug(&"é".repeat(48)), "é".repeat(48));
    assert_eq!([slug("Don't cut this!"), slug("?")], ["dont-cut-this", "untitled"]);
}
