//! Each kind of step, and what it gives to those after it.

use lanework_testkit::{World, json};

use super::flow;

fn every_kind() -> World {
    let w = flow(
        r#"
        name: tour
        budget: { maxDollars: 5 }
        outputs:
          rounds: "{{ steps.mend.iterations }}"
          opinion: "{{ steps.judge.opinion }}"
        steps:
          - id: survey
            agent: List the modules.
            role: scout
            access: read
            result: { type: object, properties: { modules: { type: array } } }
          - { id: count, value: steps.survey.result.modules | length }
          - id: audits
            forEach: steps.survey.result.modules
            as: module
            budget: { maxDollars: 2 }
            steps: [{ id: audit, agent: "Audit {{ index }} {{ module }}.", model: haiku, access: read }]
          - id: mend
            loop: steps.count.value + 1
            until: steps.test.ok
            steps:
              - { id: fix, agent: "Fix {{ iteration }}{% if previous %} after {{ previous.test.exit }}{% endif %}." }
              - { id: test, run: '[ $(wc -l < fixes) = 2 ] || exit 7', onFailure: ignore, timeout: 90 }
          - id: both
            parallel:
              - { id: left, run: printf out; printf err >&2 }
              - { id: group, steps: [{ id: right, write: new/right.txt, text: right }] }
          - { id: judge, use: parts/judge.yaml, with: { file: "{{ steps.right.path }}" } }
          - { id: ship, ask: Ship?, choices: [yes, no], default: no }
          - { id: announce, if: steps.ship.answer == 'yes', run: touch announced }
          - id: report
            write: report
            text: "{{ steps.audits.each | map(attribute='audit.text') | map('trim') | join(' ') }}|{{ steps.left.stdout }}|{{ steps.left.stderr }}|{{ steps.announce.skipped }}|{{ run.attended }}"
        "#,
        r#"spend 0.25
        case $role in
            scout) result '{"modules": ["net", "disk"]}' ;;
            audit) [ "$step" = 'audit[1]' ] || await second; touch "$OUT/second"; echo "$step" ;;
            fix) echo fix >> fixes ;;
            reviewer) printf 'it is %s' "$(cat new/right.txt)" ;;
        esac"#,
    );
    w.project.write(
        "parts/judge.yaml",
        r#"
        inputs: { file: { type: string } }
        outputs: { opinion: "{{ steps.reviewer.text }}" }
        steps: [{ id: reviewer, agent: { file: judge.md }, access: read }]"#,
    );
    w.project.write("parts/judge.md", "Review {{ inputs.file }}.");
    w
}

#[test]
fn every_kind_gives_its_values_to_later_steps() {
    let w = every_kind();
    w.start("--unattended").exits(0).says("Done.").says("opinion = it is right");
    assert_eq!(w.project.read("report"), "audit[0] audit[1]|out|err|true|false");
    for (step, prompt) in [
        ("audit[1]", "Audit 1 disk."),
        ("fix#0", "Fix 0."),
        ("fix#1", "Fix 1 after 7."),
        ("judge/reviewer", "Review new/right.txt."),
    ] {
        assert!(w.prompts(step)[0].contains(prompt), "{:?}", w.prompts(step));
    }
    let status = w.status();
    assert_eq!(status.outputs, json!({"rounds": 2, "opinion": "it is right"}));
    let states = ["test#0", "test#1", "announce"].map(|id| status.step(id).state.as_str());
    assert_eq!(states, ["failed", "done", "skipped"]);
    assert_eq!((status.cost_usd, &status.workspace), (1.5, &w.project));
}

#[test]
fn check_prints_the_tree_with_models_and_budgets() {
    let w = every_kind();
    let checked = w.lanework("check .").exits(0);
    for parts in [
        &["├ survey", "sonnet", "medium effort", "reads only", "typed result"][..],
        &["├ audits", "4 at once", "$2.00"],
        &["│ └ audit", "haiku"],
        &["├ mend", "up to steps.count.value + 1 rounds"],
        &["│ └ test", "times out"],
        &["│   └ right", "write new/right.txt"],
        &["│ └ reviewer", "opus", "high effort"],
        &["├ ship", "yes / no"],
        &["├ announce", "conditional"],
        &["Run budget: $5.00"],
    ] {
        let fits = |line: &str| parts.iter().all(|part| line.contains(part));
        assert!(checked.stdout.lines().any(fits), "no line has {parts:?} in {checked}");
    }
    assert!(w.calls().is_empty());
}

