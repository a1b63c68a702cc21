//! `status`, `logs`, `cost`, `runs` and `doctor`, and what a run prints.

use lanework_testkit::{Value, codon, command, json, repeat, wait_for};

use crate::{plain, world, world_of};

fn column(rows: &Value, key: &str) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn a_finished_run_is_shown_by_step_and_by_model() {
    let w = world();
    w.hank([codon("a", json!({"model": "opus"})), repeat("twice", 2, [plain("b")], json!({}))]);
    w.stub(r#"spend 0.25; echo "reply of $step""#);
    let ran = w.run("").exits(0);
    let status = w.status();
    for shown in [&ran, &w.lanework("status").exits(0)] {
        shown
            .says("Total:     $0.75")
            .says(&format!("Run files: {}", status.directory))
            .never_says("\x1b");
        let row = |line: &&str| {
            line.starts_with("b#1") && line.contains("done") && line.contains("$0.25")
        };
        assert!(shown.lines().iter().any(row), "{shown}");
    }
    let json = w.lanework("status --json").exits(0).json();
    assert_eq!(
        [&json["state"], &json["tasks"], &json["questions"]],
        [&json!("done"), &json!([]), &json!([])]
    );

    w.lanework("cost").exits(0).says("opus").says("$0.50").says("Cache write");
    let cost = w.lanework("cost --json").exits(0).json();
    assert_eq!(column(&cost["steps"], "cost_usd"), [0.25; 3]);
    assert_eq!(column(&cost["models"], "id"), ["haiku", "opus"]);
    assert_eq!(column(&cost["models"], "cost_usd"), [0.5, 0.25]);

    w.lanework("logs").exits(0).says("reply of a").says("reply of b#1");
    for (step, expected) in [("b#1", vec!["b#1"]), ("b", vec!["b#0", "b#1"])] {
        let lines = w.lanework("logs --json --step").arg(step).exits(0).json_lines();
        let mut steps = column(&json!(lines), "step");
        steps.dedup();
        assert_eq!(steps, expected);
    }
    w.lanework("logs --step absent").exits(1).says("no step `absent`");
}

#[test]
fn a_live_run_can_be_looked_at_and_followed_to_its_end() {
    let w =
        world_of(&["a", "b"], r#"spend 0.25; [ $step = a ] || await go; echo "reply of $step""#);
    let running = w.run("").spawn();
    wait_for("b's spend", || w.calls().len() == 2 && w.status().cost_usd == 0.5);
    assert_eq!(w.status().state, "running");
    assert_eq!(w.status().outline(), ["a done", "b running"]);
    let mut follower = w.lanework("logs --follow").spawn();
    wait_for("the log so far", || follower.stdout().contains("reply of a"));
    assert!(!follower.has_ended());
    w.out.write("go", "");
    running.exits(0);
    let followed = follower.exits(0);
    assert_eq!(followed.says("reply of b").stdout, w.lanework("logs").exits(0).stdout);
}

#[test]
fn runs_are_listed_newest_first_by_directory() {
    let w = world_of(&["a"], "[ $n = 1 ]");
    w.lanework("status").exits(1).says("no run was started");
    w.run("").exits(0);
    let first = w.status().run;
    w.run("-n").exits(1);
    w.lanework("runs").exits(0).says(&first).says("failed");
    let listed = |line, folder| column(&w.lanework(line).cwd(folder).exits(0).json(), "state");
    assert_eq!(listed("runs --json", &w.project.0), ["failed", "done"]);
    assert!(listed("runs --json", &w.out.0).is_empty());
    assert_eq!(listed("runs --json --all", &w.out.0).len(), 2);
    assert_eq!(w.lanework("status --json --run").arg(&first).exits(0).json()["state"], "done");
    w.lanework("status --run 2").exits(1).says("several runs");
    w.lanework("cost --run absent").exits(1).says("no run `absent`");
}

#[test]
fn doctor_fails_only_for_what_every_run_needs() {
    let w = world();
    w.lanework("doctor").exits(0).says("no      claude").says("no agent is ready").says("fix:");
    let findings = w.lanework("doctor --json").exits(0).json();
    assert_eq!(findings[6]["detail"], "there is no key for `anthropic`");
    assert_eq!(
        column(&findings, "name"),
        ["state", "processes", "sandbox", "claude", "codex", "gemini", "api", "default"]
    );
    // Whether there is a sandbox depends on the machine.
    for finding in findings.as_array().unwrap().iter().filter(|it| it["name"] != "sandbox") {
        assert_eq!(finding["ok"], finding["required"], "{finding}");
    }
    w.root.write("claude", "#!/bin/sh\nexit 1\n");
    w.program("install").words("../claude ../bin/claude").exits(0);
    let doctor = w.lanework("doctor").env("OPENAI_API_KEY", "dummy");
    doctor.exits(0).says("no      default    claude").says("give --agent api");
    let inside_a_file = w.project.path("data/brief.md/state");
    w.lanework("doctor").env("LANEWORK_HOME", inside_a_file).exits(1).says("problem state");
}

#[test]
fn terminal_controls_stay_text_everywhere() {
    let w = world();
    let shout = r"printf 'loud\033]0;title\007\033[2J\302\2332J\rend\n'";
    let rig = [command(shout)];
    let meta = json!({"meta": {"name": "loud\u{1b}[2J", "version": "1"}});
    w.hank_with(meta, [codon("a", json!({"name": "loud\u{1b}[2J", "rigSetup": rig}))]);
    w.stub(&format!("{shout}; {shout} >&2; exit 1"));
    let looks =
        ["status", "logs", "status --json", "logs --json", "runs --json", "check hank.json"];
    let ran = w.run("").exits(1);
    for shown in [ran].into_iter().chain(looks.map(|look| w.lanework(look).exits(0))) {
        shown.says("loud");
        for control in ["\x1b", "\x07", "\u{9b}", "\r"] {
            shown.never_says(control);
        }
    }
}
