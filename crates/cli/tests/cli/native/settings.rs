//! Inputs, roles and harnesses.

use lanework_testkit::{World, json};

use super::flow;
use crate::run_count;

const INPUTS: &str = r#"
    inputs:
      topic: { description: What to study }
      depth: { default: 2, min: 1, max: 5 }
      deep: false
      tags: { type: list, default: [] }
      tone: { choices: [plain, formal], default: plain }
      folder: "notes/{{ inputs.topic | slug }}"
    outputs:
      all: "{{ [inputs.topic, inputs.depth + 1, inputs.deep, inputs.tags, inputs.folder] }}"
    steps: [{ id: a, agent: "Study {{ inputs.topic }}." }]"#;

#[test]
fn inputs_are_typed_and_never_templates() {
    let w = flow(INPUTS, "");
    w.start(r#"--set depth=4 --set deep=true --set tags=["x",1] --set"#)
        .arg("topic=A={{ b }}")
        .exits(0);
    assert_eq!(w.status().outputs["all"], json!(["A={{ b }}", 5, true, ["x", 1], "notes/a-b"]));
}

#[test]
fn a_bad_input_is_named_and_starts_nothing() {
    let w = flow(INPUTS, "");
    w.lanework("check .").exits(0);
    w.start("").exits(1).says("--set topic=");
    w.start("--set topic").exits(2).says("NAME=VALUE");
    for (set, named) in [
        ("depth=many", "depth"),
        ("depth=6", "5"),
        ("deep=maybe", "true"),
        ("tags=x", "list"),
        ("tone=rude", "formal"),
        ("dpeth=1", "depth"),
    ] {
        w.start("--set topic=t --set").arg(set).exits(1).says(named);
    }
    assert_eq!(run_count(&w), 0);
}

#[test]
fn a_command_resumes_the_unfinished_run_with_its_inputs_and_else_starts_anew() {
    let w = flow(INPUTS, r#"[ -e "$OUT/mended" ]"#);
    w.start("--set topic=one").exits(1);
    let first = w.status().run;
    w.start("--set").arg("topic=two words").exits(1);
    w.lanework("resume").exits(1).says("--set topic='two words'");
    w.out.write("mended", "");
    w.start("--set topic=one").exits(0).says(&first);
    assert_eq!(run_count(&w), 2);

    w.lanework("resume --run").arg(&first).exits(0).says("already finished");
    assert_eq!(w.calls().len(), 4);
    w.start("--set topic=one").exits(0).never_says(&first);
    assert_eq!((run_count(&w), w.calls().len()), (3, 5));
}

fn models(w: &World) -> Vec<String> {
    w.calls().into_iter().map(|call| format!("{} {}", call.role, call.model)).collect()
}

#[test]
fn each_source_of_a_model_overrides_those_before_it() {
    let w = flow(
        r#"
        roles: { flow: haiku, user: haiku, project: { model: haiku, effort: low } }
        steps:
          - { id: plain, agent: Go. }
          - { id: arbiter, agent: Go. }
          - { id: a, agent: Go., role: flow }
          - { id: b, agent: Go., role: user }
          - { id: c, agent: Go., role: project }
          - { id: d, agent: Go., role: project, model: sonnet }"#,
        "",
    );
    w.root.write("home/.config/lanework/config.yaml", "roles: { user: opus, project: opus }");
    w.project.write("lanework.yaml", "roles: { project: fable }");
    w.start("").exits(0).says("By model:");
    assert_eq!(
        models(&w),
        [
            "plain sonnet",
            "arbiter fable",
            "flow haiku",
            "user opus",
            "project fable",
            "project sonnet"
        ]
    );
    w.start("--model opus").exits(0);
    assert_eq!(Vec::from_iter(w.calls()[6..].iter().map(|call| &call.model)), ["opus"; 6]);

    w.project.write("lanework.yaml", "roles:\n  project: { effort: most }\n");
    w.start("").exits(1).says("lanework.yaml:2:");
}

#[test]
fn a_step_or_its_role_chooses_a_harness_unless_the_flag_does() {
    let w = flow(
        r#"
        roles: { b: { harness: "exec:echo from the role" } }
        outputs: { said: "{{ steps.a.text | trim }}, {{ steps.b.text | trim }}" }
        steps:
          - { id: a, agent: Go., harness: "exec:echo from the step" }
          - { id: b, agent: Go. }"#,
        "echo stub",
    );
    w.lanework("run .").exits(0);
    assert_eq!(w.status().outputs["said"], "from the step, from the role");
    w.start("").exits(0);
    assert_eq!(w.status().outputs["said"], "stub, stub");
}
