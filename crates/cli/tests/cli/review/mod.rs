//! `lanework review`.

use lanework_testkit::{Invocation, Value, World, assert_has, assert_lacks, json};

/// A repository with one commit, and an edit to `app.txt` since.
fn project(reviewer: &str) -> World {
    let w = crate::world();
    w.project.write("app.txt", "one\n");
    w.project.write(".gitignore", "secret\n");
    w.commit_all();
    w.project.write("app.txt", "one\nlet  two = 2\n");
    w.crew(&format!("reviewer() {{ {reviewer}; }}"));
    w
}

fn review(w: &World, flags: &str) -> Invocation {
    w.lanework("review --agent exec:stub").words(flags)
}

fn last_prompt(w: &World) -> String {
    w.calls().pop().unwrap().prompt
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn the_working_tree_is_reviewed_in_a_copy_and_leaves_no_trace() {
    let w = project(
        r#"ls > "$OUT/seen"; git diff $(git rev-list --max-parents=0 HEAD) HEAD > "$OUT/diff"; echo x > app.txt; touch stray; spend 0.25; pass"#,
    );
    w.shell("echo Staged > staged; git add staged; echo Untracked > new; echo Hidden > secret")
        .exits(0);
    w.root.write("brief.md", "Count to two");
    let before = w.project.files();
    let said = review(&w, "--brief ../../brief.md").cwd(w.project.path("data")).exits(0).json();
    assert!(
        said["verdict"] == "PASS" && said["cost_usd"] == 0.25 && said["transcripts"].is_null(),
        "{said:#}"
    );
    assert_has(&last_prompt(&w), &["+let  two", "+Staged", "+Untracked", "Count to two"]);
    assert_has(&w.out.read("diff"), &["+let  two", "+Untracked"]);
    assert_eq!(w.out.read("seen"), "app.txt\ndata\nnew\nstaged\n");
    let mut after = w.project.files();
    after.retain(|path, _| before.contains_key(path) || !path.starts_with(".git/objects/"));
    assert_eq!(after, before);
    assert_eq!((crate::run_count(&w), w.state.sub("reviews").names().len()), (0, 0));
}

#[test]
fn a_commit_is_measured_from_where_it_left_the_base() {
    let w = project("pass");
    w.shell("git switch -qc topic && git commit -qam Two && git switch -q main && echo Later > later && git add later && git commit -qm Later && git switch -q topic && echo Loose > loose").exits(0);
    for (flags, is_loose) in
        [("--head topic", false), ("--base main --head topic", false), ("--base main", true)]
    {
        let said = review(&w, flags).exits(0).json();
        assert_eq!(said["base"], w.git("rev-parse main~").trim());
        assert_has(&last_prompt(&w), &["+let  two"]);
        assert_lacks(&last_prompt(&w), &["Later"]);
        assert_eq!(last_prompt(&w).contains("+Loose"), is_loose);
    }
}

#[test]
fn a_pre_commit_hook_can_review_what_is_staged() {
    let w = project(
        r#"git status -s > "$OUT/status"; git add -A; if grep -q two app.txt; then reject Wrong app.txt; else pass; fi"#,
    );
    let hook = "#!/bin/sh\nlanework review --agent exec:stub; cd data; git diff --cached | lanework review --agent exec:stub --patch -\n";
    w.root.write("hook", hook);
    w.shell("install -D ../hook .git/hooks/pre-commit && echo Staged > staged && git add staged && git commit -m Staged").exits(0);
    assert_has(&w.calls()[0].prompt, &["+let  two", "+Staged"]);
    assert_lacks(&last_prompt(&w), &["+let  two"]);
    assert_eq!(w.git("show --name-only --format="), "staged\n");
    w.shell("git commit -am Two").exits(1).says("Wrong");
    assert_eq!((w.git("status -s"), w.out.read("status")), (" M app.txt\n".into(), String::new()));
}

#[test]
fn findings_are_checked_and_a_major_one_fails_a_pass() {
    let w = project(r#"cp "$OUT/review" "$LANEWORK_RESULT""#);
    let finding = |severity, file, line, quote| json!({"severity": severity, "title": quote, "file": file, "line": line, "scenario": "Breaks", "quote": quote});
    let findings = [
        finding("minor", "absent", 1, "invented"),
        finding("minor", "app.txt", 3, "one"),
        finding("major", "app.txt", 2, "let two = 2"),
    ];
    w.out.write(
        "review",
        json!({"verdict": "PASS", "summary": "Fine", "findings": findings}).to_string(),
    );
    let said = review(&w, "").exits(1).json();
    assert_eq!(said["verdict"], "FAIL");
    assert_eq!(each(&said["findings"], "severity"), json!(["major", "minor", "minor"]));
    assert_eq!(each(&said["findings"], "quote_ok"), json!([true, false, true]));
    assert_eq!(each(&said["findings"], "missing"), json!([false, true, true]));
}

#[test]
fn a_panel_works_at_once_and_its_findings_are_merged() {
    let w = project(
        r#"spend 0.25; case $LANEWORK_MODEL in
        *opus*) touch "$OUT/a"; await b; verdict PASS minor "Count overflows" app.txt 2;;
        *sonnet*) touch "$OUT/b"; await a; reject "The count overflows badly" app.txt 2;; *) ;; esac"#,
    );
    let said = review(&w, "-m opus -m sonnet -m haiku").exits(1).json();
    assert_eq!(each(&said["reviewers"], "verdict"), json!(["PASS", "FAIL", null]));
    assert_eq!(each(&said["findings"], "models"), json!([["opus", "sonnet"]]));
    assert_eq!(said["findings"][0]["severity"], "major");
    // Not `spent`, which reads usage files that a finished review has removed.
    assert_eq!(said["cost_usd"], 0.25 * w.calls().len() as f64);

    let said = review(&w, "-m opus -m haiku").exits(2).json();
    assert!(
        said["verdict"].is_null() && said["error"].as_str().unwrap().starts_with("haiku: "),
        "{said:#}"
    );
    assert!(std::path::Path::new(said["transcripts"].as_str().unwrap()).is_dir());
}

#[test]
fn a_reviewer_that_fails_is_tried_once_more() {
    let w = project("[ $(turn) = 2 ] || exit 1; pass");
    review(&w, "").exits(0);
    review(&w, "").exits(2).says("no verdict");
    assert_eq!(w.calls().len(), 4);
}

#[test]
fn the_cap_stops_a_review_with_no_verdict() {
    let w = project("spend 2; hang");
    let said = review(&w, "--max-cost 1").exits(2).json();
    assert!(said["verdict"].is_null() && said["cost_usd"] == 2.0, "{said:#}");
    assert_has(said["error"].as_str().unwrap(), &["$1"]);
    w.assert_nothing_survives();
}

#[test]
fn what_cannot_be_reviewed_is_refused_as_json() {
    let w = project("pass");
    let refused = |flags, why| {
        let said = review(&w, flags).exits(2).json();
        assert!(said["verdict"].is_null());
        assert_has(said["error"].as_str().unwrap(), &[why]);
    };
    refused("--base absent", "absent");
    refused("--head HEAD", "--base");
    refused("--patch -", "is empty");
    refused("--patch app.txt", "patch");
    refused("--patch - --brief -", "both");
    refused("--brief absent.md", "absent.md");
    w.commit_all();
    refused("", "is empty");
    w.project.write("big", "A line of text\n".repeat(30_000));
    refused("", "400000 characters");
    assert_eq!(w.calls().len(), 0);
}
