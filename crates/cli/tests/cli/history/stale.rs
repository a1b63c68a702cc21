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

    w.lanework("resume")
        .exits(0)
        .says("already finished; its command with --start-new")
        .says("--rerun-stale");
    w.lanework("resume --rerun-stale").exits(0);
    assert_eq!(w.called()[5..], ["b", "c", "d"]);
    assert_eq!(log(&w), ["a-haiku", "b-haiku", "c-haiku", "d-haiku"]);
    w.lanework("resume").exits(0).never_says("stale");
}

#[test]
fn a_step_added_to_a_finished_run_is_named_and_a_fork_runs_it() {
    let w = flow("steps: [{ id: a, agent: Go. }]", LOGS);
    w.start("").exits(0);
    w.lanework("resume").exits(0).never_says("were added");
    w.workflow("steps: [{ id: a, agent: Go. }, { id: b, agent: Go. }]");
    w.lanework("resume").exits(0).says("have not run: b. `lanework fork --at STEP`");
    assert_eq!(w.called(), ["a"]);
    w.lanework("fork --at a").exits(0);
    assert_eq!(w.called(), ["a", "b"]);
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

const HELD: &str = r#"
inputs: {tone: dry, manner: "{{ inputs.tone }}ly", size: small, list: [k]}
steps:
  - {id: derived, agent: "{{ inputs.manner }}"}
  - {id: indexed, agent: "{{ inputs['size'] }}"}
  - {id: each, forEach: [p, q], steps: [{id: one, agent: "Old {{ item }}"}]}
  - {id: listed, forEach: inputs.list, steps: [{id: other, agent: "{{ item }}"}]}
  - {id: used, use: part.yaml, with: {file: A}}
  - {id: group, if: "true", steps: [{id: member, agent: M.}]}
  - {id: rounds, loop: 2, steps: [{id: round, agent: R.}]}
  - {id: publish, run: "exit 0", once: true}
"#;

fn held() -> World {
    let w = flow(HELD, "spend 0.1");
    w.project
        .write("part.yaml", "{inputs: {file: x}, steps: [{id: r, agent: '{{ inputs.file }}'}]}");
    w.start("").exits(0);
    w
}

#[test]
fn an_edit_reaches_a_step_through_inputs_and_through_what_holds_it() {
    let w = held();
    for (old, new, stale) in [
        ("tone: dry", "tone: warm", "derived ($0.10"),
        ("small", "large", "indexed ($0.10"),
        ("[p, q]", "[p, z]", "each ($0.20"),
        ("[k]", "[y]", "listed ($0.10"),
        ("file: A", "file: B", "used ($0.10"),
        (r#""true""#, r#""false""#, "group ($0.10"),
        ("loop: 2", "loop: 3", "rounds ($0.20"),
    ] {
        w.workflow(&HELD.replace(old, new));
        w.lanework("resume").exits(0).says(&format!("are kept: {stale}: its text has changed). "));
    }
    w.workflow(&HELD.replace("once: true", "once: false").replace("[p, q],", "[p, q], limit: 1,"));
    w.lanework("resume").exits(0).never_says("stale");
}

#[test]
fn a_stale_holder_is_counted_once_and_runs_again_whole() {
    let w = held();
    w.workflow(&HELD.replace("[p, q]", "[z]").replace("Old", "New"));
    let preview = w.lanework("resume --dry-run").exits(0);
    preview.says("1 stale step cost $0.20").says("6 later steps, which cost $0.50");
    w.lanework("resume --rerun-stale").exits(0);
    assert!(w.prompts("one[0]")[1].contains("New z") && w.prompts("one[1]").len() == 1);
    w.lanework("resume").exits(0).never_says("stale");
}

#[test]
fn a_holder_that_is_kept_keeps_its_steps() {
    let yaml =
        "steps: [{id: each, forEach: [p], steps: [{id: a, agent: Old}]}, {id: q, ask: 'On?'}]";
    let w = flow(yaml, "");
    w.start("").exits(3);
    w.workflow(&yaml.replace("[p]", "[z]").replace("Old", "New"));
    w.lanework("resume --dry-run").exits(0).says("1 stale step");
    w.lanework("resume --keep-stale").exits(3);
    w.lanework("resume --dry-run").exits(0).says("No finished step is stale");
}

#[test]
fn a_loop_that_is_edited_on_its_way_is_not_stale() {
    let yaml = "steps: [{id: l, loop: 3, until: 'false', steps: [{id: a, agent: A.}]}]";
    let w = flow(yaml, "[ $step.$n != 'a#1.1' ]");
    w.start("").exits(1);
    w.workflow(&yaml.replace("'false'", "iteration == 1"));
    w.lanework("resume").exits(0).never_says("stale");
    assert_eq!(w.called(), ["a#0", "a#1", "a#1"]);
    w.lanework("resume").exits(0).never_says("stale");
}
