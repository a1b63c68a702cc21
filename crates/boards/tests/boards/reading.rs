use lanework_boards::{Board, Charter, Task, Wanted};

use crate::project::{CONFIG, Project, assert_say, utf16};

trials! {
    the_nearest_configuration_finds_the_board,
    a_board_in_another_case_is_not_passed_over,
    the_configuration_is_read_as_people_write_it,
    every_spelling_of_an_id_has_one_key,
    lists_are_read_in_every_form,
    titles_are_read_in_every_form,
    a_slip_under_one_key_loses_no_other,
    a_file_that_is_no_task_is_named_with_its_cause,
    files_that_the_cli_would_not_load_are_named,
    a_large_board_loses_no_task_and_no_problem,
    criteria_are_those_that_the_cli_counts,
    unbalanced_markers_are_named_and_the_task_is_kept,
    faults_among_dependencies_are_named,
    a_brief_has_all_the_words_and_no_markers,
    a_quoted_status_may_follow_a_non_breaking_space,
    a_status_or_label_that_only_looks_right_is_named,
    thousands_of_unclosed_markers_are_read,
}

fn only(p: &Project, content: &str) -> Task {
    p.write("backlog/tasks/task-1.md", content);
    p.load().tasks.pop().unwrap_or_else(|| panic!("{content}: {:?}", p.load().problems))
}

fn with_fields(p: &Project, fields: &str) -> Task {
    only(p, &format!("---\nid: task-1\nstatus: To Do\n{fields}\n---\n"))
}

fn with_body(p: &Project, body: &str) -> Task {
    only(p, &format!("---\nid: task-1\nstatus: To Do\n---\n\n{body}"))
}

fn the_nearest_configuration_finds_the_board(p: &Project) {
    let found = || Board::find(&p.path("src/deep"), None).unwrap();
    assert!(found().is_none());
    let hidden = p.write(".backlog/config.yaml", CONFIG);
    assert_eq!(found().unwrap().config_file(), hidden);
    p.write("backlog.config.yml", "backlog_directory: work/board\n");
    assert_eq!(found().unwrap().config_file(), hidden, "a root file needs a project name");
    for (directory, folder) in [
        ("work/board", "work/board"),
        ("../out", ".backlog"),
        ("/abs", ".backlog"),
        (".", ".backlog"),
    ] {
        p.write("backlog.config.yml", format!("{CONFIG}backlog_directory: \"{directory}\"\n"));
        assert_eq!(found().unwrap().folder(), p.path(folder));
    }
    p.write("src/backlog/config.yml", CONFIG);
    assert_eq!(found().unwrap().folder(), p.path("src/backlog"));
    assert!(found().unwrap().load().unwrap().tasks.is_empty());
}

fn a_board_in_another_case_is_not_passed_over(p: &Project) {
    p.write("other/Backlog/Config.YML", CONFIG);
    // A file system that ignores case finds the files.
    if p.path("other/backlog").exists() {
        return;
    }
    let problem = Board::misnamed_in(&p.path("other")).unwrap();
    assert_say(
        &[problem],
        &["Backlog/Config.YML: this is read only under the name backlog/config.yml"],
    );
    p.write("good/backlog/config.yml", CONFIG);
    p.write("good/backlog/Tasks/task-1.md", "---\nid: task-1\nstatus: To Do\n---\n");
    assert_eq!(Board::misnamed_in(&p.path("good")), None);
    let board = Board::find(&p.path("good"), None).unwrap().unwrap();
    assert_say(&board.load().unwrap().problems, &["Tasks: this is read only under the name tasks"]);
}

