use lanework_testkit::{World, codon, json};

use super::{LOGS, flow, log};

/// `a`, `b` and `c` have run, and `d` has failed. Their prompts are files in the data folder.
fn stopped_at_d() -> World {
    let w = crate::world();
    w.hank(["a", "b", "c", "d"].map(|id| {
        w.project.write(&format!("prompts/{id}.md"), format!("Old {id}."));
        let mut codon = codon(
            id,
            json!({"checkpointedFiles": ["log"], "promptFile": format!("prompts/{id}.md")}),
        );
        codon.as_object_mut().unwrap().remove("promptText");
        codon
    }));
    w.project.write("input.txt", "input");
    w.stub(&format!("{LOGS}; [ $step.$n != d.1 ]"));
    w.lanework("run hank.json . --agent exec:stub").exits(1);
    w
}

#[test]
fn with_no_terminal_they_are_named_and_kept() {
    let w = stopped_at_d();
    w.lanework("resume --dry-run").exits(0).says("No finished step is stale");
    w.project.write("prompts/b.md", "New, longer b.");
    w.project.write("prompts/d.md", "New, longer d.");
    let preview = w.lanework("resume --dry-run").exits(0);
    preview.says("1 stale step cost $0.10").says("1 later step, which cost $0.10: c");
    assert_eq!(w.called().len(), 4);
    w.lanework("resume").exits(0).says("are kept: b ($0.10: its prompt file has changed).");
    assert_eq!(w.called()[4..], ["d"]);
    assert!(w.prompts("d")[1].contains("New"));

    w.lanework("resume").exits(0).says("already finished").says("--rerun-stale");
    w.lanework("resume --rerun-stale").exits(0);
    assert_eq!(w.called()[5..], ["b", "c", "d"]);
    assert_eq!(log(&w), ["a-haiku", "b-haiku", "c-haiku", "d-haiku"]);
    w.lanework("resume").exits(0).never_says("stale");
}

#[test]
fn steps_that_are_kept_on_purpose_are_stale_no_more() {
    let w = stopped_at_d();
    w.project.write("prompts/a.md", "New a.");
    w.lanework("resume --keep-stale").exits(0).never_says("stale");
    w.lanework("resume --dry-run").exits(0).says("No finished step is stale");
    w.project.write("prompts/a.md", "Newer a.");
    w.lanework("resume --dry-run").exits(0).says("1 stale step");
}

#[test]
fn changed_data_makes_every_step_stale() {
    let w = stopped_at_d();
    w.project.write("input.txt", "other input");
    w.lanework("resume --dry-run")
        .exits(0)
        .says("the data has changed")
        .says("3 stale steps cost $0.30");
    w.lanework("resume --rerun-stale").exits(0);
    assert_eq!(w.called()[4..], ["a", "b", "c", "d"]);
}

const FAN: &str = r#"
inputs: {tone: {default: dry}, tones: {default: other}}
steps:
  - {id: first, agent: "Be {{ inputs.tone }}.", model: haiku}
  - id: all
    parallel: [{id: x, agent: Old x.}, {id: y, agent: Y.}, {id: z, agent: Old z.}]
  - {id: last, agent: Last., timeout: 60}
"#;

#[test]
fn only_the_edited_branches_and_what_follows_run_again() {
    let w = flow(FAN, "echo $step.$n >> $step; spend 0.1");
    w.start("").exits(0);
    w.workflow(&FAN.replace("Old", "New"));
    w.project.write("z", "mine\n");
    w.lanework("resume --rerun-stale").exits(1).says("edited after");
    assert_eq!(w.status().state, "done");
    w.project.write("z", "z.1\n");
    w.lanework("resume --rerun-stale").exits(0);
    let files = ["first", "x", "y", "z", "last"].map(|name| w.project.read(name)).concat();
    assert_eq!(files, "first.1\nx.2\ny.1\nz.2\nlast.2\n");
}

#[test]
fn what_makes_no_difference_to_the_work_is_not_stale() {
    let w = flow(FAN, "");
    w.start("").exits(0);
    let stale_after = |old, new, flags| {
        w.workflow(&FAN.replace(old, new));
        w.lanework("resume --dry-run").words(flags).exits(0).stdout.contains("Stale step")
    };
    assert!(!stale_after("timeout: 60", "timeout: 90, onFailure: retry", "--model opus"));
    assert!(!stale_after("default: other", "default: more", ""));
    assert!(stale_after("default: dry", "default: warm", ""));
    assert!(stale_after("model: haiku", "model: opus", ""));
    assert!(stale_after("timeout: 60", "if: 'false'", ""));
}
