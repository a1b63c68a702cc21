//! Concurrent writers, and what their join leaves in the workspace.

use lanework_testkit::World;

use super::{flow, sorted_calls};

const PAIR: &str = r#"
    steps:
      - { id: both, parallel: [{ id: a, agent: Go. }, { id: b, agent: Go. }] }
      - { id: after, run: cp lines "$OUT/after" }"#;

fn with_lines(yaml: &str, stub: &str) -> World {
    let w = flow(yaml, stub);
    w.project.write("lines", "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
    w.project.write("old", "old\n");
    w.project.write("tool", "echo works\n");
    w.commit_all();
    w
}

#[test]
fn hunks_deletions_modes_and_the_users_own_edits_all_survive() {
    let w = with_lines(
        PAIR,
        r#"await go
        case $step in
            a) sed -i s/1/a/ lines; rm old; chmod +x tool; ln -s lines link ;;
            b) sed -i s/9/b/ lines; mkdir new; echo b > 'new/é b'; echo 'echo well' >> tool; git commit -qam b ;;
        esac"#,
    );
    let git = w.project.sub(".git").files();
    let running = w.start("").spawn();
    w.wait_for_calls(2);
    w.project.edit("lines", "5", "user");
    w.project.write("mine", "mine\n");
    w.out.write("go", "");
    running.exits(0);
    assert_eq!(w.out.read("after"), "a\n2\n3\n4\nuser\n6\n7\n8\nb\n");
    assert_eq!(w.project.sub(".git").files(), git);
    assert_eq!(w.shell("./tool; cat mine new/*").exits(0).lines(), ["works", "well", "mine", "b"]);
    assert_eq!(w.git("status -s"), " M lines\n D old\n M tool\n?? link\n?? mine\n?? new/\n");
    assert_eq!(w.project.files()["link"], "-> lines");
}

#[test]
fn a_conflict_keeps_both_sides_until_it_is_resolved_and_reruns_nothing() {
    let w = with_lines(
        PAIR,
        r#"sed -i s/5/from-$step/ lines; printf "\0$step" > binary; touch only-$step
        case $step in a) rm old ;; b) echo edited >> old ;; esac"#,
    );
    w.start("").exits(1).says("conflict").says("lines: ").says("binary: ").says("old: ");
    let lines = w.project.read("lines");
    assert!(["<<<<<<<", "from-a", "from-b"].iter().all(|part| lines.contains(part)), "{lines}");
    let kept = Vec::from_iter(w.project.files().into_values());
    assert!(["\0a", "\0b", "old\nedited\n"].iter().all(|side| kept.contains(&side.to_string())));
    assert!(w.project.has("only-a") && w.project.has("only-b"));

    w.project.write("lines", "resolved\n");
    w.lanework("resume").exits(1).says("binary: ").never_says("lines: ");
    w.shell("rm *.conflict-*").exits(0);
    w.lanework("resume").exits(0);
    assert_eq!((w.out.read("after").as_str(), w.calls().len()), ("resolved\n", 2));
}

#[test]
fn a_branch_can_conflict_with_the_user() {
    let w = with_lines(PAIR, "await go; [ $step = b ] || sed -i s/5/agent/ lines");
    let running = w.start("").spawn();
    w.wait_for_calls(2);
    w.project.edit("lines", "5", "user");
    w.out.write("go", "");
    running.exits(1).says("lines: the version of a");
    let lines = w.project.read("lines");
    assert!(lines.contains("user\n") && lines.contains("agent\n"), "{lines}");
}

#[test]
fn a_conflict_inside_a_branch_is_resolved_where_the_message_says() {
    let w = with_lines(
        r#"
        steps:
          - id: outer
            parallel:
              - id: group
                steps:
                  - { id: inner, parallel: [{ id: a, agent: Go. }, { id: b, agent: Go. }] }
                  - { id: then, run: cp lines then }
              - { id: c, agent: Go. }"#,
        "case $step in c) echo c > old ;; *) sed -i s/5/from-$step/ lines ;; esac",
    );
    w.start("").exits(1).says("lines: ");
    let reason = w.status().reason.unwrap();
    let place = w.project.sub(reason.split_once("kept in ").unwrap().1.lines().next().unwrap());
    w.lanework("resume").exits(1).says("lines: ");
    assert!(place.read("lines").contains("from-a") && place.read("lines").contains("from-b"));
    place.write("lines", "resolved\n");
    w.lanework("resume").exits(0);
    assert_eq!(
        ["lines", "then", "old"].map(|f| w.project.read(f)),
        ["resolved\n", "resolved\n", "c\n"]
    );
    assert_eq!(sorted_calls(&w), ["a", "b", "c"]);
}

#[test]
fn a_failed_branch_resumes_with_its_own_edits_and_the_users_fix() {
    let w = with_lines(PAIR, "echo $n >> log-$step; [ $step = a ] || cp fix seen");
    w.start("").exits(1).says("b failed");
    assert!(w.project.has("log-a") && !w.project.has("log-b") && !w.out.has("after"));
    w.project.write("fix", "mended\n");
    w.lanework("resume").exits(0);
    assert_eq!(
        ["log-a", "log-b", "seen"].map(|f| w.project.read(f)),
        ["1\n", "1\n2\n", "mended\n"]
    );
}

#[test]
fn items_share_the_workspace_when_told_to() {
    for setting in ["isolate: false", "limit: 1"] {
        let step = r#"{ id: note, write: notes, append: true, text: "line\n" }"#;
        let w = flow(
            &format!("steps: [{{ id: all, forEach: [a, b, c], {setting}, steps: [{step}] }}]"),
            "",
        );
        w.start("").exits(0);
        assert_eq!(w.project.read("notes"), "line\n".repeat(3));
    }
}

#[test]
fn what_a_branch_writes_to_an_ignored_path_is_not_lost_in_silence() {
    let w = with_lines(
        r#"
        steps:
          - id: all
            forEach: [a, b]
            steps: [{ id: note, write: "notes/{{ item }}.md", text: "{{ item }}" }]"#,
        "",
    );
    w.project.write(".gitignore", "notes/\n");
    let ran = w.start("").output();
    assert!(w.project.has("notes/a.md") || ran.to_string().contains("ignore"), "{ran}");
}

#[test]
fn appends_to_one_file_are_joined_in_item_order() {
    let w = flow(
        r#"
        steps:
          - id: all
            forEach: [a, b, c]
            steps: [{ id: note, write: notes.md, append: true, text: "{{ item }}\n" }]"#,
        "",
    );
    w.project.write("notes.md", "first\n");
    w.start("").exits(0);
    assert_eq!(w.project.read("notes.md"), "first\na\nb\nc\n");
}

#[test]
fn a_branch_finds_an_empty_folder_and_its_commits_are_kept() {
    let w = flow(
        r#"
        steps:
          - { id: prepare, run: mkdir -p out/deep }
          - id: all
            parallel:
              - { id: plain, run: echo x > out/deep/x && git add -A }
              - { id: aside, run: "git checkout -qb side && echo precious > y && git add y && git commit -qm y && git checkout -q -" }"#,
        "",
    );
    w.commit_all();
    let ran = w.start("").exits(0);
    assert_eq!(w.project.read("out/deep/x"), "x\n");
    let kept: Vec<_> =
        ran.stdout.split_whitespace().filter(|word| word.ends_with(".git")).collect();
    assert_eq!(kept.len(), 1, "{ran}");
    assert_eq!(
        w.shell(&format!("git fetch -q {} side && git show FETCH_HEAD:y", kept[0])).exits(0).stdout,
        "precious\n"
    );
}