fn the_configuration_is_read_as_people_write_it(p: &Project) {
    let config = "project_name: A: b\r\nstatuses:\r\n- Done\r\n- Shipped # last\r\ntask_prefix: 'ABC' # ours\r\n";
    p.write("backlog/config.yml", utf16(config));
    p.write("backlog/tasks/abc-1.md", "---\nid: abc-1\nstatus: Done\n---\n");
    p.write("backlog/tasks/abc-2.md", "---\nid: 2\nstatus: \"shipped\"\n---\n");
    p.write("backlog/completed/abc-10.md", "---\nid: ABC-010\nstatus: Parked\n---\n");
    p.write("backlog/archive/tasks/abc-4.md", "---\nid: abc-4\nstatus: Done\n---\n");
    let read: Vec<_> = p.load().tasks.iter().map(|t| format!("{} {}", t.id, t.is_done)).collect();
    assert_eq!(read, ["ABC-1 false", "ABC-2 true", "ABC-010 true"]);

    p.write("backlog/config.yml", "project_name: A\nstatuses: [To Do, Done\n");
    assert_say(&[Board::find(p.top(), None).unwrap_err()], &["config.yml:2: `statuses` cannot"]);
}

fn every_spelling_of_an_id_has_one_key(p: &Project) {
    let board = p.board();
    let keys =
        ["task-1.10", "TASK-0001.010", " 1.10", "1.1", "abc-01", "task-epic-011.2", "00", ""];
    let expected = [
        "TASK-1.10",
        "TASK-1.10",
        "TASK-1.10",
        "TASK-1.1",
        "ABC-1",
        "TASK-EPIC-11.2",
        "TASK-0",
        "",
    ];
    assert_eq!(keys.map(|id| board.key(id)), expected);
}

fn lists_are_read_in_every_form(p: &Project) {
    for list in [
        " [1.10, '@b']",
        " [1.10, @b] # why",
        "\n  - 1.10\n  - '@b'",
        "\n- 1.10\n# why\n- @b",
        " 1.10, @b",
        "\u{a0}[1.10,\u{a0}'@b']",
        "\n\u{a0}\u{a0}- 1.10\n\u{a0}\u{a0}-\u{a0}'@b'",
        " [\n1.10,\n\"@b\",\n]",
        " # why\n  - 1.10\n\n\t- @b",
    ] {
        assert_eq!(
            with_fields(p, &format!("dependencies:{list}")).dependencies,
            ["1.10", "@b"],
            "{list}"
        );
    }
    for empty in ["", " []", " null", " ~ # none", " ''"] {
        assert_eq!(with_fields(p, &format!("labels:{empty}")).labels, [""; 0], "{empty}");
    }
}

fn titles_are_read_in_every_form(p: &Project) {
    for (written, title) in [
        ("'It''s: this'", "It's: this"),
        (">-\n  Folded: over\n  #2 lines", "Folded: over #2 lines"),
        ("\"\\U0001F680 Go\" # why", "🚀 Go"),
        ("'Quoted\n  id: over lines'", "Quoted id: over lines"),
        ("Plain\n  over lines", "Plain over lines"),
        ("a: b", "a: b"),
        ("'Quoi\u{a0}?'", "Quoi\u{a0}?"),
        ("\u{a0}'Prix,\u{a0}HT -\u{a0}net'", "Prix,\u{a0}HT -\u{a0}net"),
        ("fix #12 now # why", "fix #12 now"),
        ("[WIP] `x`", "[WIP] `x`"),
        ("1.10", "1.10"),
        ("'null'", "null"),
    ] {
        assert_eq!(with_fields(p, &format!("title: {written}")).title, title);
    }
}

fn a_slip_under_one_key_loses_no_other(p: &Project) {
    for slip in [
        "assignee:\n  - @bob\n",
        "assignee: [bob\n",
        "status: To Do\n",
        "reporter: x\n ",
        "assignee:\n  - a\n ",
    ] {
        assert_eq!(with_fields(p, &format!("{slip}labels: [needs-owner]")).labels, ["needs-owner"]);
    }
    assert!(!with_fields(p, "history:\n  status: Done\nlog:\n- at: 1\n  status: Done").is_done);
}

