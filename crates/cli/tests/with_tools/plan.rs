//! `lanework plan` on the real Claude Code, and at a terminal.

pub mod on_claude {
    use lanework_testkit::{ScriptedModel, Value, World, json};

    tests! { the_whole_cascade_runs_with_one_repair }

    fn the_whole_cascade_runs_with_one_repair(w: &mut World) {
        let gives = |result: Value| json!({"tool": "StructuredOutput", "input": result});
        let edits = |line: &str| json!({"shell": format!("echo {line} >> tasks/cache/plan.md")});
        let looks = json!({"shell": format!("ls -d */* */*/* >> {}/seen; true", w.out)});
        let issues =
            json!([{"severity": "major", "substantive": true, "text": "No rollback path"}]);
        let open = json!([{"tag": "research", "text": "Shared?"}, {"tag": "user", "text": "TTL?"}]);
        let rules = json!([
            {"match": "^Decide what", "turns": [gives(json!({"questions": ["Where?", "How?"]}))]},
            {"match": "^Answer one", "turns": [gives(json!({"findings": "See data/brief.md:1"}))]},
            {"match": "^Write an", "turns": [edits("drafted"), gives(json!({"open_questions": open}))]},
            {"match": "^Fold", "turns": [edits("folded"), gives(json!({"open_questions": []}))]},
            {"match": "contradicts the issues",
                "turns": [gives(json!({"verdict": "SUBSTANTIVE ISSUES REMAIN", "issues": issues}))]},
            {"match": "^Judge", "times": 1,
                "turns": [gives(json!({"verdict": "NO SUBSTANTIVE ISSUES", "issues": issues}))]},
            {"match": "^Judge",
                "turns": [looks, gives(json!({"verdict": "NO SUBSTANTIVE ISSUES", "issues": []}))]},
            {"match": "^Rule on", "turns": [edits("revised"),
                gives(json!({"dispositions": [{"issue": 0, "accepted": true, "reason": "Added"}]}))]},
        ]);
        let model = ScriptedModel::serve(w, rules);
        let ran = w.lanework("plan Cache --unattended").exits(0);
        ran.says("The plan is clean: round 2").says("By model:");

        let record = w.project.sub("tasks/cache");
        assert_eq!(record.read("plan.md"), "drafted\nfolded\nrevised\n");
        assert_eq!(record.read("research.md").matches("data/brief.md:1").count(), 3);
        assert!(record.read("review.md").contains("1. **Accepted.** Added"));
        assert_eq!(
            w.out.read("seen"),
            "tasks/cache\ntasks/cache/plan.md\ntasks/cache/research.md\n"
        );
        let conversation = |request: Value| {
            let family = request["model"].as_str()?.split('-').nth(1)?;
            let continued = if request["prior_assistant"] == 0 { "" } else { " again" };
            (request["turn"] == 0).then(|| format!("{family}{continued}"))
        };
        let conversations: Vec<_> = model.requests().into_iter().filter_map(conversation).collect();
        assert_eq!(
            conversations.join(", "),
            "opus, sonnet, sonnet, opus, sonnet, opus, fable, fable again, opus, fable"
        );
        w.assert_nothing_survives();
    }
}

pub mod at_a_terminal {
    use lanework_testkit::{Terminal, World};

    tests! { a_question_an_overrule_and_a_bought_round, a_pass_over_notes }

    const PLAN: &str = "lanework plan 'Add a cache' --name cache --agent exec:stub";

    fn crew(w: &World, roles: &str) {
        w.stub(&format!("{}\n{roles}\n$role", include_str!("../plan_crew.sh")));
    }

    /// Keys pressed before the prompt shows are thrown away, so this waits for it, below `after`.
    fn reply(terminal: &Terminal, after: &str, keys: &str) {
        terminal.wait_for_line(&[after]);
        lanework_testkit::wait_for("the prompt", || terminal.screen().trim_end().ends_with('>'));
        terminal.press(&format!("{keys} Enter"));
    }

    fn a_question_an_overrule_and_a_bought_round(w: &mut World) {
        crew(
            w,
            r#"planner() { case $step in planner*) asks '{"tag": "user", "text": "Which TTL?"}';; *) asks '';; esac; }
            arbiter() { case $step in *0) objects;; *) clean;; esac; }"#,
        );
        let terminal = Terminal::open(w, &format!("{PLAN} --rounds 1"));
        reply(&terminal, "Which TTL?", "Ninety");
        reply(&terminal, "Rejected: They are hashed", "o");
        reply(&terminal, "Question your_ruling#0[0]", "");
        reply(&terminal, "Question your_ruling#0[1]", "Prefix Space them");
        reply(&terminal, "one more round", "y");
        terminal.wait_for_line(&["[exit 0]"]);
        terminal.wait_for_line(&["The plan is clean: round 2"]);
        let calls = w.calls();
        assert_eq!(w.called()[4..], ["fold#0", "arbiter#0", "reviser#0", "amend#0", "arbiter#1"]);
        assert!(calls[4].prompt.contains("Ninety") && calls[7].prompt.contains("Prefix them"));
    }

    fn a_pass_over_notes(w: &mut World) {
        crew(
            w,
            r#"reviser() { echo Redis > $plan
                result '{"dispositions": [{"issue": 0, "accepted": true, "reason": "Switched to it"}]}'; }"#,
        );
        let terminal = Terminal::open(w, &format!("{PLAN} --notes"));
        terminal.wait_for_line(&["> NOTE:"]);
        w.project.write("tasks/cache/plan.md", "Memory\n> NOTE: Use Redis\n");
        reply(&terminal, "> NOTE:", "r");
        reply(&terminal, "Done: Switched to it", "a");
        terminal.wait_for_line(&["[exit 0]"]);
        terminal.wait_for_line(&["You approved the plan"]);
        assert!(w.project.read("tasks/cache/review.md").contains("Use Redis"));
    }
}
