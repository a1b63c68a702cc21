//! The pinned Codex in the sandbox, against a scripted model on loopback.

use lanework_testkit::{ScriptedModel, World, json};

use crate::one_vendor::install_codex;

tests! { a_blind_reviewer_is_repaired_and_can_renew_its_login }

fn a_blind_reviewer_is_repaired_and_can_renew_its_login(w: &mut World) {
    w.workflow(
        r#"
        steps:
          - { id: build, agent: Build it., model: openai/gpt-5.5 }
          - id: judge
            agent: Judge it.
            model: openai/gpt-5.5
            access: read
            result: { type: object, required: [n] }
            expect: [{ that: result.n is even, otherwise: It is odd. }]"#,
    );
    let look = "grep -rl 'private-though[t]' $HOME $LANEWORK_HOME > $OUT/seen
        echo dummy-renewed | PATH=$OUT/../bin codex login --with-api-key > $OUT/login 2>&1";
    let rules = json!([
        {"match": "^Build", "turns": [{"text": "A private-thought."}]},
        {"match": "It is odd", "turns": [{"text": {"n": 2}}]},
        {"match": "^Judge", "turns": [{"shell": look}, {"text": {"n": 1}}]}]);
    let model = ScriptedModel::start(w, rules);
    install_codex(w, &model);
    w.root.write("home/.codex/auth.json", r#"{"OPENAI_API_KEY": "dummy"}"#);
    w.lanework("run . --agent codex --sandbox require").exits(0).says("goes back: It is odd.");
    assert_ne!(w.root.sub("home/.codex").files_with("private-thought"), [""; 0]);
    assert_eq!(w.out.read("seen"), "");
    let repair = model.requests().pop().unwrap();
    assert!(repair["prior_assistant"].as_u64() >= Some(2), "{repair}");
    assert!(
        w.root.read("home/.codex/auth.json").contains("dummy-renewed"),
        "{}",
        w.out.read("login")
    );
    w.assert_nothing_survives();
}
