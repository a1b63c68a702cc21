//! What is true of Gemini CLI alone.

use lanework_agents::Call;
use lanework_conformance::World;
use serde_json::{Value, json};

use crate::model::{GEMINI_SETTINGS, last_request, serve, turns};
use crate::rows::GEMINI;

trials! {
    preflight_makes_no_request,
    the_users_memory_stays_and_effort_arrives,
    a_prompt_with_a_mention_continues_a_conversation,
    a_sub_agent_is_paid_for,
}

async fn preflight_makes_no_request(w: &mut World) {
    let _server = turns(w, json!([{"text": "ok"}]));
    let claude = w.call("");
    GEMINI.choose(w);
    let ready = w.preflight(&w.call("")).await.unwrap();
    assert_eq!(ready.summary, "Gemini CLI 0.72.0, paid by GEMINI_API_KEY");
    assert!(ready.warnings.is_empty());
    assert!(w.preflight(&claude).await.unwrap_err().fix.contains("a Gemini model"));
    w.host.overlay = vec![("GEMINI_API_KEY".into(), None)];
    for (settings, problem) in [("", "no credentials"), ("{\"a\": ", "settings.json")] {
        w.write(GEMINI_SETTINGS, settings);
        assert!(w.preflight(&w.call("")).await.unwrap_err().problem.contains(problem));
    }
    assert_eq!(w.read("requests"), "");
}

async fn the_users_memory_stays_and_effort_arrives(w: &mut World) {
    GEMINI.choose(w);
    let _server = turns(w, json!([{"text": "ok"}]));
    w.write("home/.gemini/GEMINI.md", "Own-rule");
    for (model, field, value) in [
        ("google/gemini-2.5-pro", "thinkingBudget", json!(1024)),
        ("google/gemini-3.1-pro-preview", "thinkingLevel", json!("LOW")),
    ] {
        w.model = model;
        let system_prompt = Some("Step-rule".into());
        let played =
            w.run(Call { effort: Some("low".into()), system_prompt, ..w.call("Go.") }).await;
        assert_eq!((played.text(), played.reply.spend.unknown), ("ok", false));
        let request: Value = serde_json::from_str(&last_request(w)).unwrap();
        assert_eq!(request["generationConfig"]["thinkingConfig"][field], value);
        let system = request["systemInstruction"].to_string();
        assert!(system.contains("Own-rule") && system.contains("Step-rule"));
    }
    assert_eq!(w.read("home/.gemini/GEMINI.md"), "Own-rule");
}

async fn a_prompt_with_a_mention_continues_a_conversation(w: &mut World) {
    GEMINI.choose(w);
    let _server = turns(w, json!([{"text": "ok"}]));
    w.write("work/a.txt", "File-content");
    let first = w.ask("/about").await;
    let second = w.run(Call { conversation: first.fork(), ..w.call("See @a.txt") }).await;
    w.run(Call { conversation: second.resume(), ..w.call("Go.") }).await.text();
    let request = last_request(w);
    assert_eq!(
        ["/about", "See @a.txt", "File-content"].map(|it| request.matches(it).count()),
        [1, 1, 0]
    );
}

async fn a_sub_agent_is_paid_for(w: &mut World) {
    GEMINI.choose(w);
    let _server = serve(
        w,
        json!([
        {"match": "^Delegate", "turns": [
            {"tool": "invoke_agent", "input": {"agent_name": "generalist", "prompt": "Help."}}, {"text": "done"}]},
        {"turns": [{"tool": "complete_task", "input": {"result": {"response": "helped"}}}]}]),
    );
    let played = w.ask("Delegate.").await;
    let requests = w.read("requests").lines().count() as u64;
    assert!(requests >= 3);
    assert_eq!((played.text(), played.reply.spend.tokens.input), ("done", 100 * requests));
}
