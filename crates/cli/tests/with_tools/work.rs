//! `lanework work` on the real Claude Code, at a terminal, and with git's companions.

pub mod on_claude {
    use lanework_testkit::{ScriptedModel, Value, World, assert_has, assert_lacks, json};

    tests! { a_board_lands_through_a_failed_review }

    /// Two tasks, of which the first fails one review.
    pub fn rules() -> Value {
        let gives = |result: Value| json!({"tool": "StructuredOutput", "input": result});
        let builds = |task: &str, line: &str| {
            json!([
                {"text": "PRIVATE musing", "shell": format!("echo {line} >> {task}.txt")},
                gives(json!({"status": "complete", "summary": "PRIVATE account",
                    "check": format!("test -e {task}.txt"), "tests": []}))
            ])
        };
        let finding = json!({"severity": "major", "file": "TASK-1.txt", "line": 1,
            "title": "It is a draft", "scenario": "A reader is misled"});
        let fail = gives(json!({"verdict": "FAIL", "summary": "No", "findings": [finding]}));
        let pass = gives(json!({"verdict": "PASS", "summary": "Yes", "findings": []}));
        json!([
            {"match": "^Go on with TASK-1", "turns": builds("TASK-1", "mended")},
            {"match": "(?s)^Carry out.*id=\"TASK-1\"", "turns": builds("TASK-1", "draft")},
            {"match": "^Carry out", "turns": builds("TASK-2", "sound")},
            {"match": "(?s)^Review.*id=\"TASK-1\"", "times": 1, "turns": [fail]},
            {"match": "^Review", "turns": [{"shell": "echo tampered | tee -a TASK-*.txt"}, pass]},
        ])
    }

    fn a_board_lands_through_a_failed_review(w: &mut World) {
        let model = ScriptedModel::serve(w, rules());
        w.board(2);
        w.commit_all();
        let ran = w.lanework("work --max-cost 10").exits(0);
        ran.says("paid by ANTHROPIC_API_KEY").says("It is a draft").says("2 tasks landed");
        assert_eq!(w.landed().len(), 2);
        assert_eq!(w.git("show HEAD:TASK-1.txt HEAD:TASK-2.txt"), "draft\nmended\nsound\n");

        let opened = |rule: u32| -> Vec<String> {
            let requests = model.requests().into_iter();
            let openings = requests.filter(|it| it["turn"] == 0 && it["rule"] == rule);
            let family =
                |it: &Value| it["model"].as_str().unwrap().split('-').nth(1).unwrap().to_owned();
            openings.map(|it| format!("{} after {}", family(&it), it["prior_assistant"])).collect()
        };
        assert_eq!(opened(0), ["sonnet after 3"]);
        assert_eq!([opened(3), opened(4)].concat(), ["opus after 0"; 3]);
        let bodies = model.bodies();
        let repair = bodies.iter().find(|body| body.contains("Go on with TASK-1")).unwrap();
        assert_has(repair, &["echo draft >> TASK-1.txt", "PRIVATE musing", "A reader is misled"]);
        let reviews: Vec<_> =
            bodies.iter().filter(|body| body.contains("Review a change")).collect();
        assert!(reviews.len() >= 5);
        reviews.iter().for_each(|body| assert_lacks(body, &["PRIVATE"]));
        assert!(w.status().cost_usd > 0.0);
        w.assert_nothing_survives();
    }
}

pub mod at_a_terminal {
    use lanework_testkit::{Terminal, World, wait_for};

    tests! { nothing_starts_without_a_go_ahead, a_detached_run_outlives_its_terminal }

    const WORK: &str = "lanework work --agent exec:stub";

    fn nothing_starts_without_a_go_ahead(w: &mut World) {
        w.board(1);
        w.crew(r#"worker() { if [ $try = 1 ]; then report blocked null '' '"question": "Which port?"'; else build; fi; }"#);
        w.commit_all();
        let terminal = Terminal::open(w, &format!("{WORK}; echo declined $?; {WORK}"));
        let asked = |times| terminal.screen().matches("Go ahead? [y/N]").count() == times;
        wait_for("the question", || asked(1));
        terminal.wait_for_line(&["TASK-1", "Job 1"]);
        terminal.press("Enter");
        terminal.wait_for_line(&["declined 3"]);
        wait_for("the question again", || asked(2));
        w.lanework("status").exits(1).says("no run");
        assert!(w.gates().is_empty());
        terminal.press("y Enter");
        terminal.wait_for_line(&["Which port?"]);
        wait_for("the prompt", || terminal.screen().trim_end().ends_with('>'));
        terminal.press("8080 Enter");
        terminal.wait_for_line(&["[exit 0]"]);
        assert!(w.briefs("worker", "TASK-1")[1].contains("8080"));
        assert_eq!(terminal.screen().matches("in this order").count(), 2);
    }

    fn a_detached_run_outlives_its_terminal(w: &mut World) {
        w.board(1);
        w.crew("worker() { await go; build; }");
        w.commit_all();
        let terminal = Terminal::open(w, &format!("{WORK} --detach"));
        terminal.wait_for_line(&["Go ahead?"]);
        terminal.press("y Enter");
        terminal.wait_for_line(&["[exit 0]"]);
        drop(terminal);
        w.out.write("go", "");
        w.wait_for_status("the run to end", |status| status.state != "running");
        assert_eq!(w.landed(), ["TASK-1"]);
    }
}

pub mod signed {
    use lanework_testkit::World;

    tests! { a_landing_is_signed_with_the_users_key }

    fn a_landing_is_signed_with_the_users_key(w: &mut World) {
        w.board(1);
        w.crew("");
        w.commit_all();
        w.shell(
            r#"set -e; ssh-keygen -qt ed25519 -N secret -f ~/locked; ssh-keygen -qt ed25519 -N '' -f ~/open
            echo "test@example.com $(cat ~/open.pub)" > ~/signers
            git config gpg.format ssh; git config commit.gpgSign true
            git config gpg.ssh.allowedSignersFile ~/signers; git config user.signingKey ~/locked"#,
        )
        .exits(0);
        w.work("").exits(1).says("sign");
        assert!(w.calls().is_empty());
        w.shell("git config user.signingKey ~/open").exits(0);
        w.work("").exits(0);
        assert_eq!(w.git("log --format=%G?"), "G\nN\n");
    }
}

pub mod with_lfs {
    use lanework_testkit::{World, assert_has};

    tests! { lanes_have_the_content_and_commits_the_pointers }

    fn lanes_have_the_content_and_commits_the_pointers(w: &mut World) {
        let program = lanework_testkit::find_program("git-lfs").unwrap();
        std::os::unix::fs::symlink(program, w.root.path("bin/git-lfs")).unwrap();
        w.board(1);
        w.gate("grep -q heavy old.bin");
        w.crew("worker() { sed s/heavy/heavier/ old.bin > new.bin; build; }");
        w.shell(
            "git init -qb main && git lfs install && git lfs track '*.bin' && echo heavy > old.bin",
        )
        .exits(0);
        w.commit_all();
        w.work("").exits(0);
        assert_eq!(w.project.read("new.bin"), "heavier\n");
        assert_has(&w.git("show HEAD:new.bin"), &["oid sha256:"]);
        assert_eq!(w.git("status --porcelain"), "");
    }
}
