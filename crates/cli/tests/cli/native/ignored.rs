//! What private copies do with ignored files, and with the repository around the workspace.

use lanework_testkit::World;

use super::flow;

fn ignoring(yaml: &str) -> World {
    let w = flow(yaml, "");
    w.project.write(".gitignore", "notes/\nnode_modules/\n");
    w.commit_all();
    w
}

#[test]
fn a_write_steps_file_comes_back_through_loops_and_nested_copies() {
    let w = ignoring(
        r#"
        steps:
          - id: outer
            forEach: [a, b]
            steps:
              - id: twice
                loop: 2
                steps: [{ id: own, write: "notes/{{ item }}{{ iteration }}", text: own }]
              - id: both
                parallel:
                  - { id: left, write: "notes/{{ item }}-left", text: left }
                  - { id: right, write: "notes/{{ item }}-right", text: right }"#,
    );
    w.start("").exits(0).never_says("not merged");
    for item in ["a", "b"] {
        for (end, text) in [("0", "own"), ("1", "own"), ("-left", "left"), ("-right", "right")] {
            assert_eq!(w.project.read(&format!("notes/{item}{end}")), text);
        }
    }
}

#[test]
fn appends_go_after_the_workspaces_text_in_item_order() {
    let w = ignoring(
        r#"
        steps:
          - id: all
            forEach: [a, b, c]
            limit: 2
            steps:
              - id: both
                parallel:
                  - { id: left, write: notes/log, text: "<{{ item }}", append: true }
                  - { id: right, write: notes/log, text: ">", append: true }"#,
    );
    w.project.write("notes/log", "old");
    w.start("").exits(0);
    assert_eq!(w.project.read("notes/log"), "old<a><b><c>");
}

#[test]
fn a_different_ignored_file_in_the_workspace_is_a_conflict() {
    let w = ignoring(
        r#"
        steps:
          - id: all
            forEach: [a, b]
            steps: [{ id: note, write: "notes/{{ item }}", text: "theirs\n" }]"#,
    );
    w.project.write("notes/a", "mine\n");
    w.start("").exits(1).says("notes/a");
    let both = w.project.read("notes/a");
    assert!(both.contains("mine\n=======\ntheirs\n"), "{both}");
    w.project.write("notes/a", "chosen\n");
    w.start("").exits(0);
    assert_eq!([w.project.read("notes/a"), w.project.read("notes/b")], ["chosen\n", "theirs\n"]);
}

#[test]
fn other_ignored_files_are_saved_and_named_and_caches_are_not() {
    let w = ignoring(
        r#"
        steps:
          - id: all
            forEach: [a, b, c]
            limit: 2
            steps:
              - id: make
                run: mkdir notes && echo draft > notes/n && mkdir -p node_modules && touch node_modules/m"#,
    );
    let ran = w.start("").exits(0).says("isolate: false").never_says("node_modules/ (").to_string();
    let (_, rest) = ran.split_once("not merged: notes/ (saved as commit ").expect(&ran);
    let (commit, store) = rest.split_once(')').unwrap().0.split_once(" in ").unwrap();
    assert_eq!(w.git(&format!("--git-dir {store} ls-tree -r --name-only {commit}")), "notes/n\n");
    assert!(!w.project.has("notes"));
}

#[test]
fn a_subfolder_reads_the_repository_around_it_but_cannot_change_it() {
    let mut w = flow(
        "steps: [{ id: a, agent: Look., access: read }, { id: b, agent: Look., access: read }]",
        r#"{ cat ../common/lib; ls ..; } > "$OUT/$step"; echo spoilt > ../common/lib"#,
    );
    w.set("LANEWORK_HOME", w.project.path("state"));
    for file in ["part/own", "common/lib", "state/tracked"] {
        w.project.write(file, "old\n");
    }
    w.commit_all();
    w.project.write("common/lib", "edited\n");
    let run = w.lanework("run ../workflow.yaml --agent exec:stub").cwd(w.project.path("part"));
    run.exits(0).says("outside the workspace are not merged: ../common/lib");
    for step in ["a", "b"] {
        assert_eq!(w.out.read(step), "edited\ncommon\ndata\npart\nworkflow.yaml\n");
    }
    assert_eq!(w.project.read("common/lib"), "edited\n");
}
