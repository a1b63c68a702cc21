//! Going back with the real Claude Code, and the question about stale steps at a real terminal.

pub mod on_claude {
    use lanework_testkit::{ScriptedModel, World, codon, json};

    tests! { a_conversation_goes_on_from_the_step_that_was_gone_back_to }

    fn a_conversation_goes_on_from_the_step_that_was_gone_back_to(w: &mut World) {
        let usage = json!({"input": 95_000, "output": 1000});
        let turns =
            json!([{"shell": "pwd >> log", "usage": usage}, {"text": "Done.", "usage": usage}]);
        let model = ScriptedModel::serve(w, json!([{"turns": turns}]));
        let continuing = codon("b", json!({"continuationMode": "continue-previous"}));
        w.hank([codon("a", json!({"checkpointedFiles": ["log"]})), continuing]);
        w.lanework("hank.json data -m claude-haiku-4-5").exits(0);
        w.lanework("rollback --to a").exits(0);
        w.lanework("resume").exits(0);
        let parent = w.status();
        w.lanework("fork --at a").exits(0);

        let earlier = model.requests().into_iter().map(|it| it["prior_assistant"].clone());
        assert_eq!(Vec::from_iter(earlier), [0, 0, 2, 2, 2, 2, 2, 2]);
        let fork = w.status();
        assert_eq!((parent.cost_usd, fork.cost_usd), (0.6, 0.2));
        let logged = |status: &lanework_testkit::Status| {
            status.workspace.read("log").matches(&status.run).count()
        };
        assert_eq!((logged(&parent), logged(&fork)), (2, 1));
    }
}

pub mod at_a_terminal {
    use lanework_testkit::{Terminal, World};

    tests! { stale_steps_are_listed_with_their_cost_and_asked_about }

    fn stale_steps_are_listed_with_their_cost_and_asked_about(w: &mut World) {
        let flow = |text| format!("steps: [{{id: a, agent: {text}}}, {{id: b, agent: B}}]");
        w.workflow(&flow("Old"));
        w.stub("spend 0.25; [ $step != b ]");
        w.start("").exits(1);
        for (text, key, called) in [("New", "n", "a b b"), ("Newer", "y", "a b b a b")] {
            w.workflow(&flow(text));
            let terminal = Terminal::open(w, "lanework resume");
            terminal.wait_for_line(&["a", "$0.25", "its text has changed"]);
            terminal.wait_for_line(&["Run them again"]);
            terminal.press(&format!("{key} Enter"));
            terminal.wait_for_line(&["Failed."]);
            assert_eq!(w.called().join(" "), called);
        }
    }
}
