//! Runs that releases have stored. Each archive here is a whole world with three unfinished runs,
//! and is never changed. `STORE_RUNS=NAME cargo test stored` adds one that this build has written.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use lanework_testkit::{KILLED, Signal, Value, World, codon, copy, in_repository, json, repeat};

const FOLDER: &str = "crates/cli/tests/cli/stored";

const ROLES: &str = r#"
once() { [ -e "$OUT/stored" ] || { echo "$step" > half-done; hang; }; }
draft() { spend 0.25; echo drafted > notes/plan.md; }
polish() { spend 0.125; [ "$step" != 'polish#1' ] || once; echo "$step" >> notes/plan.md; }
survey() { spend 0.5; result '{"parts": ["left", "right"]}'; }
mend() { spend 0.25; echo "Mended $(cat "$prompt")"; echo "$step" > "$(cat "$prompt").txt"; }
worker() { spend 1; [ "$task" != TASK-2 ] || once; build; }
reviewer() { if [ "$task.$try" = TASK-1.1 ]; then reject 'Too short'; else pass; fi; }
"#;

const WORKFLOW: &str = "
budget: { maxDollars: 5 }
steps:
  - { id: survey, agent: List the parts., access: read, result: { type: object } }
  - id: parts
    forEach: steps.survey.result.parts
    steps: [{ id: mend, agent: '{{ item }}' }]
  - { id: ship, ask: Ship it?, choices: [ship, hold] }
  - id: announce
    run: echo \"$NEWS\" > news.txt
    env: { NEWS: \"{{ steps.ship.answer }}: {{ steps.parts.each | map(attribute='mend.text') | map('trim') | join(', ') }}\" }
";

#[test]
fn every_stored_run_opens_whole_and_resumes() {
    // A run holds absolute paths, so each world is unpacked where it was made, by one test at a time.
    let turn = File::open("/tmp").unwrap();
    turn.lock().unwrap();
    if let Ok(name) = std::env::var("STORE_RUNS") {
        store(&in_repository(FOLDER).join(format!("{name}.tar.gz")));
    }
    let files = fs::read_dir(in_repository(FOLDER)).unwrap().map(|entry| entry.unwrap().path());
    let archives: Vec<PathBuf> = files.filter(|it| it.extension().unwrap() == "gz").collect();
    assert!(!archives.is_empty());
    for archive in archives {
        let w = world();
        w.program("tar").words("--no-same-owner -C .. -xzf").arg(&archive).exits(0);
        w.crew(ROLES);
        let [hank, workflow, board] = ["hank", "workflow", "board"].map(|name| open(&w, name));
        let earlier = w.calls().len();
        resume_hank(&w, &hank);
        resume_workflow(&w, &workflow);
        resume_board(&w, &board);
        let again = ["polish#1", "polish#2", "work/worker[TASK-2]#0", "work/reviewer[TASK-2]#0"];
        assert_eq!(w.called()[earlier..], again, "{}", archive.display());
    }
}

fn world() -> World {
    World::named(env!("CARGO_BIN_EXE_lanework"), "lanework-stored-runs")
}

/// Checks that the run reads as it did when it was stored, and returns the flag that names it.
fn open(w: &World, name: &str) -> String {
    let then = w.out.json(&format!("{name}.json"));
    let run = format!("--run {}", then["status"]["run"].as_str().unwrap());
    assert_within(&then, &looks(w, &run), name);
    w.lanework(&format!("report {run} --output ../out/report.html")).exits(0);
    run
}

fn looks(w: &World, run: &str) -> Value {
    let look = |command| w.lanework(&format!("{command} --json {run}")).exits(0);
    // A later release may word a line differently, and may add lines.
    let last_record = look("logs").json_lines().pop().unwrap()["seq"].as_u64().unwrap();
    json!({"status": look("status").json(), "cost": look("cost").json(), "logs": last_record})
}

/// A later release may add fields, and change none.
fn assert_within(then: &Value, now: &Value, at: &str) {
    match (then, now) {
        (Value::Object(then), Value::Object(_)) => {
            then.iter().for_each(|(key, it)| assert_within(it, &now[key], &format!("{at}.{key}")))
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            then.iter().zip(now).for_each(|(then, now)| assert_within(then, now, at))
        }
        _ => assert_eq!(now, then, "{at}"),
    }
}

fn resume(w: &World, run: &str, cost_usd: f64) -> Value {
    w.lanework("resume").words(run).exits(0);
    let status = w.lanework("status --json").words(run).exits(0).json();
    assert_eq!((&status["state"], &status["cost_usd"]), (&json!("done"), &json!(cost_usd)));
    status
}

fn resume_hank(w: &World, run: &str) {
    let status = resume(w, run, 0.75);
    let workspace = w.root.sub(status["workspace"].as_str().unwrap());
    assert_eq!(workspace.read("notes/plan.md"), "drafted\npolish#0\npolish#1\npolish#2\n");
    assert!(!workspace.has("half-done"));
    w.lanework("rollback --to draft").words(run).exits(0);
    assert_eq!(workspace.read("notes/plan.md"), "drafted\n");
}

fn resume_workflow(w: &World, run: &str) {
    w.lanework("answer ship ship").words(run).exits(0);
    resume(w, run, 1.0);
    assert_eq!(w.project.read("news.txt"), "ship: Mended left, Mended right\n");
    w.lanework("diff mend[1]").words(run).exits(0).says("right.txt");
}

fn resume_board(w: &World, run: &str) {
    resume(w, run, 4.0);
    assert_eq!(w.landed(), ["TASK-1", "TASK-2"]);
    assert_eq!(w.project.read("half-done"), "work/worker[TASK-2]#0\n");
}

/// A hank and a board that are killed in mid-step, and a workflow that waits for an answer.
fn store(archive: &Path) {
    assert!(!archive.exists(), "a stored run is never replaced");
    let w = world();
    w.crew(ROLES);
    let files = json!({"rigSetup": [copy("data", "notes")], "checkpointedFiles": ["**"]});
    w.hank([codon("draft", files), repeat("rounds", 3, [codon("polish", json!({}))], json!({}))]);
    w.workflow(WORKFLOW);
    w.board(2);
    w.task(2, "dependencies: [TASK-1]");
    w.commit_all();
    let note = |name| w.out.write(&format!("{name}.json"), looks(&w, "").to_string());
    for (name, command) in [("hank", w.run("--sandbox off")), ("board", w.work("--sandbox off"))] {
        let running = command.spawn();
        w.wait_for_hang();
        running.signal(Signal::KILL);
        running.exits(KILLED);
        w.assert_nothing_survives();
        note(name);
    }
    w.start("--sandbox off").exits(3);
    note("workflow");
    w.out.write("stored", "");
    let tar = "--owner=0 --group=0 --numeric-owner --exclude=*.sample -C .. -czf";
    w.program("tar").words(tar).arg(archive).words("project state out calls").exits(0);
}
