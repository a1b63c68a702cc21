//! The pinned Claude Code in the sandbox, against a scripted model on loopback.

use lanework_testkit::{DUMMY_KEY, ScriptedModel, World, json};

tests! { a_blind_reviewer_is_repaired_in_its_own_conversation }

fn a_blind_reviewer_is_repaired_in_its_own_conversation(w: &mut World) {
    w.root.write("home/.ssh/id", "secret");
    w.workflow(
        r#"
        steps:
          - { id: build, agent: Build it. }
          - id: judge
            agent: Judge it.
            access: read
            result: { type: object, required: [n] }
            expect: [{ that: result.n is even, otherwise: It is odd. }]"#,
    );
    let look = |name: &str| {
        json!({"shell": format!(
            "env; grep -rlE 'private-though[t]|^secret$' $HOME $LANEWORK_HOME > $OUT/{name}; true"
        )})
    };
    let answer = |n: u32| json!({"tool": "StructuredOutput", "input": {"n": n}});
    // Claude Code stores its conversation in the background.
    let stored = "until grep -rqs 'private-though[t]' $HOME/.claude/projects; do sleep 0.05; done";
    let rules = json!([
        {"match": "^Build", "turns": [{"shell": "echo private-$(echo thought)"}, {"shell": stored}, look("builder"), {"text": "Built."}]},
        {"match": "It is odd", "turns": [answer(2)]},
        {"match": "^Judge", "turns": [look("judge"), answer(1)]}]);
    let model = ScriptedModel::serve(w, rules);
    w.lanework("run . --sandbox require").exits(0).says("goes back: It is odd.");
    let seen = w.out.read("builder");
    assert!(seen.contains(".claude/projects") && !seen.contains(".ssh"), "{seen}");
    assert_eq!(w.out.read("judge"), "");
    let repair = model.requests().pop().unwrap();
    assert!(repair["prior_assistant"].as_u64() >= Some(2), "{repair}");
    assert_eq!(w.state.files_with(DUMMY_KEY), [""; 0]);
    w.assert_nothing_survives();
}
