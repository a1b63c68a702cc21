//! What is true of Codex alone.

use lanework_agents::{Call, TRANSCRIPT_FILE};
use lanework_conformance::World;
use lanework_types::FailureKind;
use serde_json::{Value, json};

use crate::model::{CODEX_CONFIG, closed_port, last_request, serve, turns};
use crate::rows::CODEX;

trials! {
    preflight_makes_no_request,
    effort_and_instructions_of_any_size_arrive,
    its_own_sandbox_is_used_when_asked,
    compaction_is_noticed_and_paid_for,
    usage_outlives_the_rollout_file,
    an_unreachable_api_is_free,
}

async fn preflight_makes_no_request(w: &mut World) {
    let _server = turns(w, json!([{"text": "ok"}]));
    let claude = w.call("");
    CODEX.choose(w);
    let ready = w.preflight(&w.call("")).await.unwrap();
    assert_eq!(
        (&*ready.summary, ready.warnings.len()),
        ("Codex 0.177.3, paid by OPENAI_API_KEY", 0)
    );
    assert!(w.preflight(&claude).await.unwrap_err().fix.contains("an OpenAI model"));
    w.host.overlay = vec![("OPENAI_API_KEY".into(), None)];
    assert_eq!(w.preflight(&w.call("")).await.unwrap_err().fix, "set OPENAI_API_KEY");
    w.write(CODEX_CONFIG, "");
    assert!(w.preflight(&w.call("")).await.unwrap_err().fix.contains("codex login"));
    assert_eq!(w.read("requests"), "");
}

async fn effort_and_instructions_of_any_size_arrive(w: &mut World) {
    CODEX.choose(w);
    let _server = turns(w, json!([{"text": "ok"}]));
    w.write(CODEX_CONFIG, format!("developer_instructions = 'Own-rule'\n{}", w.read(CODEX_CONFIG)));
    for (effort, rule) in [("low", "Short-rule".to_owned()), ("xhigh", "Long-rule".repeat(20_000))]
    {
        let system_prompt = Some(rule.clone());
        w.run(Call { effort: Some(effort.into()), system_prompt, ..w.call("Go.") }).await.text();
        let request = last_request(w);
        assert!(request.contains(&rule) && request.contains("Own-rule"), "{effort}");
        assert_eq!(serde_json::from_str::<Value>(&request).unwrap()["reasoning"]["effort"], effort);
    }
}

async fn its_own_sandbox_is_used_when_asked(w: &mut World) {
    CODEX.choose(w);
    // The whole world is in the temporary folder, which that sandbox would leave open.
    let _server = turns(w, json!([{"shell": "touch inside ../outside"}, {"text": "ok"}]));
    let config = w.read(CODEX_CONFIG);
    w.write(CODEX_CONFIG, format!("sandbox_workspace_write.exclude_slash_tmp = true\n{config}"));
    for own_sandbox in [true, false] {
        w.run(Call { own_sandbox, ..w.call("Go.") }).await.text();
        assert!(w.path("work/inside").exists());
        assert_eq!(w.path("outside").exists(), !own_sandbox);
    }
}

async fn compaction_is_noticed_and_paid_for(w: &mut World) {
    CODEX.choose(w);
    let _server = serve(
        w,
        json!([
        {"match": "^Fill", "times": 1, "turns": [{"shell": "true", "usage": {"input": 990_000}}]},
        {"turns": [{"text": "ok"}]}]),
    );
    let played = w.ask("Fill.").await;
    assert!(played.reply.context_exceeded, "{}", played.text());
    assert_eq!((w.read("requests").lines().count(), played.reply.spend.tokens.input), (3, 990_200));
}

async fn usage_outlives_the_rollout_file(w: &mut World) {
    CODEX.choose(w);
    let _server = turns(w, json!([{"text": "ok", "usage": {"input": 7000}}]));
    let first = w.ask("Go.").await;
    let call = Call { conversation: first.resume(), ..w.call("Again.") };
    let (dir, model) = (call.dir.clone(), call.model.clone());
    let second = w.run(call).await;
    // The runtime died before its last line, and the stream's total covers both calls.
    let (before_last_line, _) = second.transcript.trim_end().rsplit_once('\n').unwrap();
    std::fs::write(dir.join(TRANSCRIPT_FILE), before_last_line).unwrap();
    let recovered = || w.harness().unwrap().recover_spend(&dir, &model).unwrap();
    assert_eq!(recovered(), second.reply.spend);
    std::fs::remove_dir_all(w.path("home/.codex/sessions")).unwrap();
    assert_eq!((recovered().tokens.input, recovered().usd), (7000, second.reply.spend.usd));
}

async fn an_unreachable_api_is_free(w: &mut World) {
    CODEX.choose(w);
    let _closed = closed_port(w);
    let played = w.ask("Go.").await;
    played.failure(FailureKind::Network, true);
    assert_eq!(played.reply.spend.to_string(), "$0.00");
}
