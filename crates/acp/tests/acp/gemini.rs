//! The pinned Gemini CLI against a scripted model on loopback, with a scratch home and a dummy key.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use lanework_agents::Call;
use lanework_process::find_program;
use lanework_types::{FailureKind, Tokens};
use serde_json::{Value, json};

use crate::world::World;

trials! {
    a_session_is_loaded_and_a_fork_leaves_it_alone,
    a_reader_on_another_model_cannot_write,
    its_own_words_for_a_fault_are_understood,
}

const CLI: &str = "../../target/agents/node_modules/.bin/gemini";

fn from_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn program(name: &str) -> Option<PathBuf> {
    find_program(name.as_ref(), env::var_os("PATH").as_deref())
}

pub fn is_present() -> bool {
    from_crate(CLI).exists() && program("node").and(program("python3")).is_some()
}

struct Model(Child);

impl Drop for Model {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn set_up(w: &mut World, rules: Value) -> Model {
    let settings = json!({
        "security": { "auth": { "selectedType": "gemini-api-key" } },
        "general": { "enableAutoUpdate": false, "maxAttempts": 1 },
        "privacy": { "usageStatisticsEnabled": false },
    });
    fs::write(w.path("home/.gemini/settings.json"), settings.to_string()).unwrap();
    fs::write(w.path("rules"), json!({ "rules": rules }).to_string()).unwrap();
    let mut server = Command::new("python3");
    server.arg(from_crate("../../tools/scripted-model")).args(["rules", "--log", "requests"]);
    let mut model = Model(server.current_dir(w.path("")).stdout(Stdio::piped()).spawn().unwrap());
    let port = BufReader::new(model.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    w.host.env.extend([
        ("GOOGLE_GEMINI_BASE_URL".into(), format!("http://127.0.0.1:{port}").into()),
        ("GEMINI_CLI_NO_RELAUNCH".into(), "true".into()),
        ("TMPDIR".into(), w.path("home").into()),
    ]);
    let (node, cli) = (program("node").unwrap(), from_crate(CLI));
    w.command = format!("{node:?} {cli:?} --acp --skip-trust -m gemini-2.5-pro");
    model
}

async fn a_session_is_loaded_and_a_fork_leaves_it_alone(w: &mut World) {
    let usage = json!({ "input": 1000, "output": 100, "cache_read": 200 });
    let turns = json!([{ "shell": "echo hi > out.txt", "usage": usage }, { "text": "made", "usage": usage }]);
    let again = json!([{ "text": "again", "usage": usage }]);
    let _model = set_up(w, json!([{ "match": "^first", "turns": turns }, { "turns": again }]));
    let first = w.ask("first").await;
    assert_eq!(first.text(), "made");
    assert_eq!(fs::read_to_string(w.path("work/out.txt")).unwrap(), "hi\n");
    let tokens = Tokens { input: 1000, output: 100, cache_read: 200, cache_write: 0 };
    assert_eq!(first.reply.spend.tokens, tokens + tokens);

    assert_eq!(w.go_on(first.fork(), "forked").await.text(), "again");
    let resumed = w.go_on(first.resume(), "resumed").await;
    assert_eq!((resumed.text(), resumed.reply.spend.tokens), ("again", tokens));
    let requests = w.json_lines("requests");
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
    assert_eq!(played.activities()[1]["output"], "refused: this step is read-only");
    assert!(!w.path("work/a.txt").exists());
    let settings = fs::read_to_string(w.path("home/.gemini/settings.json")).unwrap();
    assert!(!settings.contains("flash"), "the step's model was saved as the user's: {settings}");
}

async fn its_own_words_for_a_fault_are_understood(w: &mut World) {
    let cut = json!({ "match": "^cut", "turns": [{ "cut": true }] });
    let _model = set_up(w, json!([cut, { "turns": [{ "error": "too_long" }] }]));
    let (cut, long) = (w.ask("cut").await, w.ask("long").await);
    let expected = [(FailureKind::Network, true), (FailureKind::Context, false)];
    assert_eq!([cut.failure(), long.failure()], expected, "{:?} {:?}", cut.reply, long.reply);
    assert!(!cut.reply.spend.estimated.is_zero() && long.reply.spend.usd.is_zero());
}
