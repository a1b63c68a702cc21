use std::path::PathBuf;

use lanework_boards::{Charter, LoopFile, draft, lint};

use crate::project::{Project, assert_say};

trials! {
    drafts_come_from_the_project_and_pass_the_lints,
    existing_files_are_used_and_kept,
    an_unknown_gate_is_the_only_fault,
}

fn write_drafts(p: &Project, folder: &str) -> Vec<PathBuf> {
    let drafts = draft::all(&p.path(folder), "2030-01-02").unwrap();
    assert!(drafts.iter().all(|draft| !draft.path.exists()));
    drafts.iter().map(|draft| p.write(draft.path.to_str().unwrap(), &draft.text)).collect()
}

fn drafts_come_from_the_project_and_pass_the_lints(p: &Project) {
    p.write("package.json", r#"{"scripts": {"test": "vitest"}}"#);
    p.write(".gitignore", ".env*\n!.env.example\n");
    for file in ["pnpm-lock.yaml", ".env", ".env.example", ".env.production", "migrations/1.sql"] {
        p.write(file, "");
    }
    p.task(1, "dependencies: [2]");
    p.task(2, "labels: [needs-owner]");
    (3..40).for_each(|n| drop(p.task(n, "")));
    p.board().file_follow_up("Waits", "", "2030-01-01 00:00").unwrap();
    p.write(
        "backlog/tasks/task-50.md",
        "---\nid: task-50\ntitle: A <b> | c\nstatus: To Do\npriority: high\n---\n",
    );
    let parked = format!("- TASK-9 needs <a key> {}\n", "日".repeat(400)).repeat(30);
    p.write(
        "codex/closeout-2030-01-01-loop4.md",
        format!("## Landed\n- Gone\n## Parked\n{parked}## For ratification\n- Chose SQLite\n"),
    );

    let paths = write_drafts(p, "");
    assert_eq!(
        paths,
        ["LOOP.md", "codex/standing.md", "codex/charter-2030-01-02-loop5.md"].map(|f| p.path(f))
    );
    assert_eq!([lint::loopmd(&paths[0]), lint::charter(&paths[2])].concat(), []);
    let file = LoopFile::read(&paths[0]).unwrap().unwrap();
    assert_eq!(
        [file.gate.unwrap(), file.setup.unwrap()],
        ["pnpm test", "pnpm install --frozen-lockfile"]
    );
    assert_eq!([file.copy, file.guarded_paths, file.notes].concat(), ["/.env", "migrations"]);
    let charter = Charter::read(&paths[2]).unwrap();
    assert_eq!(
        (charter.notes, &*charter.decisions, charter.standing.is_some()),
        (vec![], "", true)
    );
    let text = p.read(&paths[2]);
    for part in [
        "---|\n| TASK-50 (A \\<b> \\| c) | | worker | |\n| TASK-3 ",
        "Parked: TASK-9",
        "29 more",
        "Chose SQLite",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(!text.contains("TASK-1 ") && !text.contains("TASK-2 ") && !text.contains("Gone"));
}

fn existing_files_are_used_and_kept(p: &Project) {
    p.write("LOOP.md", "# Loop: x\ngate: ./own\n");
    p.write("codex/standing.md", "May push.");
    let [path] = &write_drafts(p, "")[..] else { panic!("more than the charter was drafted") };
    let charter = Charter::read(path).unwrap();
    assert_eq!([charter.gate.unwrap(), charter.standing.unwrap()], ["./own", "May push."]);
    assert_eq!(lint::charter(path), []);
}

fn an_unknown_gate_is_the_only_fault(p: &Project) {
    let paths = write_drafts(p, "my loop2 2030-01-01");
    assert_say(
        &[lint::loopmd(&paths[0]), lint::charter(&paths[2])].concat(),
        &["the placeholder <the command"; 2],
    );
    assert_eq!(LoopFile::read(&paths[0]).unwrap().unwrap().gate, None);
}
