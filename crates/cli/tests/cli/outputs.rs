use lanework_testkit::{codon, command, json, repeat};

use crate::{plain, world};

#[test]
fn files_folders_and_links_are_copied_only_when_there_is_somewhere_to_put_them() {
    let w = world();
    let outputs = json!([{"beforeCopy": [command("echo $WORD > built")],
        "copy": ["built", "site", "link", ".hidden", "absent"]}]);
    w.hank([codon(
        "a",
        json!({"outputFiles": outputs, "env": {"WORD": "made"}, "archiveOnSuccess": [".hidden"]}),
    )]);
    w.stub("mkdir -p site/deep; echo site > .gitignore; touch site/deep/page .hidden other; ln -s built link");
    w.run("").exits(0).says("no --output folder");
    assert!(!w.workspace().has("built"));

    w.run("-n -o results").exits(0).says(&format!("Outputs:   {}/results", w.project));
    let expected =
        json!({".hidden": "", "built": "made\n", "link": "-> built", "site/deep/page": ""});
    assert_eq!(json!(w.project.sub("results").files()), expected);
}

#[test]
fn an_existing_file_is_kept_unless_it_may_be_overwritten() {
    for (flags, expected) in [
        ("", vec![("report.md", "mine"), ("report_1_", "a#0"), ("report_2_", "a#1")]),
        ("--overwrite-output", vec![("report.md", "a#1")]),
    ] {
        let w = world();
        w.project.write("results/report.md", "mine");
        w.hank([repeat(
            "twice",
            2,
            [codon("a", json!({"outputFiles": [{"copy": ["*.md"]}]}))],
            json!({}),
        )]);
        w.stub(r#"printf %s "$step" > report.md"#);
        w.run("--output results").words(flags).exits(0).never_says("has no effect");
        let files = w.project.sub("results").files();
        let found = files.iter().map(|(name, text)| (&name[..9], &**text));
        assert_eq!(Vec::from_iter(found), expected);
        assert!(files.keys().all(|name| name.ends_with(".md")));
    }
}

#[test]
fn a_failed_step_delivers_nothing() {
    let w = world();
    w.hank([codon("a", json!({"onFailure": "ignore", "outputFiles": [{"copy": ["half"]}]}))]);
    w.stub("touch half; exit 1");
    w.run("-o results").exits(0);
    assert!(!w.project.has("results/half"));
}

#[test]
fn a_failing_before_copy_fails_the_run_and_resuming_does_not_pay_again() {
    let w = world();
    let outputs = json!([{"copy": ["first"]},
        {"beforeCopy": [command("cat \"$OUT/mended\"")], "copy": ["second"]}]);
    w.hank([codon("a", json!({"onFailure": "ignore", "outputFiles": outputs})), plain("b")]);
    w.stub("spend 0.25; touch first second");
    w.run("-o results").exits(1).says("mended");
    assert_eq!(w.project.sub("results").names(), ["first"]);
    assert_eq!(w.called(), ["a"]);

    w.out.write("mended", "");
    w.lanework("resume").exits(0);
    assert_eq!(w.project.sub("results").names(), ["first", "second"]);
    assert_eq!([w.called(), w.events().completed()], [["a", "b"]; 2]);
    assert_eq!(w.status().cost_usd, 0.5);
}