fn a_file_that_is_no_task_is_named_with_its_cause(p: &Project) {
    for (content, cause) in [
        (&b"# Notes\n"[..], "line 1: there is no front matter"),
        (b"---\rid: task-1\r---\r", "line 1: the lines end in a lone CR"),
        (b"", "line 1: there is no front matter"),
        (b"---\nid: task-1\n", "line 1: the front matter never ends"),
        (b"---\ntitle: x\n---\n", "no valid `id`"),
        (
            b"---\nid: task-1\nstatus: A\nstatus: B\n---\n",
            "line 4: `status` has another value on line 3",
        ),
        (b"---\nid: task-1\n<<<<<<< HEAD\n---\n", "line 3: the front matter has a merge conflict"),
        (b"---\nid: task-1\nstatus: \"To Do\n---\n", "line 3: `status` cannot be read"),
        (b"---\nid: task-1\nlabels: [a\n---\n", "line 3: `labels` cannot be read"),
        (b"---\nid: task-1\n---\ncaf\xe9", "line 4: this is not UTF-8"),
        (&utf16("---\nid: task-1\n---\n"), "line 1: this is not UTF-8"),
    ] {
        p.write("backlog/tasks/task-1 - x.md", content);
        let listing = p.load();
        assert_say(&listing.problems, &[cause]);
        assert_eq!((listing.tasks.len(), listing.problems[0].task.as_deref()), (0, Some("TASK-1")));
    }
    only(p, "---\nid: task-2\n---\n");
    assert_say(&p.load().problems, &["task-1 - x.md", "TASK-2 has no status"]);
}

fn files_that_the_cli_would_not_load_are_named(p: &Project) {
    let task = "---\nid: task-13\nstatus: To Do\n---\n";
    for name in [
        "TASK-13 - x.md",
        "epics/a/task-1.md",
        "epics/task-2.md",
        "idea.md",
        "task-1.md~",
        "task-5.md/x",
    ] {
        p.write(&format!("backlog/tasks/{name}"), task);
    }
    p.write("backlog/tasks/readme.md", "# Tasks\n");
    assert_say(
        &p.load().problems,
        &[
            "x.md: a task with this file name",
            "move the 2 in",
            "idea.md: a task",
            "not a regular file",
        ],
    );
}

fn a_large_board_loses_no_task_and_no_problem(p: &Project) {
    let (broken, whole): (Vec<_>, Vec<_>) = (1000..2001).partition(|n| n % 100 == 0);
    for n in &broken {
        p.write(&format!("backlog/tasks/task-{n}.md"), "No front matter.");
    }
    for n in &whole {
        let task = format!("---\nid: task-{n}\nstatus: To Do\n---\n");
        p.write(&format!("backlog/tasks/task-{n}.md"), task);
    }
    let ids = |numbers: &[i32]| Vec::from_iter(numbers.iter().map(|n| format!("TASK-{n}")));
    let listing = p.load();
    assert_eq!(Vec::from_iter(listing.tasks.into_iter().map(|it| it.id)), ids(&whole));
    assert_eq!(Vec::from_iter(listing.problems.into_iter().flat_map(|it| it.task)), ids(&broken));
}

fn criteria_are_those_that_the_cli_counts(p: &Project) {
    let block =
        |items| format!("## acceptance criteria\n\n<!-- AC:BEGIN -->\n{items}\n<!-- AC:END -->\n");
    let legacy = "## Acceptance Criteria\n- [ ] Old\n## Custom\n- [ ] Not one\n";
    assert_eq!(with_body(p, legacy).criteria, ["Old"]);
    let quoted = format!(
        "## Description\n<!-- SECTION:DESCRIPTION:BEGIN -->\n{}<!-- AC:END -->\n<!-- SECTION:DESCRIPTION:END -->\n",
        block("- [ ] #1 Quoted")
    );
    let first = block("- [x] #7 One\n  - [ ] Nested\n- [X] Capital\n* [ ] Star");
    let body = format!("{quoted}{legacy}{first}{}", block("- [ ] #two"));
    assert_eq!(with_body(p, &body).criteria, ["One", "#two"]);
    assert_eq!(p.load().problems, []);
}

