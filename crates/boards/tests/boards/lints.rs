use lanework_boards::lint::{self, Finding};

use crate::project::{Project, assert_say, utf16};
use crate::settings::{LOOP, charter};

trials! {
    io_is_for_files_that_are_unreadable_or_not_utf8,
    each_rule_of_loop_md_finds_its_fault,
    each_rule_of_a_charter_finds_its_fault,
    each_rule_of_the_queue_finds_its_fault,
    ready_rows_are_found_with_or_without_their_heading,
}

/// As they are printed, but without the path.
fn shown(findings: Vec<Finding>) -> Vec<String> {
    findings.iter().map(|f| f.to_string().replacen(f.path.to_str().unwrap(), "", 1)).collect()
}

fn io_is_for_files_that_are_unreadable_or_not_utf8(p: &Project) {
    let path = p.path("LOOP.md");
    assert_say(&lint::loopmd(&path), &[&format!("IO {}:1 cannot be read", path.display())]);
    assert_say(&shown(lint::queue(&path, p.top(), p.top())), &["IO :1", "IO :1"]);
    assert_say(&shown(lint::charter(&p.write("c.md", b"a\n\xe9"))), &["IO :2 this is not UTF-8"]);
    for saved in [&utf16(LOOP)[..], &utf16(LOOP)[2..]] {
        assert_say(&shown(lint::loopmd(&p.write("LOOP.md", saved))), &["IO :1 this is not UTF-8"]);
    }
    assert_eq!(
        lint::loopmd(&p.write("LOOP.md", format!("\u{feff}{}", LOOP.replace('\n', "\r\n")))),
        []
    );
}

fn each_rule_of_loop_md_finds_its_fault(p: &Project) {
    const END: &str = "- One at a time.";
    let filled = |bytes: usize| "x".repeat(bytes - LOOP.len() + END.len());
    for (old, new, expected) in [
        (END, &*filled(6144), &[][..]),
        (END, &filled(6145), &["L1 :1 the file has 6145 bytes"]),
        ("# Loop: demo", "# Demo", &["L2 :1 the first line"]),
        (
            "tier: guarded",
            "Tier: guarded",
            &["L2 :1 `tier` is missing", "L2 :2 warning: this is read as"],
        ),
        ("tier: guarded", "tier: high", &["L2 :2 `tier` is `high`"]),
        ("gate: make check", "gate:", &["L2 :3 `gate` is empty"]),
        ("gate: make check", "gate: none", &["L2 :3 `gate` cannot be `none`"]),
        ("gate: make check", "gate: <a command>", &["L2 :3 the placeholder"]),
        ("lint, ", "lint,, ", &["L2 :4 `ci-required`"]),
        ("b)\"", "b)", &["L2 :4 `ci-required`"]),
        ("stack: none", "stack: Main", &["L2 :5 `grafana-stack`"]),
        (
            "copy-files: .env",
            "release-on-push: true\ndeploy-on-push: no",
            &["L2 :12 `release-on-push`"],
        ),
        ("copy-files: .env", "deploy-on-push:", &["L2 :12 `deploy-on-push`"]),
        ("ci {sha}", "ci", &["L2 :6 `ci-status`"]),
        ("minutes: 5", "minutes: 0", &["L2 :7 `ci-max-minutes`"]),
        ("`infra/**`, *.{tf,sql}", ",", &["L2 :8 `guarded-paths` has no glob"]),
        (" - flaky clock", "", &["L2 :9 `baseline-red`"]),
        (
            END,
            "- gate: two words | x\n- gate: a |",
            &["L2 :21 write this gate", "L2 :22 write this gate"],
        ),
        (
            END,
            "- gate: db | x\n- gate: b | x",
            &["L2 :21 this gate repeats the name", "L2 :22 this gate repeats the command"],
        ),
        ("fenced", "2030-01-02", &["L3 :16 `2030-01-02`"]),
        (END, "As in LOOP12.", &["L3 :21 `LOOP12`"]),
        (END, &"a1".repeat(20), &["L3 :21"]),
        (END, &format!("{} sloop1 loop1x Appendix Code", "a1".repeat(32)), &[]),
        (END, "§4\nAppendix B\ncontract.md#x", &["L4 :21", "L4 :22", "L4 :23"]),
    ] {
        assert_say(&shown(lint::loopmd(&p.write("LOOP.md", LOOP.replacen(old, new, 1)))), expected);
    }
}

