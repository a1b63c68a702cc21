use std::os::unix::fs::symlink;
use std::time::Duration;

use lanework_agents::{Call, Choice, Ending};
use lanework_types::{Activity, FailureKind};
use serde_json::json;

use lanework_conformance::World;

trials! {
    the_first_entry_that_fits_plays,
    an_entry_can_name_a_task_and_a_run_of_its_role,
    only_the_usual_crew_needs_entries_in_advance,
    edits_replies_and_costs,
    edits_stay_in_the_workspace,
    faults_play_like_real_ones,
    a_step_with_no_entry_is_named,
    a_bad_script_is_refused_with_its_place,
    the_manuals_example_plays,
    a_reply_file_is_decoded_or_refused,
}

fn script(w: &mut World, text: impl AsRef<[u8]>) {
    w.write("play.yaml", text);
    w.choice = Choice::Rehearse("play.yaml".into());
}

async fn the_first_entry_that_fits_plays(w: &mut World) {
    let json = json!({"replies": [
        {"step": "a#1", "call": 2, "say": "call"}, {"step": "a#1", "say": "id"},
        {"step": "a", "say": "bare"}, {"step": "reviewer", "call": 1, "say": "role"}, {"say": "any"}]});
    let utf16 =
        format!("\u{feff}{json:#}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    script(w, utf16);
    for (step, number, expected) in [
        ("a#1", 2, "call"),
        ("a#1", 1, "id"),
        ("a[3]#0", 1, "bare"),
        ("b", 1, "role"),
        ("ab", 2, "any"),
    ] {
        assert_eq!(w.run(Call { step: step.into(), number, ..w.call("") }).await.text(), expected);
    }
}

fn in_lane(w: &World, role: &str, task: &str, run: u32) -> Call {
    Call {
        step: format!("work/{role}[{task}]#{run}"),
        role: role.into(),
        env: [("LANEWORK_TASK".into(), task.into())].into(),
        ..w.call("")
    }
}

async fn an_entry_can_name_a_task_and_a_run_of_its_role(w: &mut World) {
    script(
        w,
        "replies:
  - { step: 'worker#1', task: task-7, say: both }
  - { step: 'worker#1', say: run }
  - { step: 'work/reviewer[T-2]#0', say: id }
  - { step: work/reviewer, task: 12, say: number }
  - { task: TASK-7, say: task }
  - { step: worker, say: role }",
    );
    for (role, task, run, expected) in [
        ("worker", "TASK-7", 1, "both"),
        ("worker", "TASK-70", 1, "run"),
        ("worker", "TASK-70", 11, "role"),
        ("worker", "TASK-7", 0, "task"),
        ("reviewer", "T-2", 0, "id"),
        ("reviewer", "12", 3, "number"),
    ] {
        assert_eq!(w.run(in_lane(w, role, task, run)).await.text(), expected);
    }
    let unanswered = w.run(in_lane(w, "senior", "T-2", 0)).await;
    let message = unanswered.failure(FailureKind::Agent, false);
    assert!(message.contains("`step: senior` and `task: T-2`"), "{message}");
    w.ask("").await.failure(FailureKind::Agent, false);
}

async fn only_the_usual_crew_needs_entries_in_advance(w: &mut World) {
    for (entry, step, is_ready) in [
        ("step: 'worker#1'", "work/worker", true),
        ("step: 'work/worker[T-1]#0'", "work/worker", true),
        ("step: worker", "work/reviewer", false),
        ("step: worker", "work/security", true),
        ("step: worker", "scout", false),
        ("task: T-1", "work/reviewer", true),
        ("task: T-1", "splitter", false),
    ] {
        script(w, format!("replies: [{{ {entry} }}]"));
        let role = step.rsplit('/').next().unwrap().into();
        let ready = w.preflight(&Call { step: step.into(), role, ..w.call("") }).await;
        assert_eq!(ready.is_ok(), is_ready, "{entry} for {step}");
    }
}

async fn edits_replies_and_costs(w: &mut World) {
    w.write("plan.md", "one\n");
    w.write("work/old", "");
    script(
        w,
        "replies:
  - write: {docs/plan.md: {file: plan.md}}
    append: {docs/plan.md: two}
    delete: [old, absent]
    result: {ok: true}
    usage: {input: 3, cache_write: 109075}",
    );
    let played = w.run(Call { result_schema: Some(json!({})), ..w.call("") }).await;
    assert_eq!(w.read("work/docs/plan.md"), "one\ntwo");
    assert!(!w.path("work/old").exists());
    assert_eq!(
        (played.dollars(), &played.reply.result),
        (0.136_346_75, &Some(Ok(json!({"ok": true}))))
    );
    let plan = json!(w.path("work/docs/plan.md"));
    let tools = played.activities().filter_map(|activity| match activity {
        Activity::ToolUse { name, input, .. } if input["file_path"] == plan => Some(name.as_str()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(tools), ["Write", "Edit"]);
}

async fn edits_stay_in_the_workspace(w: &mut World) {
    w.write("home/kept", "mine");
    symlink(w.path("home"), w.path("work/folder")).unwrap();
    symlink(w.path("home/kept"), w.path("work/file")).unwrap();
    for edit in ["write: {folder/kept: x}", "append: {file: x}", "delete: [folder/kept]"] {
        script(w, format!("replies: [{{{edit}}}]"));
        assert!(w.ask("").await.failure(FailureKind::Agent, false).contains("symbolic link"));
    }
    script(w, "replies: [{delete: [folder/]}]");
    w.ask("").await.text();
    assert_eq!(w.read("home/kept"), "mine");
}

async fn faults_play_like_real_ones(w: &mut World) {
    script(
        w,
        "replies:
  - {call: 1, fail: '429 retry-after: 3', cost_usd: 0.5}
  - {call: 2, hang: true}
  - {call: 3, context_exceeded: true}
  - {call: 4, delay: 1e15}",
    );
    let call = |number| Call { number, idle_timeout: Duration::from_millis(10), ..w.call("") };
    let limited = w.run(call(1)).await;
    limited.failure(FailureKind::RateLimit, true);
    assert_eq!(limited.dollars(), 0.5);
    w.run(call(2)).await.failure(FailureKind::Timeout, true);
    assert!(w.run(call(3)).await.reply.context_exceeded);
    assert_eq!(w.run_until(call(4), |_| true).await.reply.ending, Ending::Cancelled);
}

async fn a_step_with_no_entry_is_named(w: &mut World) {
    script(w, "replies: [{step: 'review#0'}]");
    assert!(w.preflight(&w.call("")).await.is_ok());
    assert!(w.ask("").await.failure(FailureKind::Agent, false).contains("`step: review`"));
    let error = w.preflight(&Call { step: "plan".into(), ..w.call("") }).await.unwrap_err();
    assert_eq!(error.problem, "play.yaml has no entry for `plan`");
}

async fn a_bad_script_is_refused_with_its_place(w: &mut World) {
    for (entry, expected) in [
        ("sya: hi", "3:5: unknown field `sya`"),
        ("cost_usd: -1", "3:15: `cost_usd` is out of range"),
        ("delay: 1e300", "3:12: `delay` is out of range"),
        ("call: 0", "3:11: `call` is out of range"),
        ("delete: [../x]", "3:14: `../x` is not a path inside"),
        ("write: {/etc/x: y}", "3:21: `/etc/x` is not a path inside"),
        ("write: {a: {file: nope}}", "3:16: cannot read `nope`"),
        ("write: {a: 1}", "3:"),
        ("say: [", "3:"),
        ("\u{a0}say: hi", "3:5: this is a non-breaking space"),
    ] {
        script(w, format!("replies:\n  - step: a\n    {entry}"));
        let error = w.harness().err().unwrap().to_string();
        assert!(error.starts_with(&format!("play.yaml:{expected}")), "{error}");
    }
    for text in [&b""[..], b"- say: hi", b"replies: caf\xe9", "[".repeat(100_000).as_bytes()] {
        script(w, text);
        let error = w.harness().err().unwrap().to_string();
        assert!(error.starts_with("play.yaml:1:"), "{error}");
    }
}

async fn the_manuals_example_plays(w: &mut World) {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rehearsal.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    w.write("plan.md", "");
    let mut examples = manual.split("```").filter_map(|block| block.strip_prefix("yaml"));
    script(w, examples.next().unwrap());
    assert_eq!(w.ask("").await.text(), "Reviewed.");

    script(w, examples.next().unwrap());
    for (run, verdict) in [(0, "FAIL"), (1, "PASS")] {
        let call = Call { result_schema: Some(json!({})), ..in_lane(w, "reviewer", "TASK-7", run) };
        assert_eq!(w.run(call).await.reply.result.unwrap().unwrap()["verdict"], verdict);
    }
}

async fn a_reply_file_is_decoded_or_refused(w: &mut World) {
    script(w, "replies: [{say_file: reply.md}]");
    w.write("reply.md", Vec::from_iter("\u{feff}Café".encode_utf16().flat_map(u16::to_le_bytes)));
    assert_eq!(w.ask("").await.text(), "Café");
    w.write("reply.md", b"Caf\xe9");
    let error = w.harness().err().unwrap().to_string();
    assert!(error.contains("line 1 of `reply.md` is neither UTF-8 nor UTF-16"), "{error}");
}
