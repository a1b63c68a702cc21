use lanework_testkit::json;

use super::{LOGS, flow, three_codons};

#[test]
fn a_steps_patch_applies_with_git() {
    let yaml = "steps: [{id: a, agent: A.}, {id: b, agent: B.}]";
    let stub = r#"echo $step >> log; [ $step = a ] || { rm old; printf 'x\r\n' > "new é"; chmod +x log; }"#;
    let w = flow(yaml, stub);
    w.project.write("old", "old\n");
    w.commit_all();
    w.start("").exits(0);
    let after = w.project.files();
    assert_eq!(
        w.lanework("diff b --json").exits(0).json()["files"],
        json!(["log", "new é", "old"])
    );
    assert_eq!(w.lanework("diff a --stat").exits(0).stdout, "log\n");
    w.root.write("b.patch", w.lanework("diff b").exits(0).stdout);
    w.lanework("rollback --to a").exits(0);
    w.git("apply ../b.patch");
    assert_eq!(w.project.files(), after);
}

#[test]
fn a_branch_shows_its_own_edits_and_its_step_the_merge() {
    let w = flow(
        "steps: [{id: both, parallel: [{id: a, agent: A.}, {id: b, agent: B.}]}]",
        "echo $step > $step",
    );
    w.start("").exits(0);
    assert_eq!(w.lanework("diff a --stat").exits(0).stdout, "a\n");
    assert_eq!(w.lanework("diff both --stat").exits(0).stdout, "a\nb\n");
}

#[test]
fn two_runs_are_compared_by_outcome_cost_and_files() {
    let w = three_codons(&format!("{LOGS}; [ $step-$LANEWORK_MODEL != c-opus ]"));
    w.run("").exits(0);
    let first = w.status().run;
    w.lanework("diff b").exits(0).says(" a-haiku\n+b-haiku\n");
    w.lanework("fork --at a --model opus").exits(1);
    let second = w.status().run;
    for command in ["diff".into(), format!("diff {first}"), format!("diff {first} {second}")] {
        let shown = w.lanework(&command).exits(0);
        shown.says("failed on opus").says("$0.20, after $0.10 inherited").says("-c-haiku\n+b-opus");
    }
    let compared = w.lanework(&format!("diff {second} {first} --json")).exits(0).json();
    assert_eq!(
        (&compared["runs"][0]["state"], &compared["files"]),
        (&json!("failed"), &json!(["log"]))
    );
    w.lanework("diff nothing").exits(1).says("no step `nothing`");
}

#[test]
fn a_patch_turns_a_file_into_a_link_and_owns_up_to_what_is_not_text() {
    let stub = r"case $step in a) ln -sf other file;; b) printf 'caf\351\n' > latin;; esac";
    let w = super::flow("steps: [{id: a, agent: A.}, {id: b, agent: B.}]", stub);
    w.project.write("file", "text\n");
    w.commit_all();
    w.start("").exits(0);
    w.lanework("diff b").exits(0).says("the patch cannot make them: latin");
    w.git("checkout file");
    let applied = w.shell("lanework diff a | git apply && readlink file").exits(0);
    assert_eq!(applied.stdout, "other\n");
}
