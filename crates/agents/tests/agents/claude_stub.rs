//! The Claude Code adapter, on shell scripts that misbehave in ways the real CLI cannot be made to.

use std::time::Duration;

use lanework_agents::{Call, Ending};
use lanework_types::FailureKind;

use lanework_conformance::{DUMMY_KEY, STRAY, World, is_spend};

trials! {
    answer_then_sleep_is_taken,
    broken_streams_are_never_success,
    a_start_up_error_is_shown,
    twelve_megabyte_lines_succeed,
    the_idle_clock_pauses_in_tools_if_asked,
    an_agent_that_ignores_a_cancel_is_killed_and_estimated,
    a_torn_transcript_is_recovered,
    only_needed_variables_are_passed,
    a_lane_is_told_its_task,
    preflight_names_what_is_missing,
}

const INIT: &str = r#"echo '{"type":"system","subtype":"init","session_id":"s"}'"#;
const DONE: &str =
    r#"echo '{"type":"result","is_error":false,"result":"done","total_cost_usd":0.5}'"#;
const START: &str = r#"echo '{"type":"stream_event","event":{"type":"message_start","message":{"id":"m","model":"claude-haiku-4-5","usage":{"input_tokens":100000}}}}'"#;

fn cli(w: &mut World, lines: &[&str]) {
    w.script("claude", &lines.join("\n"));
    w.set("CLAUDE_PATH_TO_CLAUDE_EXECUTABLE", "./claude");
}

async fn answer_then_sleep_is_taken(w: &mut World) {
    cli(w, &[STRAY, INIT, DONE, "while echo chatter; do sleep 0.1; done"]);
    let played = w.ask("").await;
    assert_eq!((played.text(), played.dollars()), ("done", 0.5));
    w.assert_gone("stray");
}

async fn broken_streams_are_never_success(w: &mut World) {
    let half = r#"printf '{"type":"result","is_error":false,"res'"#;
    for lines in [&[INIT, half][..], &[INIT, DONE, half], &[INIT], &[], &[INIT, DONE, "exit 1"]] {
        cli(w, lines);
        w.ask("").await.failure(FailureKind::Protocol, true);
    }
}

async fn a_start_up_error_is_shown(w: &mut World) {
    cli(w, &["echo 'error: unknown option' >&2; exit 1"]);
    assert!(w.ask("").await.failure(FailureKind::Agent, false).contains("unknown option"));
}

async fn twelve_megabyte_lines_succeed(w: &mut World) {
    let huge = "head -c 12000000 /dev/zero | tr '\\0' x";
    let result =
        format!(r#"printf '{{"result":"'; {huge}; echo '","type":"result","is_error":false}}'"#);
    cli(w, &[INIT, huge, "echo", &result]);
    let played = w.ask("").await;
    assert!(played.text() == "x".repeat(1 << 20));
    assert!(played.transcript.len() < 2 << 20);
}

async fn the_idle_clock_pauses_in_tools_if_asked(w: &mut World) {
    let tool =
        r#"echo '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t"}]}}'"#;
    cli(w, &[INIT, tool, "sleep 5", DONE]);
    let call = |idle_pauses_in_tools| Call {
        idle_timeout: Duration::from_secs(2),
        idle_pauses_in_tools,
        ..w.call("")
    };
    let (paused, running) = tokio::join!(w.run(call(true)), w.run(call(false)));
    assert_eq!(paused.text(), "done");
    running.failure(FailureKind::Timeout, true);
}

async fn an_agent_that_ignores_a_cancel_is_killed_and_estimated(w: &mut World) {
    cli(w, &["trap '' INT", STRAY, INIT, START, "sleep 300"]);
    let played = w.run_until(w.call(""), is_spend).await;
    assert_eq!((&played.reply.ending, played.dollars()), (&Ending::Cancelled, 0.1025));
    assert_eq!(played.reply.spend.estimated.dollars(), 0.0025);
    w.assert_gone("stray");
}

async fn a_torn_transcript_is_recovered(w: &mut World) {
    cli(w, &[INIT, START, DONE]);
    let call = w.call("");
    let whole = w.run(call.clone()).await.transcript;
    std::fs::write(call.dir.join(lanework_agents::TRANSCRIPT_FILE), &whole[..whole.len() - 9])
        .unwrap();
    let recover = |dir| w.harness().unwrap().recover_spend(dir, &call.model);
    assert_eq!(recover(&call.dir).unwrap().to_string(), "~$0.1025");
    assert_eq!(recover(&call.workspace), None);
}

async fn only_needed_variables_are_passed(w: &mut World) {
    let names = "$OTHER,$HTTPS_PROXY,$AWS_PROFILE,$AWS_REGION,$CLAUDE_CODE_MAX_RETRIES,$IS_SANDBOX";
    cli(w, &[&format!("echo \"{names}\" >> seen"), INIT, DONE]);
    for name in ["OTHER", "HTTPS_PROXY", "AWS_PROFILE"] {
        w.set(name, "x");
    }
    w.ask("").await;
    let model = w.host.catalog.resolve("amazon-bedrock/us.anthropic.claude-opus-5").unwrap();
    w.run(Call { model, ..w.call("") }).await;
    w.set("CLAUDE_CODE_MAX_RETRIES", "7");
    w.run(Call { inherit_env: true, ..w.call("") }).await;
    assert_eq!(w.read("work/seen"), ",x,,,2,\n,x,x,us-east-1,2,\nx,x,x,,7,\n");
}

async fn a_lane_is_told_its_task(w: &mut World) {
    cli(w, &["echo \"$LANEWORK_TASK\" > task", INIT, DONE]);
    w.set("LANEWORK_TASK", "that of an outer run");
    let env = [("LANEWORK_TASK".into(), "TASK-7".into())].into();
    assert_eq!(w.run(Call { env, ..w.call("") }).await.text(), "done");
    assert_eq!(w.read("work/task"), "TASK-7\n");
}

async fn preflight_names_what_is_missing(w: &mut World) {
    w.set("PATH", w.path("home"));
    assert!(w.preflight(&w.call("")).await.unwrap_err().fix.contains("npm install"));

    cli(
        w,
        &[
            r#"case $1 in --version) echo '9.0.0 (Claude Code)';; *) echo '{"loggedIn": true, "apiProvider": "firstParty"}';; esac"#,
        ],
    );
    let ready = w.preflight(&w.call("")).await.unwrap();
    assert_eq!(ready.summary, "Claude Code 9.0.0, paid by your Claude login");
    assert!(ready.warnings[0].contains("untested"));

    let env = [("ANTHROPIC_API_KEY".into(), DUMMY_KEY.into())].into();
    let ready = w.preflight(&Call { env, ..w.call("") }).await.unwrap();
    assert!(ready.summary.ends_with("paid by ANTHROPIC_API_KEY"));

    let model = w.host.catalog.resolve("gpt-5.5").unwrap();
    let error = w.preflight(&Call { model, ..w.call("") }).await.unwrap_err();
    assert!(error.problem.contains("`review#2` uses `gpt-5.5`") && error.fix.contains("api"));
}
