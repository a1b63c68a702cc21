use lanework_boards::{Charter, LoopFile, PathSet, codex};
use sha2::{Digest, Sha256};

use crate::project::{Project, assert_say, strings, utf16};

trials! {
    a_loop_file_reads_the_same_however_it_was_saved,
    the_github_tracker_has_a_label,
    a_slip_in_a_key_is_read_or_noted,
    a_bad_value_that_a_run_needs_names_its_line,
    a_charter_reads_the_same_however_it_was_saved,
    a_changed_standing_file_is_void,
    a_charters_slips_are_noted_and_its_bad_values_refused,
    globs_cover_folders_and_any_depth,
    loops_are_numbered_by_the_names_in_codex,
    pasted_keys_are_read_or_noted,
    a_setting_in_the_wrong_file_is_noted,
    a_loop_file_in_another_case_is_not_passed_over,
}

pub const LOOP: &str = "# Loop: demo\ntier: guarded\ngate: make check\nci-required: lint, \"test (a, b)\"\n\
    grafana-stack: none\nci-status: ci {sha}\nci-max-minutes: 5\nguarded-paths: `infra/**`, *.{tf,sql}\n\
    baseline-red: TASK-3 - flaky clock\ngate-files: ci/*\nsetup: `npm ci`\ncopy-files: .env\n\
    review-command: ./review\nhttps://example.com\n```\nsetup: fenced\n```\n\n\
    ## Mutexes\n- gate: db | make db | tee log\n- One at a time.\n";

/// One that passes the lint, with its standing file written.
pub fn charter(p: &Project) -> String {
    let standing = p.write("my grants.md", "May add crates.\r\n");
    format!(
        "# Charter: demo loop7\nharness: claude\nroot: opus / high\naim: Ship it\n  by morning\n\
         overnight: Park doubts\npriorities: label:urgent > status:\"To Do\"\nexclude: TASK-1 (not TASK-6), label:Later\n\
         lanes: 2\ngate: sort <in >out\ngate-route: here\nstanding: {} sha256={:x}\nbudget: 2030-01-02T03:04Z\n\
         guarded-paths: none\nauthority:\n  - push\n  - live: no\n\n## First wave\n\n\
         | Task | Scope | Route | Note |\n|---|---|---|---|\n| TASK-2 (b) | | worker | |\n\n\
         ## Decisions Already Made (Monday)\n- Use SQLite\n",
        standing.display(),
        Sha256::digest("May add crates.\r\n"),
    )
}

fn savings(text: &str) -> [Vec<u8>; 6] {
    let crlf = text.replace('\n', "\r\n");
    let spaced = text.replace('\n', " \t\n");
    [
        text.into(),
        format!("\u{feff}{crlf}").into(),
        utf16(&crlf),
        text.replace('\n', "\r").into(),
        spaced.into(),
        text.trim_end().into(),
    ]
}

fn loop_file(p: &Project, content: impl AsRef<[u8]>) -> lanework_boards::Result<LoopFile> {
    LoopFile::read(&p.write("LOOP.md", content)).map(Option::unwrap)
}

fn a_loop_file_reads_the_same_however_it_was_saved(p: &Project) {
    assert_eq!(LoopFile::read(&p.path("LOOP.md")).unwrap(), None);
    let expected = LoopFile {
        guarded: true,
        gate: Some("make check".into()),
        gate_files: strings(&["ci/*"]),
        guarded_paths: strings(&["infra/**", "*.{tf,sql}"]),
        baseline_red: Some(("TASK-3".into(), "flaky clock".into())),
        ci_status: Some("ci {sha}".into()),
        ci_max_minutes: 5,
        mutexes: vec![("db".into(), "make db | tee log".into())],
        setup: Some("npm ci".into()),
        copy: strings(&[".env"]),
        review_command: Some("./review".into()),
        github_label: None,
        prose: LOOP[LOOP.find("https").unwrap()..].trim_end().into(),
        notes: Vec::new(),
    };
    for saved in savings(LOOP) {
        assert_eq!(loop_file(p, saved).unwrap(), expected);
    }
    assert_eq!(loop_file(p, "gate: none\ngrafana-stack: NO!").unwrap(), LoopFile::default());
}

