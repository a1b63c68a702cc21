//! `here` and `fresh`, and what a crash does in each.

use lanework_testkit::{World, wait_for};

use super::{flow, kill};

const FAN: &str = r#"
    steps:
      - { id: all, forEach: [a, b], steps: [{ id: edit, agent: Go., env: { NAME: "{{ item }}" } }] }
      - { id: look, agent: Look., access: read }"#;
const FAN_STUB: &str = r#"case $role in
    edit) cat $SOURCE > $NAME ;;
    look) cat a b > "$OUT/seen"; ls -A > "$OUT/listed"; rm a ;;
esac"#;

fn assert_both_wrote(w: &World) {
    assert_eq!(w.out.read("seen"), "Plan a small library.\n".repeat(2));
}

#[test]
fn here_in_a_plain_folder_adds_only_what_was_written() {
    let w = flow(FAN, FAN_STUB);
    w.start("").env("SOURCE", "data/brief.md").exits(0);
    assert_both_wrote(&w);
    assert_eq!(w.project.names(), ["a", "b", "data/brief.md", "workflow.yaml"]);
}

#[test]
fn here_in_a_subfolder_merges_there_and_git_sees_only_those_edits() {
    let w = flow(FAN, &format!("git status -s > \"$OUT/$role\"; {FAN_STUB}"));
    w.project.write("part/brief.md", w.project.read("data/brief.md"));
    w.commit_all();
    let run = w.lanework("run ../workflow.yaml --agent exec:stub").cwd(w.project.path("part"));
    run.env("SOURCE", "brief.md").exits(0);
    assert_both_wrote(&w);
    assert_eq!(w.git("status -s"), "?? part/a\n?? part/b\n");
    assert_eq!(w.out.read("look"), "?? a\n?? b\n");
}

#[test]
fn here_with_the_state_folder_inside_leaves_it_out_of_copies() {
    for is_repository in [false, true] {
        let mut w = flow(FAN, FAN_STUB);
        w.set("LANEWORK_HOME", w.project.path("state"));
        if is_repository {
            w.commit_all();
        }
        w.start("").env("SOURCE", "data/brief.md").exits(0);
        assert_both_wrote(&w);
        assert!(!w.out.read("listed").contains("state"));
    }
}

#[test]
fn fresh_gives_every_copy_the_data_and_leaves_the_project_alone() {
    let w = flow(&format!("{FAN}\n    workspace: fresh"), FAN_STUB);
    w.start("data").env("SOURCE", "read_only_data_source/brief.md").exits(0);
    assert_both_wrote(&w);
    assert_eq!(w.workspace().names(), ["a", "b", "read_only_data_source"]);
    assert_eq!(w.project.names(), ["data/brief.md", "workflow.yaml"]);
}

#[test]
fn after_a_kill_fresh_goes_back_and_here_goes_on() {
    for (workspace, log) in [("fresh", "start\n2\n"), ("here", "start\n1\n2\n")] {
        let steps = r#"steps:
          - { id: note, write: log, append: true, text: "start\n" }
          - { id: edit, agent: Go. }"#;
        let w =
            flow(&format!("workspace: {workspace}\n{steps}"), "echo $n >> log; [ $n = 2 ] || hang");
        let running = w.start("").spawn();
        w.wait_for_hang();
        kill(&w, running);
        w.start("").exits(0);
        assert_eq!(w.workspace().read("log"), log);
    }
}

#[test]
fn a_killed_branch_keeps_its_edits() {
    let w = flow(
        "steps: [{ id: both, parallel: [{ id: a, agent: Go. }, { id: b, run: touch b }] }]",
        "echo $n >> log; [ $n = 2 ] || hang",
    );
    let running = w.start("").spawn();
    w.wait_for_hang();
    kill(&w, running);
    w.start("").exits(0);
    assert_eq!((w.project.read("log").as_str(), w.project.has("b")), ("1\n2\n", true));
}

#[test]
fn a_command_that_was_cut_off_is_repeated_unless_it_says_once() {
    let cut_off = |once: bool| {
        let command = "echo sent >> sent; [ -e began ] || { touch began; sleep 300; }";
        let w = flow(&format!("steps: [{{ id: send, once: {once}, run: '{command}' }}]"), "");
        let running = w.start("").spawn();
        wait_for("the command", || w.project.has("began"));
        kill(&w, running);
        w
    };
    let w = cut_off(false);
    w.start("").exits(0);
    assert_eq!(w.project.read("sent"), "sent\nsent\n");

    for (choice, times) in [(0, 2), (1, 1)] {
        let w = cut_off(true);
        w.start("--unattended").exits(3).says("Question send");
        w.lanework("answer send").arg(&w.status().questions[0].choices[choice]).exits(0);
        w.lanework("resume").exits(0);
        assert_eq!(w.project.read("sent"), "sent\n".repeat(times));
    }
}

#[test]
fn a_deleted_private_copy_is_named_with_the_way_to_run_its_branch_again() {
    let w = flow(
        "steps: [{ id: both, parallel: [{ id: a, agent: Go. }, { id: b, run: touch b }] }]",
        r#"echo $n >> log; [ $n = 2 ] || { pwd > "$OUT/copy"; hang; }"#,
    );
    let running = w.start("").spawn();
    w.wait_for_hang();
    kill(&w, running);
    std::fs::remove_dir_all(w.out.read("copy").trim()).unwrap();
    w.lanework("resume").exits(1).says("is gone").says("rollback --before 'a' --keep-files");
    w.lanework("rollback --before a --keep-files").exits(0);
    w.lanework("resume").exits(0);
    assert_eq!((w.project.read("log").as_str(), w.project.has("b")), ("2\n", true));
}
