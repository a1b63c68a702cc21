//! SIGKILL just before and just after every journal write, then resume.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU32, Ordering};

use lanework_testkit::{Invocation, KILLED, Status, World, codon, command, copy, json, repeat};

use crate::{EXAMPLE, EXAMPLE_STEPS, retried, run_count, world};

const FLAGS: &str = "--output delivered";

/// All that a crash must make no difference to.
#[derive(Debug, PartialEq)]
struct Result {
    workspace: BTreeMap<String, String>,
    archives: BTreeMap<String, String>,
    delivered: BTreeMap<String, String>,
    steps: Vec<String>,
    completed: Vec<String>,
}

fn result(w: &World, status: &Status) -> Result {
    let mut workspace = status.workspace.files();
    assert_eq!(workspace.remove("read_only_data_source"), Some(format!("-> {}/data", w.project)));
    Result {
        workspace,
        archives: status.directory.sub("rigArchive").files(),
        delivered: w.project.sub("delivered").files(),
        steps: status.outline(),
        completed: status.events().completed(),
    }
}

/// Returns the result of a straight run, which every killed run has been shown to reach.
fn kill_at_every_point(set_up: fn(&World)) -> Result {
    let straight = world();
    set_up(&straight);
    straight.run(FLAGS).exits(0);
    let (expected, calls) = (result(&straight, &straight.status()), straight.calls().len());
    let kills = at_every_point(|w, point| {
        set_up(w);
        let killed = is_killed(w.run(FLAGS), point);
        if killed {
            resumes_to(w, &expected, calls, point);
        }
        killed
    });
    // At the least, the start and the end of each call are written, with a point on either side.
    assert!(kills >= 4 * calls);
    expected
}

/// Tries each crash point in a new world, until a run outlives its point. Returns how many did not.
pub fn at_every_point(was_killed: impl Fn(&World, u32) -> bool + Sync) -> usize {
    let next = AtomicU32::new(1);
    let work = || {
        let points = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        points.take_while(|&point| was_killed(&world(), point)).count()
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(work);
        work() + other.join().unwrap()
    })
}

/// False if the run was done before it came to `point`.
pub fn is_killed(run: Invocation, point: u32) -> bool {
    let cut = run.env("LANEWORK_CRASH_AT", point.to_string()).output();
    assert!([0, KILLED].contains(&cut.code), "point {point}: {cut}");
    cut.code == KILLED
}

fn resumes_to(w: &World, expected: &Result, straight_calls: usize, point: u32) {
    // The first points come before the run exists.
    let steps = if run_count(w) == 0 { Vec::new() } else { w.status().steps };
    let calls_before = w.calls().len();
    let resumed = w.run(FLAGS).output();
    assert!(resumed.code == 0, "point {point}: {resumed}");

    let (status, calls) = (w.status(), w.calls());
    assert_eq!(&result(w, &status), expected, "point {point}");
    for step in steps.iter().filter(|step| step.state == "done") {
        let again = calls[calls_before..].iter().any(|call| call.step == step.id);
        assert!(!again, "point {point}: {} ran again", step.id);
    }
    assert!(calls.len() <= straight_calls + 1, "point {point}: {:?}", w.called());
    let spent: f64 = calls.iter().map(|call| call.spent).sum();
    assert_eq!(status.cost_usd, spent, "point {point}");
    let events = status.events().0;
    let ids: BTreeSet<_> = events.iter().map(|event| event["id"].as_str().unwrap()).collect();
    assert_eq!(ids.len(), events.len(), "point {point}");
    let checked = w.checkpoints("fsck --strict --no-dangling --no-progress");
    assert!(checked.stdout.is_empty() && checked.stderr.is_empty(), "point {point}: {checked}");
    assert_eq!(run_count(w), 1, "point {point}");
}

#[test]
fn the_example() {
    let result = kill_at_every_point(|w| {
        w.example(EXAMPLE);
        // Every edit appends, so that one made twice would show.
        w.stub(
            r#"spend 0.25
            case $role in
                review) echo "$step read $(wc -l < plan.md) lines" >> review-notes.md ;;
                *) echo "$step" >> plan.md ;;
            esac"#,
        );
    });
    assert_eq!(result.completed, EXAMPLE_STEPS);
    assert_eq!(result.workspace["plan.md"], "plan\nupdate#0\nupdate#1\nupdate#2\n");
    assert!(result.workspace["notes/review-notes-2.md"].starts_with("review#2 read"));
    assert_eq!((result.workspace.len(), result.archives.len()), (4, 3));
}

#[test]
fn copies_outputs_a_loop_archive_and_a_retry() {
    let result = kill_at_every_point(|w| {
        w.project.write("kit/log", "kit\n");
        let rig = [copy("kit", "kit"), command("echo rig >> kit/log")];
        let outputs =
            json!([{"beforeCopy": [command("cat kit/log > report")], "copy": ["report", "kit"]}]);
        w.hank([
            retried(
                "flaky",
                json!({"rigSetup": rig, "checkpointedFiles": ["**"], "outputFiles": outputs}),
            ),
            repeat(
                "twice",
                2,
                [codon("draft", json!({}))],
                json!({"archiveOnSuccess": ["draft*"]}),
            ),
        ]);
        w.stub(
            r#"spend 0.25
            case $role in
                flaky) echo try >> kit/log; [ "$(grep -c try kit/log)" = 2 ] ;;
                *) echo "$step" >> "$step" ;;
            esac"#,
        );
    });
    assert_eq!(result.delivered["report"], "kit\nrig\ntry\ntry\n");
    assert_eq!(Vec::from_iter(result.delivered.keys()), ["kit/log", "report"]);
    assert_eq!(
        Vec::from_iter(result.archives.keys()),
        ["twice-loop/draft#0", "twice-loop/draft#1"]
    );
}
