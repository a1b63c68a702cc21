use std::time::Duration;

use lanework_agents::{Call, Choice, Ending, Report};
use lanework_types::{Exit, FailureKind};
use serde_json::json;

use lanework_conformance::{DUMMY_KEY, STRAY, World, is_spend};

trials! {
    gets_its_prompts_and_variables,
    is_told_the_earlier_conversation,
    failure_has_status_and_stderr,
    big_prompt_and_big_line,
    text_is_never_run,
    child_holding_stdout_is_ended,
    silence_is_a_retriable_timeout,
    usage_and_output_keep_the_idle_clock_from_expiring,
    usage_is_seen_live_and_once_more_after_a_cancel,
    bad_usage_lines_are_noticed_and_not_counted,
    typed_results,
    secrets_are_redacted,
    preflight_finds_the_program,
}

fn agent(w: &mut World, body: &str) {
    w.script("agent", &format!("spend() {{ echo \"$1\" >> \"$LANEWORK_USAGE\"; }}\n{body}"));
    w.choice = Choice::Exec("./agent 'one argument'".into());
}

async fn gets_its_prompts_and_variables(w: &mut World) {
    agent(
        w,
        r#"cat > input; echo "$1|$LANEWORK_STEP|$LANEWORK_ROLE|$LANEWORK_MODEL|$LANEWORK_RESULT$LANEWORK_TASK|$A$B$C$D""#,
    );
    for name in ["LANEWORK_RESULT", "LANEWORK_TASK", "LANEWORK_STEP", "A", "B", "C", "D"] {
        w.set(name, "h");
    }
    w.host.overlay = vec![("B".into(), None), ("C".into(), Some("o".into())), ("D".into(), None)];
    let env = [("D".into(), "s".into())].into();
    let played =
        w.run(Call { system_prompt: Some("Be brief.".into()), env, ..w.call("Go.") }).await;
    assert_eq!(played.text(), "one argument|review#2|reviewer|anthropic/claude-haiku-4-5||hos\n");
    assert_eq!(w.read("work/input"), "Be brief.\n\nGo.");
    assert_eq!(played.transcript, played.text());
    assert!(matches!(played.reports[0], Report::Started { pid: Some(_), .. }));
    assert!(played.reply.spend.unknown);

    let env = [("LANEWORK_TASK".into(), "TASK-7".into())].into();
    assert!(w.run(Call { env, ..w.call("Go.") }).await.text().contains("|TASK-7|"));
}

async fn is_told_the_earlier_conversation(w: &mut World) {
    agent(w, "cat > input; echo noted");
    let first = w.ask("alpha").await;
    let second = w.run(Call { conversation: first.fork(), ..w.call("beta") }).await;
    w.run(Call { conversation: second.resume(), ..w.call("gamma") }).await;
    let words: Vec<_> =
        w.read("work/input").lines().filter(|l| !l.starts_with('<')).map(String::from).collect();
    assert_eq!(words, ["alpha", "noted", "beta", "noted", "", "gamma"]);
    w.run(Call { conversation: first.fork(), ..w.call("again") }).await;
    assert!(!w.read("work/input").contains("beta"));
}

async fn failure_has_status_and_stderr(w: &mut World) {
    agent(w, "yes 日本 | head -n 5000 >&2; echo '401 unauthorized' >&2; exit 3");
    let played = w.ask("").await;
    let message = played.failure(FailureKind::Agent, true);
    assert!(message.contains("exit code 3") && message.ends_with("401 unauthorized"));
    assert!(message.len() < 2000 && !message.contains('\u{fffd}'));
    assert_eq!(played.reply.exit, Some(Exit::Code(3)));
}

async fn big_prompt_and_big_line(w: &mut World) {
    let prompt = "é".repeat(200_000);
    agent(w, "cat > input; yes 日 | head -n 4000000 | tr -d '\\n'");
    let played = w.ask(&prompt).await;
    assert!(played.text() == "日".repeat((1 << 20) / 3));
    assert!(w.read("work/input") == prompt);
    assert!(played.activities().all(|activity| json!(activity).to_string().len() < 65_536));

    agent(w, "true");
    assert_eq!(w.ask(&prompt).await.text(), "");
}

