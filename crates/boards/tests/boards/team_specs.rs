//! Specs of both generations, and what a project says of verification.

use std::fs::File;
use std::time::{Duration, SystemTime};

use lanework_boards::team::{Spec, unfinished_specs, verification_command};

use crate::project::{Project, assert_say, utf16};

trials! {
    a_session_spec_is_read,
    a_prd_is_read,
    specs_are_read_as_people_save_them,
    headings_are_read_in_their_usual_forms,
    quoted_headings_are_no_tasks,
    after_lines_shape_the_graph,
    faults_name_their_line,
    what_looks_amiss_is_noted,
    the_name_gives_the_branch,
    titles_are_plain,
    unfinished_specs_come_unstarted_then_newest,
    a_plainly_named_command_is_found,
    an_unclear_command_is_not_guessed,
}

pub const PATH: &str = "plans/feat-csv-session-spec.md";
pub const SPEC: &str = "> Made from a template:
> # Not the title
> | Source Issue | acme/quoted#1 |

# Export to CSV

| Field        | Value          |
| ------------ | -------------- |
| Source Issue | acme/report#12 |
| Source Issue | [x](https://github.com/acme/core/issues/7) |

## Goal

Export rows.

## Context

| Source Issue | acme/late#2 |

## Steps

### STEP-export-07: Write rows

> skills: hyperwork-tdd, hyperwork-python

One a line.

**Acceptance Criteria:**

- [ ] Commas are quoted

### DOC-export-01: Describe it

> skills: none

**Acceptance Criteria:**

- [ ] The README has an example

### FEAT-export-02: Add the flag

**Acceptance Criteria:**

- [ ] The help lists it

## Open Questions

- OQ-1: Deferred: nobody has asked for a BOM.
";

pub const PRD: &str = "# PRD: CSV

## 1. Introduction/Overview

Reports are stuck.

## 2. Goals

- Free them

## 3. Developer Stories

### FEAT-csv-01: Stub the writer

**As a** developer, **I want** types **so that** I can build.

**Acceptance Criteria:**
- [ ] It imports

### FEAT-csv-02: Write rapidly

**Acceptance Criteria:**
- [ ] It writes

### DOC-csv-01: Describe the API

**Acceptance Criteria:**
- [ ] It is described

## 4. Functional Requirements

- FR-1: Quote.

## 5. Non-Goals (Out of Scope)

Excel.

## 8. Success Metrics

- No row is lost

## 9. Open Questions

- None.
";

pub fn read(project: &Project, path: &str, text: impl AsRef<[u8]>) -> Spec {
    Spec::read(project.top(), &project.write(path, text)).unwrap()
}

pub fn refusal(project: &Project, path: &str, text: &str) -> String {
    Spec::read(project.top(), &project.write(path, text)).unwrap_err().to_string()
}

/// Each task as `ID<BLOCKER,BLOCKER`, without the slug.
pub fn graph(spec: &Spec) -> String {
    let tasks = spec.tasks.iter().map(|task| format!("{}<{}", task.id, task.after.join(",")));
    tasks.collect::<Vec<_>>().join(" ").replace("-csv-0", "")
}

fn a_session_spec_is_read(project: &Project) {
    let spec = read(project, PATH, SPEC);
    assert_eq!([&spec.title, &spec.goal, &spec.metrics], ["Export to CSV", "Export rows.", ""]);
    assert_eq!([&spec.path, &spec.branch, &spec.slug, &spec.text], [PATH, "feat-csv", "csv", SPEC]);
    assert_eq!(spec.state_path, "plans/feat-csv-team-state.json");
    assert_eq!(spec.progress_path, "plans/feat-csv-progress.txt");
    assert_eq!(spec.issues, ["acme/report#12", "acme/core#7"]);
    assert_eq!(graph(&spec), "FEAT1< DOC1<FEAT1 FEAT2<DOC1");
    let [rows, doc, flag] = &spec.tasks[..] else { panic!() };
    assert_eq!([&rows.title, &rows.kind, &doc.kind], ["Write rows", "FEAT", "DOC"]);
    assert_eq!(rows.brief, "One a line.\n\n**Acceptance Criteria:**\n\n- [ ] Commas are quoted");
    assert_eq!(flag.brief, "**Acceptance Criteria:**\n\n- [ ] The help lists it");
    assert_eq!(rows.skills, ["hyperwork-tdd", "hyperwork-python"]);
    assert!(doc.skills.is_empty() && flag.skills.is_empty() && doc.role_hint.is_none());
    assert!(spec.notes.is_empty() && !spec.has_graph && !spec.is_complete);

    let stored = serde_json::to_string(&spec).unwrap();
    assert_eq!(serde_json::from_str::<Spec>(&stored).unwrap(), spec);
    assert_eq!(serde_json::from_str::<Spec>(r#"{"tasks": [{}]}"#).unwrap().tasks.len(), 1);
}

fn a_prd_is_read(project: &Project) {
    let spec = read(project, "plans/feat-csv-prd.md", PRD);
    assert_eq!(spec.goal, "Reports are stuck.\n\n- Free them");
    assert_eq!([&spec.branch, &spec.metrics], ["feat-csv", "- No row is lost"]);
    let hints: Vec<_> = spec.tasks.iter().filter_map(|task| task.role_hint.as_deref()).collect();
    assert_eq!(hints, ["hyperteam-py-api-scaffolder", "hyperteam-worker", "hyperteam-techwriter"]);
    assert!(spec.tasks[0].brief.starts_with("**As a** developer"));
    assert!(spec.tasks[2].brief.ends_with("It is described"));
    assert!(spec.notes.is_empty() && spec.issues.is_empty());
}

fn specs_are_read_as_people_save_them(project: &Project) {
    let read = |bytes: &[u8]| Spec { text: String::new(), ..read(project, PATH, bytes) };
    let saved = [
        format!("\u{feff}{SPEC}"),
        format!("---\nkind: spec\n# a comment\n---\n{SPEC}"),
        SPEC.replace('\n', "\r\n"),
        SPEC.replace('\n', "\r"),
        SPEC.replace('\n', " \t\n"),
        SPEC.replace("\n\n", "\n\n\n"),
        SPEC.replace("- [ ]", "*   [X]"),
        SPEC.replace("### ", " ###\u{a0} ").replace(": ", " :  "),
        SPEC.replace("STEP-", "step-").replace("DOC-", "Doc-").replace("## Goal", "## GOAL"),
        SPEC.replace("> skills:", ">**Skills:**").replace("Source Issue", "**source issue**"),
        SPEC.replace("\n### ", "\n---\n\n### "),
        SPEC.trim_end().to_owned(),
    ];
    let expected = read(SPEC.as_bytes());
    for text in saved {
        assert_eq!(read(text.as_bytes()), expected, "{text}");
    }
    assert_eq!(read(&utf16(SPEC)), expected);
}

fn headings_are_read_in_their_usual_forms(project: &Project) {
    let headings = [
        "FEAT-csv-01 — Write `rows`",
        "FEAT-csv-01 - Write `rows`",
        "FEAT-csv-01:Write `rows`",
        "FEAT-1. Write `rows` ###",
        "FEAT-rows: Write `rows`",
        "**FEAT-csv-01: Write `rows`**",
        "**FEAT-csv-01:** Write `rows`",
        "**FEAT-csv-01**: Write `rows`",
        "`FEAT-csv-01`: Write `rows`",
    ];
    for heading in headings {
        let spec = read(project, PATH, format!("### {heading}\n### Step-by-step: a guide\nProse."));
        let [task] = &spec.tasks[..] else { panic!("{heading}") };
        assert_eq!([&task.title, &task.brief], ["Write `rows`", ""], "{heading}");
    }
}

fn quoted_headings_are_no_tasks(project: &Project) {
    let brief = "````md\n```\n### FEAT-2: B\n\n\n> after: nothing\n* [x] kept\n````\n\
                 > ### FEAT-3: C\n<!--\n### FEAT-4: D\n-->\n#### Details\nMore.";
    let spec = read(project, PATH, format!("### FEAT-1: A\n{brief}\n### GATE-csv-01: Gate\nNo."));
    assert_eq!(graph(&spec), "FEAT1<");
    assert_eq!(spec.tasks[0].brief, brief);
}

fn after_lines_shape_the_graph(project: &Project) {
    let text = "### STEP-a-1: A\n### STEP-a-2: B\n> After: None\nText\n### DOC-a-1: C\n\
                > after: `step-A-1` and feat-csv-02, STEP-a-1\n### STEP-a-3: D";
    let spec = read(project, PATH, text);
    assert_eq!(graph(&spec), "FEAT1< FEAT2< DOC1<FEAT1,FEAT2 FEAT3<DOC1");
    assert!(spec.has_graph && spec.tasks[1].brief == "Text");

    let swapped = "### FEAT-csv-02: A\n> after: FEAT-csv-01\n### FEAT-csv-01: B\n> after: none";
    assert_eq!(graph(&read(project, PATH, swapped)), "FEAT1<FEAT2 FEAT2<");
}

fn faults_name_their_line(project: &Project) {
    let faults = [
        ("", ".md:1: this spec has no task headings"),
        ("# Idea\n\n## FEAT-1: A", ".md:3: this spec has no task headings"),
        ("# Idea", "\n### FEAT-csv-01: Write the rows\n"),
        ("### FEAT-1: A\n\n### feat-1: B", ".md:3: feat-1 also heads line 1"),
        ("### FEAT-1: A\n### FEAT-2: B\n> after: FEAT-9", ".md:3: `> after:` names FEAT-9"),
        ("### FEAT-1: A\n> after:", ".md:2: `> after:` names no task"),
        ("### FEAT-1: A\n> after: FEAT-1", ".md:2: FEAT-1 waits for itself"),
        ("### FEAT-1: A\n> after: FEAT-2\n### FEAT-2: B", ".md:2: FEAT-1, FEAT-2 wait for each"),
        ("### FEAT-1: A\n```\n### FEAT-2: B", ".md:2: this code fence or comment is never closed"),
        ("### FEAT-1: A\n<!--\n### FEAT-2: B", "hides the task on line 3"),
    ];
    for (text, part) in faults {
        assert_say(&[refusal(project, PATH, text)], &[part]);
    }
}

fn what_looks_amiss_is_noted(project: &Project) {
    let text = "# T\n| Source Issue | #12 |\n### FEAT-1: A\n#### FEAT-2: B\n## Open Questions\n\
                - OQ-1: Tabs?\n- OQ-2: A BOM?\n  - Answer: no\n- OQ-3: Deferred: later\n\
                ## More\n### TEST-csv-01: C\n### US-001: A story";
    let notes = [
        "FEAT-1 (line 3) has no acceptance criteria",
        "line 4 is not a task",
        "line 11 is not a task, since a task's id begins with",
        "source issue on line 2",
        "line 6 has no answer: OQ-1: Tabs?",
    ];
    assert_say(&read(project, PATH, text).notes, &notes);
}

fn the_name_gives_the_branch(project: &Project) {
    let names = [("v1.2.md", "v1.2", "v1.2"), ("feat-feat-é-PRD.MD", "feat-feat-é", "feat-é")];
    for (name, branch, slug) in names {
        let spec = read(project, name, "### FEAT-1: A");
        assert_eq!([&spec.branch, &spec.slug, &spec.title], [branch, slug, slug]);
        assert_eq!(spec.state_path, format!("{branch}-team-state.json"));
    }
    for name in ["-prd.md", "a..b.md", "a.lock.md", ".a.md", "HEAD.md", "a~1.md", "a@{1}.md"] {
        assert_say(&[refusal(project, name, SPEC)], &["git allows no branch"]);
    }
    assert_say(&[refusal(project, "My Plan.md", SPEC)], &["`feat-my-plan-session-spec.md`"]);

    let outside = project.write(PATH, SPEC);
    project.write("repo/README.md", "");
    let spec = Spec::read(&project.path("repo"), &outside).unwrap();
    assert_eq!(spec.path, outside.display().to_string());
    let climbing = project.path("repo/..").join(PATH);
    assert_eq!(Spec::read(project.top(), &climbing).unwrap().path, PATH);
}

fn titles_are_plain(project: &Project) {
    let text = "# **Add** `__init__` to [the _new_ my_mod](x.md) in C# #\n### FEAT-1: A";
    assert_eq!(read(project, PATH, text).title, "Add __init__ to the new my_mod in C#");
}

fn unfinished_specs_come_unstarted_then_newest(project: &Project) {
    assert!(unfinished_specs(project.top()).is_empty());
    let state = |status: &str| {
        let task = r#"{"id": "FEAT-1", "title": "A", "status": "validated"}"#;
        format!(r#"{{"metadata": {{"status": "{status}"}}, "tasks": [{task}]}}"#)
    };
    project.write("plans/started-team-state.json", state("running"));
    project.write("plans/done-team-state.json", state("complete"));
    project.write("plans/notes.md", "# Notes");
    project.write("plans/archive/gone-prd.md", PRD);
    let names = ["started-prd.md", "done-prd.md", "z.md", "faulty-session-spec.md", "a-prd.md"];
    for (name, age) in names.iter().zip(1..) {
        let text = if name.starts_with("faulty") { "" } else { "### FEAT-1: A" };
        let file = File::open(project.write(&format!("plans/{name}"), text)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(60 * age)).unwrap();
    }
    let expected = [2, 3, 4, 0].map(|at| project.path("plans").join(names[at]));
    assert_eq!(unfinished_specs(project.top()), expected);
}

fn a_plainly_named_command_is_found(project: &Project) {
    project.write("AGENTS.md", "Verification: `tools/test`");
    assert_eq!(verification_command(project.top()).unwrap(), "tools/test");
    let texts = [
        ("# Nothing about it", "tools/test"),
        ("The verification command is `make check`. Never use `make fast`.", "make check"),
        ("- **Verify:** `npm test`\n- **Build:** `npm run build`", "npm test"),
        ("| Build | `make` |\n| Verification | `just ci` |", "just ci"),
        ("Run `cargo test` before committing.", "cargo test"),
        ("Use `pre-commit install` once.\nRun `pre-commit run -a`.", "pre-commit run -a"),
        ("## Pre-commit checks\n\nSee `CI.md`, and run `tox`.\n## Build\n`make all`", "tox"),
        ("Before each commit:\n\n```\n$ make ci\nok 12\n```\n\n`make docs`", "make ci"),
        ("Run `make fmt` before committing.\n\nVerification command: `make ci`", "make ci"),
        (
            "## Verification\n\n```sh\n# All\nruff check .  # lint\n\nuv run \\\n  pytest\n```",
            "ruff check . && uv run pytest",
        ),
    ];
    for (text, command) in texts {
        project.write("CLAUDE.md", text);
        assert_eq!(verification_command(project.top()).as_deref(), Some(command), "{text}");
    }
}

fn an_unclear_command_is_not_guessed(project: &Project) {
    let texts = [
        "## Commands\n`make deploy`",
        "## Email verification\n`make send-mail`",
        "Verify the download with `gpg --verify x`.",
        "Never run `make deploy` before committing.",
        "If you changed the schema, run `make migrate` before committing.",
        "## Verification\n- `make lint`\n- `make test`",
        "## Verification\n```python\nimport checks\n```",
        "## Verification\n```sh\nmake lint || true\nmake test\n```",
        "## Pre-commit\nRun `pre-commit install`; see `.pre-commit-config.yaml`.",
        "Verification command: `pytest <your file>`",
        "```\nVerification: `make check`\n```",
    ];
    for text in texts {
        project.write("CLAUDE.md", text);
        assert_eq!(verification_command(project.top()), None, "{text}");
    }
}
