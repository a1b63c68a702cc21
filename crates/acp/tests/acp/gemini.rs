//! The pinned Gemini CLI against a scripted model on loopback, with a scratch home and a dummy key.

use lanework_agents::{Call, Choice};
use lanework_testkit::{ScriptedModel, find_program, gemini_settings, in_repository};
use lanework_types::{FailureKind, Tokens};
use serde_json::{Value, json};

use crate::world::{World, activities, failure};

trials! {
    a_session_is_loaded_and_a_fork_leaves_it_alone,
    a_reader_on_another_model_cannot_write,
    its_own_words_for_a_fault_are_understood,
}

const CLI: &str = "target/agents/node_modules/.bin/gemini";

pub fn is_present() -> bool {
    in_repository(CLI).exists() && find_program("node").and(find_program("python3")).is_some()
}

fn set_up(w: &mut World, rules: Value) -> ScriptedModel {
    let mut settings = gemini_settings();
    settings["general"]["maxAttempts"] = 1.into();
    w.write("home/.gemini/settings.json", settings.to_string());
    let model = ScriptedModel::start_in(w.path("model"), rules);
    w.set("GOOGLE_GEMINI_BASE_URL", &model.url);
    w.set("GEMINI_CLI_NO_RELAUNCH", "true");
    let (node, cli) = (find_program("node").unwrap(), in_repository(CLI));
    w.choice = Choice::Acp(format!("{node:?} {cli:?} --acp --skip-trust -m gemini-2.5-pro"));
    model
}

async fn a_session_is_loaded_and_a_fork_leaves_it_alone(w: &mut World) {
    let usage = json!({ "input": 1000, "output": 100, "cache_read": 200 });
    let turns = json!([{ "shell": "echo hi > out.txt", "usage": usage }, { "text": "made", "usage": usage }]);
    let again = json!([{ "text": "again", "usage": usage }]);
    let model = set_up(w, json!([{ "match": "^first", "turns": turns }, { "turns": again }]));
    let first = w.ask("first").await;
    assert_eq!(first.text(), "made");
    assert_eq!(w.read("work/out.txt"), "hi\n");
    let tokens = Tokens { input: 1000, output: 100, cache_read: 200, cache_write: 0 };
    assert_eq!(first.reply.spend.tokens, tokens + tokens);

    assert_eq!(w.go_on(first.fork(), "forked").await.text(), "again");
    let resumed = w.go_on(first.resume(), "resumed").await;
    assert_eq!((resumed.text(), resumed.reply.spend.tokens), ("again", tokens));
    let requests = model.requests();
    let [.., fork, resume] = &requests[..] else { panic!("{requests:?}") };
    assert!(fork["prompt"].as_str().unwrap().contains("made"), "{fork}");
    assert_eq!((&resume["prompt"], &resume["prior_assistant"]), (&json!("resumed"), &json!(2)));
}

async fn a_reader_on_another_model_cannot_write(w: &mut World) {
    let write = json!({ "tool": "write_file", "input": { "file_path": "a.txt", "content": "a" } });
    let _model = set_up(w, json!([{ "model": "flash", "turns": [write, { "text": "tried" }] }]));
    let mut call = Call { read_only: true, ..w.call("go") };
    call.model.id = "gemini-3.8-flash".into();
    let played = w.run(call).await;
    assert_eq!(played.text(), "tried", "{}", played.transcript);
    assert_eq!(activities(&played)[1]["output"], "refused: this step is read-only");
    assert!(!w.path("work/a.txt").exists());
    let settings = w.read("home/.gemini/settings.json");
    assert!(!settings.contains("flash"), "the step's model was saved as the user's: {settings}");
}

async fn its_own_words_for_a_fault_are_understood(w: &mut World) {
    let cut = json!({ "match": "^cut", "turns": [{ "cut": true }] });
    let _model = set_up(w, json!([cut, { "turns": [{ "error": "too_long" }] }]));
    let (cut, long) = (w.ask("cut").await, w.ask("long").await);
    let expected = [(FailureKind::Network, true), (FailureKind::Context, false)];
    assert_eq!([failure(&cut), failure(&long)], expected, "{:?} {:?}", cut.reply, long.reply);
    assert!(!cut.reply.spend.estimated.is_zero() && long.reply.spend.usd.is_zero());
}