fn unbalanced_markers_are_named_and_the_task_is_kept(p: &Project) {
    for (body, cause) in [
        (
            "<!-- AC:BEGIN -->\n- [ ] #1 A\n",
            "line 7: this BEGIN marker is unbalanced; add `<!-- AC:END -->`",
        ),
        ("- [ ] #1 A\n<!-- AC:END -->\n", "line 8: this END marker"),
        ("<!-- AC:BEGIN -->\n<!-- AC:BEGIN -->\n- [ ] #1 A\n<!-- AC:END -->", "line 7: this BEGIN"),
        (
            "- [ ] A\n## Description\n<!-- SECTION:DESCRIPTION:BEGIN -->\n",
            "SECTION:DESCRIPTION:END",
        ),
    ] {
        assert_eq!(with_body(p, &format!("## Acceptance Criteria\n{body}")).criteria, ["A"]);
        assert_say(&p.load().problems, &[cause]);
    }
}

fn faults_among_dependencies_are_named(p: &Project) {
    for (n, after) in
        [(1, "2"), (2, "task-01"), (3, "3"), (4, "back-9"), (5, "6"), (6, ""), (8, "1")]
    {
        p.task(n, &format!("dependencies: [{after}]"));
    }
    p.task(7, "status: Done\ndependencies: [7, 99]");
    p.write("backlog/completed/task-9.md", "---\nid: task-06\n---\n");
    assert_say(
        &p.load().problems,
        &[
            "TASK-1, TASK-2 depend on each other in a cycle",
            "TASK-3 depends on itself",
            "TASK-4 depends on back-9, which is missing",
            "TASK-5 depends on 6, which is ambiguous",
            "TASK-6 is a duplicate id, held by tasks/task-6 - Part.md, completed/task-9.md",
        ],
    );
}

fn a_brief_has_all_the_words_and_no_markers(p: &Project) {
    let task = only(
        p,
        "---\r\nid: task-1\r\nreferences: [src/a.rs]\r\n---\r\n\r\nIntro\r\n## Custom\nKept\n---\n\
         ## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 A\n  and more\n<!-- AC:END -->\n\
         ## Comments\n<!-- COMMENTS:BEGIN -->\nauthor: me\n---\nMind the gap\n---\n<!-- COMMENTS:END -->",
    );
    assert_eq!(
        task.brief(),
        "Intro\n## Custom\nKept\n---\n## Acceptance Criteria\n- [ ] #1 A\n  and more\n\
         ## Comments\nauthor: me\n\nMind the gap\n\n## References\n\n- src/a.rs"
    );
}

fn a_quoted_status_may_follow_a_non_breaking_space(p: &Project) {
    assert!(only(p, "---\nid: task-1\nstatus:\u{a0}\"Done\"\n---\n").is_done);
}

fn a_status_or_label_that_only_looks_right_is_named(p: &Project) {
    p.write("backlog/config.yml", "statuses: [To Do, In Progress, Terminé]\n");
    p.task(1, "status: To-Do");
    p.task(2, "status: Termine\u{301}");
    p.task(3, "status: In-Progress");
    p.task(4, "labels: [cafe\u{301}]");
    p.task(5, "labels: [Needs Owner]");
    p.task(6, "labels: [cafe]");
    let charter = Charter::read(&p.write("charter.md", "exclude: label:café\n")).unwrap();
    let wanted = Wanted { charter: Some(&charter), ..Wanted::default() };
    let selection = p.board().select(&p.load(), &wanted).unwrap();
    assert_say(&selection.problems, &["`To-Do` differs from the board's `To Do`"]);
    assert!(p.load().tasks.iter().any(|task| task.id == "TASK-2" && task.is_done));
    let reasons = Vec::from_iter(selection.left.iter().map(|(id, why)| format!("{id}: {why}")));
    assert_say(
        &reasons,
        &["TASK-4: the charter excludes its label", "TASK-5: its label `Needs Owner` differs"],
    );
    assert_eq!(Vec::from_iter(selection.taken.iter().map(|it| it.task.id.as_str())), ["TASK-6"]);
}

fn thousands_of_unclosed_markers_are_read(p: &Project) {
    let unclosed = "## Description\n<!-- SECTION:DESCRIPTION:BEGIN -->\n".repeat(5_000);
    let task = with_body(p, &format!("{unclosed}## Acceptance Criteria\n- [ ] A\n"));
    assert_eq!(task.criteria, ["A"]);
}
