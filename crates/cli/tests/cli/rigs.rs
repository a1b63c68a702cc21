use lanework_testkit::{DUMMY_KEY, codon, command, copy, json, repeat};

use crate::{plain, retried, world};

#[test]
fn items_run_in_order_and_where_they_are_told() {
    let w = world();
    w.project.write("kit/deep/.hidden", "kept");
    w.project.write("note.txt", "note");
    w.shell("echo 'echo ran >> where' > kit/tool; chmod +x kit/tool").exits(0);
    let in_last =
        |run| json!({"type": "command", "command": {"run": run, "workingDirectory": "lastCopied"}});
    let rig = [
        in_last("mkdir sub; echo \"$WORD <%AGENT_ROOT%>\" > where"),
        copy("note.txt", "sub/renamed.txt"),
        copy("kit", "tools"),
        in_last("./tool"),
        command("tools/tool"),
    ];
    w.hank([codon("a", json!({"rigSetup": rig, "env": {"WORD": "$(hello)"}}))]);
    w.stub("cp where seen");
    w.run("").exits(0);
    let workspace = w.workspace();
    assert_eq!(workspace.read("seen"), "$(hello) <%AGENT_ROOT%>\nran\n");
    let copied = ["sub/renamed.txt", "tools/deep/.hidden", "tools/where"];
    assert_eq!(copied.map(|path| workspace.read(path)), ["note", "kept", "ran\n"]);
    assert_eq!(w.events().field("rig.setup.completed", "commandCount"), [5]);
}

#[test]
fn a_copy_replaces_its_target_every_round_and_saves_what_was_there() {
    let w = world();
    w.project.write("kit/file", "fresh\n");
    w.hank([repeat(
        "twice",
        2,
        [codon("a", json!({"rigSetup": [copy("kit", "kit")]}))],
        json!({}),
    )]);
    w.stub(r#"echo "$step" >> kit/file; echo mine > "kit/$step""#);
    w.run("").exits(0);
    let kit = w.workspace().sub("kit");
    assert_eq!(
        (kit.names(), kit.read("file")),
        (vec!["a#1".into(), "file".into()], "fresh\na#1\n".into())
    );
    let rescued = w.checkpoints("for-each-ref --format=%(refname) refs/lanework/rescued");
    let [reference] = rescued.lines()[..] else { panic!("{rescued}") };
    let saved = w.checkpoints(&format!("show {reference}:kit/file {reference}:kit/a#0"));
    assert_eq!(saved.stdout, "fresh\na#0\nmine\n");
}

#[test]
fn a_copy_needs_a_real_parent_and_never_reaches_the_data() {
    for (before, problem) in
        [("true", "is not a folder"), ("ln -s read_only_data_source in", "is a link")]
    {
        let w = world();
        w.project.write("other.md", "other");
        w.hank([codon(
            "a",
            json!({"rigSetup": [command(before), copy("other.md", "in/brief.md")]}),
        )]);
        w.stub("");
        w.run("").exits(1).says(problem);
        assert_eq!(w.project.read("data/brief.md"), "Plan a small library.\n");
    }
}

#[test]
fn a_failing_item_stops_the_step_unless_it_may_fail() {
    for (allowed, flags, goes_on) in
        [(false, "", false), (true, "", true), (false, "--ignore-rig-failures", true)]
    {
        let w = world();
        let mut failing = command("echo it broke >&2; exit 7");
        failing["allowFailure"] = json!(allowed);
        w.hank([codon("a", json!({"rigSetup": [failing, command("touch later")]}))]);
        w.stub("");
        w.run(flags).exits(i32::from(!goes_on)).says("it broke");
        assert_eq!((w.workspace().has("later"), w.calls().len()), (goes_on, usize::from(goes_on)));
        assert_eq!(w.events().field("rig.setup.failed", "exitCode"), [7]);
        assert_eq!(w.events().field("rig.setup.failed", "ignored"), [goes_on]);
    }
}

#[test]
fn a_retry_repeats_the_rig_only_if_the_rig_failed() {
    for (rig, stub, expected) in [
        ("echo rig >> log; [ $(wc -l < log) = 2 ]", "echo agent >> log", "rig\nrig\nagent\n"),
        ("echo rig >> log", "echo agent >> log; [ $n = 2 ]", "rig\nagent\nagent\n"),
    ] {
        let w = world();
        w.hank([retried("a", json!({"rigSetup": [command(rig)], "checkpointedFiles": ["log"]}))]);
        w.stub(stub);
        w.run("").exits(0);
        assert_eq!(w.workspace().read("log"), expected);
    }
}

#[test]
fn a_background_server_lives_until_its_step_ends() {
    let w = world();
    w.hank([
        retried("a", json!({"rigSetup": [command("sleep 300 & echo $! > server")]})),
        plain("b"),
    ]);
    w.stub(
        r#"kill -0 "$(cat server)" && echo "$step up" >> log || echo "$step down" >> log
        [ "$step.$n" != a.1 ]"#,
    );
    w.run("").exits(0);
    assert_eq!(w.workspace().read("log"), "a up\na up\nb down\n");
    w.assert_nothing_survives();
}

#[test]
fn a_flood_of_output_gives_an_excerpt_and_a_log() {
    let w = world();
    w.hank([codon("a", json!({"rigSetup": [command("seq 100000 299999; exit 1")]}))]);
    w.stub("");
    let ran = w.run("").exits(1);
    ran.says("299999").never_says("200000");
    assert!(ran.stdout.len() + ran.stderr.len() < 10_000, "{ran}");
    let log = ran.stdout.split("all its output is in ").nth(1).unwrap().split(')').next().unwrap();
    assert_eq!(w.project.read(log).len(), 1_400_000);
    assert!(w.status().directory.read(".hankweave/events/events.jsonl").len() < 100_000);
}

#[test]
fn a_key_that_a_command_prints_is_kept_out_of_the_runs_files() {
    let w = world();
    w.hank([codon("a", json!({"rigSetup": [command("echo key $ANTHROPIC_API_KEY; exit 1")]}))]);
    w.stub("");
    w.run("").env("ANTHROPIC_API_KEY", DUMMY_KEY).exits(1).says("key [redacted]");
    assert_eq!(w.state.files_with(DUMMY_KEY), [""; 0]);
}
