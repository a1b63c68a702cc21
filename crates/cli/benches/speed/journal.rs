//! Looking at, and resuming, a run with a long journal.

use lanework_runtime::{Reader, RunDir};
use lanework_testkit::{DUMMY_KEY, World, json};

use crate::measure::{Pair, install, project, seconds, seconds_of};

const STEPS: u32 = 100;

/// Plays Claude Code's part, with `$TURNS` turns that each report a cost and say something.
const TALKER: &str = r#"[ "$1" != --version ] || exec echo 2.1.0
echo '{"type":"system","subtype":"init","session_id":"s"}'
seq "$TURNS" | sed 's/.*/{"type":"assistant","message":{"id":"m&","model":"claude-haiku-4-5","usage":{"input_tokens":9},"content":[{"type":"text","text":"Turn &."}]}}/'
echo '{"type":"result","is_error":false,"result":"done"}'"#;

/// A run that waits on a question at its end, so that a resume has nothing to do but begin.
struct Waiting {
    w: World,
    records: u64,
}

pub fn measure() {
    let (small, medium, large) = (talked(STEPS, 1), talked(STEPS, 500), talked(STEPS, 5_000));
    let look = |long: &Waiting, short: &Waiting, what: &str, target| {
        let status = |run: &Waiting| seconds(run.w.lanework("status"));
        let what = format!("`status` on {} events / on {}, {what}", long.records, short.records);
        Pair::median_of(21, || Pair(status(long), status(short))).report(&what, target);
    };
    look(&large, &small, &format!("in {STEPS} steps"), Some(2.0));
    look(&talked(10 * STEPS, 500), &small, &format!("in {} steps / in {STEPS}", 10 * STEPS), None);

    let resume = |run: &Waiting| {
        let resumed = || drop(run.w.lanework("resume").spawn().exits_unhurried(3));
        seconds_of(resumed) / run.records as f64
    };
    let what = format!("`resume`, for each of {} events / of {}", large.records, medium.records);
    Pair::median_of(3, || Pair(resume(&large), resume(&medium))).report(&what, Some(1.0));
}

fn talked(steps: u32, turns: u32) -> Waiting {
    let mut w = project(0);
    install(&w, "claude", TALKER);
    w.set("ANTHROPIC_API_KEY", DUMMY_KEY);
    let talk = json!({"id": "talk", "agent": "Talk.", "env": {"TURNS": turns.to_string()}});
    let steps =
        json!([{"id": "all", "loop": steps, "steps": [talk]}, {"id": "end", "ask": "More?"}]);
    w.workflow(&json!({ "steps": steps }).to_string());
    let run = w.lanework("run workflow.yaml --agent claude --model haiku --sandbox off");
    run.stdout(std::process::Stdio::null()).spawn().exits_unhurried(3);
    let records = Reader::open(&RunDir::at(w.status().directory.0)).unwrap().last_seq().unwrap();
    Waiting { w, records }
}
