//! Native workflows on the pinned Claude Code, against a scripted model on loopback.

use lanework_testkit::{ScriptedModel, Value, World, json};

tests! {
    a_structured_result_feeds_parallel_steps_on_their_roles_models,
    a_failed_expectation_is_repaired_in_the_same_conversation,
    prose_is_no_result,
    a_result_may_be_a_list,
    a_writer_continues_a_readers_conversation,
    a_reader_with_a_shell_changes_nothing,
}

const PICK: &str = r#"
    outputs: { n: "{{ steps.pick.result.n }}" }
    steps:
      - id: pick
        agent: Pick a number.
        result: { type: object, required: [n], properties: { n: { type: integer } } }
        expect: [{ that: result.n is even, otherwise: "{{ result.n }} is odd." }]"#;

fn structured(result: Value) -> Value {
    json!({"tool": "StructuredOutput", "input": result})
}

fn a_structured_result_feeds_parallel_steps_on_their_roles_models(w: &mut World) {
    w.workflow(
        r#"
        roles: { edit: haiku }
        steps:
          - { id: scope, agent: List names., access: read, result: { type: object, required: [names] } }
          - { id: all, forEach: steps.scope.result.names, steps: [{ id: edit, agent: "Make {{ item }}." }] }"#,
    );
    let make = |name: &str| {
        json!({"match": format!("^Make {name}"), "model": "haiku",
            "turns": [{"shell": format!("echo {name} > {name}")}, {"text": "Done."}]})
    };
    let list = json!({"model": "opus", "turns": [structured(json!({"names": ["a", "b"]}))]});
    let _model = ScriptedModel::serve(w, json!([list, make("a"), make("b")]));
    w.lanework("run .").exits(0);
    assert_eq!(["a", "b"].map(|name| w.project.read(name)), ["a\n", "b\n"]);
    w.assert_nothing_survives();
}

fn a_failed_expectation_is_repaired_in_the_same_conversation(w: &mut World) {
    w.workflow(PICK);
    let rules = json!([
        {"match": "3 is odd", "turns": [structured(json!({"n": 4}))]},
        {"turns": [structured(json!({"n": "three"})), structured(json!({"n": 3}))]}]);
    let model = ScriptedModel::serve(w, rules);
    w.lanework("run .").exits(0).says("goes back: 3 is odd.");
    assert_eq!(w.status().outputs["n"], 4);
    let repair = model.requests().pop().unwrap();
    assert!(repair["prior_assistant"].as_u64() >= Some(2), "{repair}");
}

fn prose_is_no_result(w: &mut World) {
    w.workflow(PICK);
    let _model = ScriptedModel::serve(w, json!([{"turns": [{"text": "{\"n\": 2}"}]}]));
    let failed = w.lanework("run .").exits(1);
    failed.says("no usable result in 3 tries");
    assert_eq!(failed.stdout.matches("goes back").count(), 2);
}

fn a_result_may_be_a_list(w: &mut World) {
    w.workflow(
        r#"
        outputs: { list: "{{ steps.a.result }}" }
        steps: [{ id: a, agent: List., result: { type: array } }]"#,
    );
    let _model = ScriptedModel::serve(w, json!([{"turns": [structured(json!({"value": ["x"]}))]}]));
    w.lanework("run .").exits(0);
    assert_eq!(w.status().outputs["list"], json!(["x"]));
}

fn a_writer_continues_a_readers_conversation(w: &mut World) {
    w.workflow(
        "steps: [{ id: look, agent: Look., access: read }, { id: edit, agent: Edit., continue: look }]",
    );
    let rules = json!([
        {"match": "^Edit", "turns": [{"shell": "touch edited"}, {"text": "Done."}]},
        {"turns": [{"text": "Seen."}]}]);
    let model = ScriptedModel::serve(w, rules);
    w.lanework("run .").exits(0);
    assert_eq!(model.requests()[1]["prior_assistant"], 1);
    assert!(w.project.has("edited"));
}

fn a_reader_with_a_shell_changes_nothing(w: &mut World) {
    w.workflow("steps: [{ id: look, agent: Look., access: read }]");
    w.commit_all();
    w.project.write("untracked", "mine\n");
    let before = w.project.files();
    let shell =
        r#"cp untracked "$OUT/seen"; echo x > data/brief.md; git commit -qam x && git tag x"#;
    let _model = ScriptedModel::serve(w, json!([{"turns": [{"shell": shell}, {"text": "Fine."}]}]));
    w.lanework("run .").exits(0).says("discarded").says("data/brief.md");
    assert_eq!((w.out.read("seen").as_str(), w.project.files()), ("mine\n", before));
}