fn the_github_tracker_has_a_label(p: &Project) {
    for (text, label, notes) in [
        ("tracker: GitHub", Some("lanework"), &[][..]),
        ("tracker: github\ntracker-label: `for agents`", Some("for agents"), &[]),
        ("tracker: Backlog.md\ntracker-label: go", None, &[":2: `tracker-label` does nothing"]),
    ] {
        let file = loop_file(p, text).unwrap();
        assert_eq!(file.github_label.as_deref(), label);
        assert_say(&file.notes, notes);
    }
}

fn a_slip_in_a_key_is_read_or_noted(p: &Project) {
    let text = "# Loop: x\n Gate : a\nguarded_paths: b\nteir: guarded\nlanding: pr\nsetup: <fill in>\ndate: c\n\
                copy-files: d\ncopy-files: e\n## Traps\ngate-files: f\n";
    let file = loop_file(p, text).unwrap();
    assert_eq!((file.gate.as_deref(), file.setup), (Some("a"), None));
    assert_eq!([file.guarded_paths, file.copy, file.gate_files].concat(), ["b", "d"]);
    assert_say(
        &file.notes,
        &[
            "LOOP.md:2: this is read as `gate:`",
            ":3: this is read as",
            ":4: `teir:` is not read as the key `tier`",
            ":9: `copy-files` is also set on line 8",
            ":11: `gate-files:` is not read",
            ":6: the placeholder <fill in>",
            ":5: this release does not act on `landing: pr`",
        ],
    );
}

fn a_bad_value_that_a_run_needs_names_its_line(p: &Project) {
    for (line, cause) in [
        (&b"tier: gaurded"[..], ":2: `tier` is `gaurded`; it must be one of routine, guarded"),
        (b"guarded-paths: a, b[", ":2: `guarded-paths` cannot be used: `b[` is not a valid glob"),
        (b"guarded-paths: [a, b]", ":2: `guarded-paths` is not a YAML list"),
        (b"baseline-red: yes", ":2: `baseline-red` is `yes`; write it as"),
        (b"tracker: gitlab", ":2: `tracker` is `gitlab`; it must be one of backlog, github"),
        (b"ci-status: ci", ":2: `ci-status` must be a command with `{sha}`"),
        (b"## Mutexes\n- gate: make", ":3: write this gate as"),
        (b"caf\xe9", ":2: this is neither UTF-8 nor UTF-16"),
    ] {
        assert_say(&[loop_file(p, [b"# Loop: x\n", line].concat()).unwrap_err()], &[cause]);
    }
}

fn a_charter_reads_the_same_however_it_was_saved(p: &Project) {
    let first = Charter::read(&p.write("c.md", charter(p))).unwrap();
    let prose = [&first.aim, &first.overnight, &first.authority, &first.decisions];
    assert_eq!(prose, ["Ship it\nby morning", "Park doubts", "- push\n- live: no", "- Use SQLite"]);
    assert_eq!(
        (first.number, first.lanes, first.deadline_ms),
        (Some(7), Some(2), Some(1_893_553_440_000))
    );
    assert_eq!(
        (first.gate.as_deref(), first.standing.as_deref()),
        (Some("sort <in >out"), Some("May add crates.\n"))
    );
    assert_eq!([&first.notes[..], &first.guarded_paths].concat(), [""; 0]);
    for saved in savings(&charter(p)) {
        let mut expected = first.clone();
        expected.sha256 = format!("{:x}", Sha256::digest(&saved));
        assert_eq!(Charter::read(&p.write("c.md", saved)).unwrap(), expected);
    }
}

fn a_changed_standing_file_is_void(p: &Project) {
    let path = p.write("c.md", charter(p));
    p.write("my grants.md", "May do anything.");
    let charter = Charter::read(&path).unwrap();
    assert_eq!(charter.standing, None);
    assert_say(&charter.notes, &["c.md:12: the standing grants are void"]);
}

