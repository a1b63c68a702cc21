use lanework_testkit::{codon, json};

use super::{LOGS, flow, log, three_codons};

#[test]
fn the_parent_is_left_as_it_was_and_each_pays_its_own() {
    let w = three_codons(LOGS);
    w.run("--max-cost 0.35").exits(0);
    let parent = w.status();
    let folder = &parent.directory;
    let (files, state) = (folder.sub("agentRoot").files(), folder.read(".hankweave/state.json"));

    w.lanework("fork --at a --model opus --keep-stale")
        .exits(0)
        .says("from just after a")
        .says("--keep-stale has no effect");
    assert_eq!(log(&w), ["a-haiku", "b-opus", "c-opus"]);
    let fork = w.lanework("status --json").exits(0).json();
    assert_eq!((&fork["cost_usd"], &fork["forked_from"]), (&json!(0.2), &json!(parent.run)));
    assert_eq!(
        (&fork["steps"][0]["inherited_cost_usd"], &fork["undone"]),
        (&json!(0.1), &json!([]))
    );
    assert_eq!(
        (folder.sub("agentRoot").files(), folder.read(".hankweave/state.json")),
        (files, state)
    );
    w.run("").exits(0).says(&parent.run).says("already finished");

    std::fs::remove_dir_all(folder.path("")).unwrap();
    w.lanework("rollback --to b").exits(0);
    w.lanework("resume").exits(0);
    assert_eq!(log(&w), ["a-haiku", "b-opus", "c-opus"]);
}

#[test]
fn a_fork_of_a_run_in_the_users_folder_has_a_copy_of_it() {
    let yaml = r#"
inputs: {tone: {default: dry}}
steps:
  - {id: a, agent: "{{ inputs.tone }}"}
  - {id: look, agent: Look., access: read}
  - {id: b, agent: "{{ inputs.tone }}"}
  - {id: where, run: "git rev-parse --show-prefix > where; cat ../top >> where"}
"#;
    let w = flow(yaml, r#"echo "$step-$(cat "$prompt")" >> log"#);
    w.project.write("top", "top\n");
    w.project.write("sub/kept", "kept\n");
    w.commit_all();
    let sub = w.project.path("sub");
    w.lanework("run ../workflow.yaml --agent exec:stub").cwd(&sub).exits(0);
    let before = w.project.files();
    w.lanework("fork --at a --set tone=warm").cwd(&sub).exits(0);
    assert_eq!(w.project.files(), before);

    let status = w.lanework("status --json").cwd(&sub).exits(0).json();
    let own = w.root.sub(status["workspace"].as_str().unwrap());
    assert_eq!(
        own.read("log") + &own.read("kept") + &own.read("where"),
        "a-dry\nb-warm\nkept\nsub/\ntop\n"
    );
    w.lanework("resume --dry-run").cwd(&sub).exits(0).says("No finished step is stale");
    w.lanework("diff").cwd(&sub).exits(0).says("-b-dry\n+b-warm");
    w.lanework("fork --before b --set tone=cold").cwd(&sub).exits(0);
    w.lanework("diff").cwd(&sub).exits(0).says("-b-warm\n+b-cold");
}

#[test]
fn a_fork_that_cannot_run_leaves_nothing() {
    let w = three_codons(LOGS);
    w.run("").exits(0);
    w.lanework("fork --at a --model opsu").exits(1).says("opus");
    w.lanework("fork --at z").exits(1).says("a, b, c");
    assert_eq!(crate::run_count(&w), 1);
}

#[test]
fn its_outputs_go_to_a_folder_of_its_own() {
    let w = crate::world();
    w.hank([codon("a", json!({})), codon("b", json!({"outputFiles": [{"copy": ["log"]}]}))]);
    w.stub(LOGS);
    w.run("--output out --overwrite-output").exits(0);
    w.lanework("fork --at a --model opus").exits(0);
    assert_eq!(w.project.sub("out").files(), [("log".into(), "a-haiku\nb-haiku\n".into())].into());
    let delivered = w.status().directory.read("outputs/log");
    assert!(delivered.ends_with("b-opus\n"));
}

#[test]
fn a_continued_conversation_goes_on_from_the_parents() {
    let w = crate::world();
    w.hank([codon("a", json!({})), codon("b", json!({"continuationMode": "continue-previous"}))]);
    w.stub("echo said-by-$step");
    w.run("").exits(0);
    w.lanework("fork --at a").exits(0);
    assert!(w.prompts("b")[1].contains("said-by-a") && !w.prompts("b")[1].contains("said-by-b"));
}

#[test]
fn tasks_that_are_still_to_come_land_in_the_forks_own_repository() {
    let yaml = "steps: [{id: go, ask: 'Go?', default: go}, {id: work, tasks: {from: board, gate: 'true'}}]";
    let w = crate::world();
    w.workflow(yaml);
    w.board(1);
    w.crew("");
    w.commit_all();
    w.start("").exits(3);
    let before = w.git("for-each-ref");
    w.lanework("fork --before go --unattended").exits(0);
    assert_eq!((w.git("for-each-ref"), w.git("status --porcelain")), (before, String::new()));
    assert_eq!(w.workspace().read("TASK-1.txt"), "TASK-1\n");
}

#[test]
fn its_data_is_its_own_copy_of_the_users_folder() {
    let yaml = r#"steps: [{id: a, run: 'echo a >> "$DATA/log"', env: {DATA: "{{ run.data }}"}}]"#;
    let w = flow(yaml, "");
    w.start("").exits(0);
    w.lanework("fork --before a").exits(0);
    assert_eq!((w.project.read("log"), log(&w)), ("a\n".into(), vec!["a".into()]));
}