async fn text_is_never_run(w: &mut World) {
    agent(w, "cat");
    w.choice = Choice::Exec("./agent | cat".into());
    let prompt = "'\"`touch x` $(touch x)";
    assert_eq!(w.ask(prompt).await.text(), prompt);
    assert!(!w.path("work/x").exists());
}

async fn child_holding_stdout_is_ended(w: &mut World) {
    agent(w, &format!("{STRAY}\necho done"));
    assert_eq!(w.ask("").await.text(), "done\n");
    w.assert_gone("stray");
}

async fn silence_is_a_retriable_timeout(w: &mut World) {
    agent(w, &format!("{STRAY}\nsleep 300"));
    let played = w.run(Call { idle_timeout: Duration::from_secs(3), ..w.call("") }).await;
    played.failure(FailureKind::Timeout, true);
    w.assert_gone("stray");
}

async fn usage_and_output_keep_the_idle_clock_from_expiring(w: &mut World) {
    let repeat = |sign| format!("for i in $(seq 16); do {sign}; sleep 0.25; done\n");
    agent(w, &[r#"spend '{"cost_usd": 0}'"#, "printf . >&2"].map(repeat).concat());
    let played = w.run(Call { idle_timeout: Duration::from_secs(3), ..w.call("") }).await;
    assert_eq!(played.reply.ending, Ending::Success);
}

async fn usage_is_seen_live_and_once_more_after_a_cancel(w: &mut World) {
    let last = r#"last() { spend '{"cost_usd": 0.5}'; exit 0; }; trap last TERM"#;
    agent(w, &format!("{STRAY}\n{last}\nspend '{{\"cost_usd\": 0.25}}'; sleep 300 & wait"));
    let played = w.run_until(w.call(""), is_spend).await;
    assert_eq!((&played.reply.ending, played.dollars()), (&Ending::Cancelled, 0.75));
    assert_eq!(played.reports.last(), Some(&Report::Spent(played.reply.spend)));
    assert_eq!(played.recovered, Some(played.reply.spend));
    w.assert_gone("stray");
}

async fn bad_usage_lines_are_noticed_and_not_counted(w: &mut World) {
    agent(
        w,
        r#"spend nonsense; spend '{"cost_usd": -1}'; spend '{"cost": 1}'; spend '{"input_tokens": 1.5}'
        printf '{"cost_usd": 1' >> "$LANEWORK_USAGE"; sleep 0.2; spend '0}'
        printf '{"input_tokens": 3, "cache_write_tokens": 109075}' >> "$LANEWORK_USAGE""#,
    );
    let played = w.ask("").await;
    assert_eq!((played.dollars(), played.notices()), (10.136_346_75, 4));
    assert!(!played.reply.spend.unknown);
}

async fn typed_results(w: &mut World) {
    let mut results = Vec::new();
    for body in [r#"cat "$LANEWORK_SCHEMA" >"#, "echo", "echo PASS >", "mkfifo"] {
        agent(w, &format!("{body} \"$LANEWORK_RESULT\""));
        let call = Call { result_schema: Some(json!({"type": "object"})), ..w.call("") };
        results.push(w.run(call).await.reply.result.map(Result::ok));
    }
    assert_eq!(results, [Some(Some(json!({"type": "object"}))), None, Some(None), Some(None)]);
}

async fn secrets_are_redacted(w: &mut World) {
    w.set("MY_API_KEY", DUMMY_KEY);
    let (start, end) = DUMMY_KEY.split_at(14);
    agent(w, &format!("printf {start}; sleep 0.3; echo {end}; echo $MY_API_KEY >&2; exit 1"));
    w.ask("").await.assert_key_was_redacted();
}

async fn preflight_finds_the_program(w: &mut World) {
    w.write("plain", "");
    for (command, problem) in [
        ("./missing --flag", "there is no program at"),
        ("./plain", "chmod +x"),
        ("no-such-agent | cat", "not on PATH"),
        ("agent 'x", "unclosed quote"),
    ] {
        w.choice = Choice::Exec(command.into());
        let error = w.preflight(&w.call("")).await.unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
    w.choice = Choice::Exec("cat".into());
    assert_eq!(w.preflight(&w.call("")).await.unwrap().summary, "exec:cat");
}