fn a_charters_slips_are_noted_and_its_bad_values_refused(p: &Project) {
    let read = |text: &str| Charter::read(&p.write("charter-loop4.md", text));
    let charter = read("aim: Ship <what>\n exclude: TASK-1\nlanes: <n>\n").unwrap();
    assert_eq!((charter.number, charter.lanes), (Some(4), None));
    assert_say(&read("exclude: TASK-1..TASK-4").unwrap().notes, &["list each id"]);
    assert_say(
        &charter.notes,
        &[":1: the placeholder <what>", ":2: `exclude:` is not read", ":3: the placeholder <n>"],
    );
    assert_say(
        &["lanes: 0", "budget: 2030-02-30T00:00Z", "budget: $5", "# Notes"]
            .map(|text| read(text).unwrap_err()),
        &[":1: `lanes` is `0`", ":1: `budget` is", ":1: `budget` is `$5`", "this is not a charter"],
    );
}

fn globs_cover_folders_and_any_depth(_: &Project) {
    let set = PathSet::new(&strings(&["infra", "./db/migrate/", "*.{tf,sql}", "src/*.rs", "/top"]))
        .unwrap();
    for path in ["infra", "a/infra/b/c", "db/migrate/1", "a/b.sql", "src/a.rs", "./top"] {
        assert!(set.matches(path), "{path}");
    }
    for path in ["infrastructure/a", "a/db/migrate/1", "src/a/b.rs", "a/top"] {
        assert!(!set.matches(path), "{path}");
    }
    assert_say(&[PathSet::new(&strings(&["!a"])).unwrap_err()], &["`!a` is not a valid glob"]);
}

fn loops_are_numbered_by_the_names_in_codex(p: &Project) {
    assert_eq!((codex::next_number(p.top()), codex::unused_charter(p.top())), (1, None));
    let [ninth, tenth] = ["charter-2030-01-01-loop9.md", "charter-2030-01-01-loop10.md"]
        .map(|n| p.write(&format!("codex/{n}"), ""));
    p.write("codex/loop12/QUEUE.md", "");
    assert_eq!((codex::next_number(p.top()), codex::unused_charter(p.top())), (13, Some(tenth)));
    p.write("codex/closeout-2030-01-02-loop10.md", "");
    assert_eq!([1, 10].map(|n| codex::has_closeout(p.top(), n)), [false, true]);
    assert_eq!(codex::unused_charter(p.top()), Some(ninth));
}

fn a_setting_in_the_wrong_file_is_noted(p: &Project) {
    let file = loop_file(p, "exclude: TASK-2\nmax_cost: 5\nNote: prose\n## Traps\nlanes: prose");
    let notes = [":1: `exclude` has no effect here; move it to a charter", ":2: `max-cost` has no"];
    assert_say(&file.unwrap().notes, &notes);
    let charter = Charter::read(&p.write("c.md", "aim: Ship\n  setup: prose\nsetup: npm ci"));
    assert_say(&charter.unwrap().notes, &[":3: `setup` has no effect here; move it to LOOP.md"]);
}

fn pasted_keys_are_read_or_noted(p: &Project) {
    let text = "- tier: guarded\n**setup:** a\ngate: make\u{a0}test\n- gate: not a miss\n\
                ## Mutexes\n- Gate: db | make db\n- Gate: one `make | tee` at a time\n";
    let file = loop_file(p, text).unwrap();
    assert_eq!(file.mutexes, [("db".to_owned(), "make db".to_owned())]);
    assert_say(
        &file.notes,
        &[
            ":1: `- tier:` is not read as the key `tier`; remove the Markdown",
            ":2: `**setup:` is not read as the key `setup`",
            ":3: `gate` has a non-breaking space",
        ],
    );
}

fn a_loop_file_in_another_case_is_not_passed_over(p: &Project) {
    let path = p.path("LOOP.md");
    p.write("loop.md", "# The event loop\n");
    // A file system that ignores case finds the file.
    if !path.exists() {
        assert_eq!(LoopFile::read(&path).unwrap(), None);
        p.write("loop.md", LOOP);
        assert_say(&[LoopFile::read(&path).unwrap_err()], &["loop.md:1: this is read only under"]);
    }
}