#[test]
fn every_mistake_is_placed_before_anything_is_spent() {
    let w = flow(
        r#"steps:
  - { id: first, agent: Begin. }
  - { id: a, agent: "{{ steps.frist.text }}" }
  - { id: b, agent: "{{ inputs.absent }}" }
  - { id: c, agent: Go., role: nobody }
  - { id: d, agent: Go., result: { type: thing } }
  - { id: e, agent: "{% if %}" }
"#,
        "",
    );
    for refused in [w.lanework("check .").exits(1), w.start("").exits(1)] {
        for line in 3..=7 {
            refused.says(&format!("workflow.yaml:{line}:"));
        }
        refused.says("`first`");
    }
    assert_eq!((w.calls().len(), crate::run_count(&w)), (0, 0));
}

#[test]
fn a_loop_that_runs_out_is_not_ok_and_the_run_goes_on() {
    let w = flow(
        r#"
        outputs: { seen: "{{ [steps.outer.ok, steps.outer.iterations, steps.none.each] }}" }
        steps:
          - id: outer
            loop: 2
            until: steps.a.text == 'enough'
            steps: [{ id: inner, loop: 2, steps: [{ id: a, agent: Go. }] }]
          - { id: none, forEach: "[]", steps: [{ id: never, agent: Go. }] }"#,
        "",
    );
    w.start("").exits(0).says("ran out of rounds");
    assert_eq!(w.called(), ["a#0#0", "a#0#1", "a#1#0", "a#1#1"]);
    assert_eq!(w.status().outputs["seen"], json!([false, 2, []]));
}

#[test]
fn stop_ends_the_run_as_done_failed_or_needing_a_person() {
    let stopping = |how: &str| {
        let stop = format!("{{ id: end, stop: {how}, message: 'It is {{{{ 1 + 1 }}}}.' }}");
        flow(&format!("steps: [{stop}, {{ id: after, agent: Go. }}]"), "")
    };
    let w = stopping("done");
    w.start("").exits(0).says("Done. It is 2.");
    assert_eq!((w.status().message.as_deref(), w.calls().len()), (Some("It is 2."), 0));

    let w = stopping("failed");
    w.start("").exits(1).says("It is 2.");
    w.lanework("resume").exits(1).says("It is 2.");
    assert_eq!((w.status().state.as_str(), w.calls().len()), ("failed", 0));

    let w = stopping("person");
    w.start("").exits(3).says("A person is needed. It is 2.");
    assert!(w.calls().is_empty());
    w.lanework("resume").exits(0);
    assert_eq!(w.called(), ["after"]);
}

#[test]
fn a_template_that_fails_in_the_run_can_be_mended_without_paying_again() {
    let w = flow(
        r#"
        steps:
          - { id: a, agent: Go. }
          - { id: b, agent: "Use {{ (steps.a.text | fromjson).nmae }}." }"#,
        r#"echo '{"name": "this"}'"#,
    );
    w.start("").exits(1).says("b failed").says("undefined");
    w.project.edit("workflow.yaml", "nmae", "name");
    w.lanework("resume").exits(0);
    assert_eq!(w.called(), ["a", "b"]);
    assert!(w.prompts("b")[0].contains("Use this."));
}

#[test]
fn a_rehearsal_plays_results_edits_and_costs_with_no_agent() {
    let w = flow(
        r#"
        steps:
          - { id: list, agent: List., result: { type: object, required: [names] } }
          - { id: all, forEach: steps.list.result.names, steps: [{ id: one, agent: Go. }] }
          - { id: join, run: cat first second > joined }"#,
        "",
    );
    w.root.write(
        "script.yaml",
        r#"
        replies:
          - { step: list, call: 1, result: {} }
          - { step: list, result: { names: [x, y] }, cost_usd: 0.5 }
          - { step: "one[0]", write: { first: "1" } }
          - { step: one, write: { second: "2" } }"#,
    );
    w.lanework("run . --rehearse ../script.yaml").exits(0).says("goes back").says("Rehearsal done");
    let status = w.status();
    assert_eq!((status.rehearsed, status.cost_usd), (true, 0.5));
    assert_eq!(status.workspace.read("joined"), "12");
}
