//! Checkpoints and archives.

use lanework_testkit::{KILLED, Signal, codon, command, json, repeat};

use crate::{plain, retried, world};

#[test]
fn each_holds_the_globs_so_far_under_a_subject_of_its_kind() {
    let w = world();
    w.hank([
        codon("a", json!({"name": "The first", "checkpointedFiles": ["*.md", "!secret.md"]})),
        retried("b", json!({"rigSetup": [], "checkpointedFiles": ["src/**", "docs"]})),
    ]);
    w.stub(
        r#"mkdir -p src docs; echo ignored.md > .gitignore
        for file in $step.md secret.md ignored.md other.txt src/code docs/deep.md; do echo $n > $file; done
        [ "$step.$n" != b.1 ]"#,
    );
    w.run("").exits(0);
    let state = w.status().directory.json(".hankweave/state.json");
    let run = state["runs"][0]["runId"].as_str().unwrap();
    let subjects = [
        ("completed:b", "b"),
        ("error:b", "b"),
        ("rig-setup:b", "b"),
        ("completed:a", "The first"),
    ];
    assert_eq!(
        w.checkpoints(&format!("log -4 --format=%s run-{run}")).lines(),
        subjects.map(|(kind, name)| format!("{kind} [run:{run}] {name}"))
    );
    let files =
        |back| w.checkpoints(&format!("ls-tree -r --name-only run-{run}~{back}")).lines().join(" ");
    assert_eq!([files(3), files(0)], ["a.md", "a.md b.md src/code"]);
}

#[test]
fn a_crashed_step_starts_again_from_its_checkpoint_and_its_edits_are_saved() {
    let w = world();
    let rig = [command("echo rig >> plan.md")];
    w.hank([
        codon("a", json!({"checkpointedFiles": ["*.md"]})),
        codon("b", json!({"rigSetup": rig})),
    ]);
    w.stub(
        r#"echo "$step.$n" >> plan.md
        case $step.$n in
            a.1) echo kept > old.md ;;
            b.1) rm old.md; echo half > new.md; echo untracked > scratch.txt; hang ;;
        esac"#,
    );
    let running = w.run("").spawn();
    w.wait_for_hang();
    running.signal(Signal::KILL);
    running.exits(KILLED);
    let resumed = w.lanework("resume").exits(0);

    let workspace = w.workspace();
    let found = ["plan.md", "old.md", "scratch.txt"].map(|path| workspace.read(path));
    assert_eq!(found, ["a.1\nrig\nb.2\n", "kept\n", "untracked\n"]);
    assert!(!workspace.has("new.md"));
    let rescue =
        resumed.stdout.split_whitespace().find(|word| word.starts_with("refs/lanework/")).unwrap();
    let saved = w.checkpoints(&format!("show {rescue}:plan.md {rescue}:new.md"));
    assert_eq!(saved.stdout, "a.1\nrig\nb.1\nhalf\n");
}

#[test]
fn the_users_repository_and_hooks_play_no_part() {
    let w = world();
    w.shell(
        r#"git init -q && git add -A && git commit -qm first && echo draft > data/draft.md
        mkdir ../hooks && echo 'touch "$OUT/hooked"' > ../hooks/pre-commit && chmod +x ../hooks/*
        git config --global core.hooksPath "$PWD/../hooks""#,
    )
    .exits(0);
    w.hank([codon("a", json!({"checkpointedFiles": ["**"]}))]);
    w.stub("echo done > plan.md");
    let before = w.project.sub(".git").files();
    w.run("--execution inside").exits(0);
    assert_eq!(w.checkpoints("ls-tree -r --name-only HEAD").lines(), ["plan.md"]);
    assert!(w.project.sub(".git").files() == before && !w.out.has("hooked"));
}

#[test]
fn archives_move_files_to_where_rigs_expect_them() {
    let w = world();
    let archiving = |glob| json!({"archiveOnSuccess": [glob]});
    w.hank([
        codon("top", archiving("made/top*")),
        repeat("rounds", 2, [codon("inner", archiving("made/inner*")), plain("left")], archiving("made/**")),
        codon("bare", json!({"archiveOnSuccess": ["made/"], "rigSetup": [command("cp ../rigArchive/top/made/top back")]})),
    ]);
    w.stub(r#"mkdir -p made; echo "$step" > "made/$step""#);
    w.run("").exits(0).says("warning").says("made/**");
    let status = w.status();
    assert_eq!(
        status.directory.sub("rigArchive").names(),
        [
            "rounds-0/inner-0/made/inner#0",
            "rounds-1/inner-1/made/inner#1",
            "rounds-loop/made/left#0",
            "rounds-loop/made/left#1",
            "top/made/top",
        ]
    );
    assert_eq!(status.workspace.names(), ["back", "made/bare", "read_only_data_source"]);
    assert_eq!(status.events().field("archive.completed", "archivedPaths")[0], json!(["made/top"]));
}
