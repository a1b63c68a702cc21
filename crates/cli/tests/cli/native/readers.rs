//! `access: read` against an agent that has a shell.

use lanework_testkit::World;

use super::flow;

const READER: &str = "steps: [{ id: look, agent: Look., access: read }]";

/// Leaves a commit, a stash, and a staged, an unstaged, an untracked and an ignored file.
fn work_in_progress(w: &World) {
    for name in ["staged", "unstaged", "gone"] {
        w.project.write(name, "old\n");
    }
    w.project.write(".gitignore", "ignored\n");
    w.commit_all();
    w.shell(
        "set -e; echo stashed > staged; git stash -q; git tag v1; rm gone
        for f in staged unstaged untracked ignored; do echo $f > $f; done; git add staged",
    )
    .exits(0);
}

#[test]
fn a_reader_sees_work_in_progress_and_can_change_none_of_it() {
    let w = flow(
        READER,
        r#"set -e
        { cat staged unstaged untracked; ls; git log --format=%s; git diff HEAD --name-only; } > "$OUT/seen"
        echo spoilt > unstaged; rm untracked; echo x > added
        git add -A; git commit -qm spoilt; git branch spoilt; git tag -f v1; git stash clear
        git config user.name Spoilt"#,
    );
    work_in_progress(&w);
    let before = w.project.files();
    w.start("").exits(0).says("discarded").says("added, unstaged, untracked");
    assert_eq!(w.project.files(), before);
    assert_eq!(
        Vec::from_iter(w.out.read("seen").split_whitespace()).join(" "),
        "staged unstaged untracked data staged unstaged untracked workflow.yaml files gone staged unstaged"
    );
}

#[test]
fn nothing_of_one_reader_reaches_the_next() {
    let w = flow(
        r#"
        steps:
          - { id: spoil, run: "echo x > unstaged; echo x > added; git commit -qam x; git branch spoilt", access: read }
          - { id: wreck, run: "rm -rf .git data; mkdir unstaged.d; chmod 500 unstaged.d", access: read }
          - { id: edit, run: echo later >> unstaged }
          - { id: look, agent: Look., access: read }"#,
        r#"{ cat unstaged data/brief.md; ls added; git log --format=%s; git branch --list spoilt; } > "$OUT/seen""#,
    );
    work_in_progress(&w);
    w.start("").exits(0);
    assert_eq!(w.out.read("seen"), "unstaged\nlater\nPlan a small library.\nfiles\n");
}

#[test]
fn what_a_reader_leaves_at_an_ignored_path_reaches_no_later_step() {
    let w = flow(
        "steps: [{ id: a, agent: Look., access: read }, { id: b, agent: Look., access: read }]",
        r#"cat ignored > "$OUT/$step"; echo spoilt > ignored"#,
    );
    work_in_progress(&w);
    w.start("").exits(0);
    assert_eq!(w.out.read("b"), w.out.read("a"));
}

#[test]
fn a_reader_may_be_shown_a_revision_or_only_some_files() {
    let w = flow(
        r#"
        inputs: { at: v1 }
        steps:
          - { id: then, agent: Look., access: read, at: "{{ inputs.at }}" }
          - { id: some, agent: Look., access: read, sees: ["un*", "data/**"] }"#,
        r#"{ find . -name .git -prune -o -type f -print | sort; cat unstaged; git show HEAD:staged; } > "$OUT/$step"; true"#,
    );
    work_in_progress(&w);
    w.start("").exits(0).never_says("discarded");
    assert_eq!(
        w.out.read("then"),
        "./.gitignore\n./data/brief.md\n./gone\n./staged\n./unstaged\n./workflow.yaml\nold\nold\n"
    );
    assert_eq!(w.out.read("some"), "./data/brief.md\n./unstaged\n./untracked\nunstaged\n");
    w.start("--set at=absent").exits(1).says("absent");
    assert_eq!(w.calls().len(), 2);
}

#[test]
fn a_reader_that_would_see_nothing_is_not_paid_for() {
    let w = flow("steps: [{ id: look, agent: Go., access: read, sees: [plna.md] }]", "");
    w.start("").exits(1).says("matches no file");
    assert!(w.calls().is_empty());
}