fn each_rule_of_a_charter_finds_its_fault(p: &Project) {
    const ROW: &str = "| TASK-2 (b) | | worker | |\n";
    let good = charter(p);
    for (old, new, expected) in [
        ("SQLite", "Vec<T>, <!-- a --> <https://example.com>\n```\n<fenced>\n```", &[][..]),
        ("SQLite", &"x".repeat(8192), &["C1 :1"]),
        ("demo loop7", "two words loop7", &["C2 :1 the first line"]),
        (
            "demo loop7",
            "demo loop8",
            &["C2 :1 the title says loop8 but the file's name says loop7"],
        ),
        ("root: opus / high\n", "", &["C3 :1 `root` is missing"]),
        ("Park doubts", "", &["C3 :6 `overnight` is empty"]),
        ("by morning", "by <when>", &["C3 :5 the placeholder <when>"]),
        ("harness: claude", "harness: gemini", &["C3 :2 `harness`"]),
        ("lanes: 2", "lanes: two", &["C3 :9 `lanes`"]),
        ("T03:04Z", "T03:04+01:00", &["C3 :13 `budget`"]),
        ("T03:04Z", "T03:04:05Z", &[]),
        ("## First wave", "## Wave", &["C4 :1"]),
        ("|---|---|---|---|\n", "", &["C4 :19 the first wave has no table"]),
        (ROW, &ROW.repeat(20), &[]),
        (ROW, &ROW.repeat(21), &["C4 :19 warning: "]),
        ("standing: /", "standing: ", &["C5 :12 `standing` must be an absolute path"]),
        ("my grants", "gone", &["cannot be read"]),
    ] {
        let path = p.write("charter-2030-01-01-loop7.md", good.replacen(old, new, 1));
        assert_say(&shown(lint::charter(&path)), expected);
    }
    p.write("my grants.md", "Changed");
    assert_say(&shown(lint::charter(&p.write("c.md", good))), &["hash no longer matches"]);
}

fn queue(p: &Project, text: &str) -> Vec<String> {
    shown(lint::queue(&p.write("c.md", charter(p)), &p.write("QUEUE.md", text), p.top()))
}

fn each_rule_of_the_queue_finds_its_fault(p: &Project) {
    assert_say(&queue(p, "- TASK-2"), &["Q4 :1 TASK-2 cannot be read: there is no board", "Q0"]);
    let fields = ["", "status: DONE", "labels: [LATER]", "labels: [needs-owner]", "", ""];
    (1..).zip(fields).for_each(|(n, fields)| drop(p.task(n, fields)));
    p.task("05", "");
    p.board();
    assert_say(
        &queue(
            p,
            "## Ready\n- TASK-01\n* TASK-2\n+ TASK-3\n1. TASK-4\n2) TASK-5\n| TASK-6 | TASK-1 |\n- TASK-9\n- TASK-1\n",
        ),
        &[
            "Q0 :1 info: ready tasks checked: 7",
            "Q1 :2",
            "Q2 :3",
            "Q3 :4",
            "Q3 :5",
            "Q4 :6 several",
            "Q4 :8 TASK-9 is not",
        ],
    );
}

fn ready_rows_are_found_with_or_without_their_heading(p: &Project) {
    p.board();
    let rows = "- A-1\n## Next\n- xB-1 C-1x -D-1 E-1.2\nF-1\n```\n- G-1\n```\n## On hold\n- H-1\n## PARKED\n### Why\n- I-1\n";
    assert_say(&queue(p, rows), &["Q4 :1 A-1 ", "checked: 3", "Q4 :3 E-1.2 ", "Q4 :9 H-1 "]);
    let text = format!("{rows}## ready now\n### First\n- J-1\n## Other\n- K-1\n");
    assert_say(&queue(p, &text), &["checked: 1", "Q4 :15 J-1 "]);
}
